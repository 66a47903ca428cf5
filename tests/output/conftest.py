import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.methods.exits import exits

ODD = ["</script><b>x</b>", "{{x}}", "[red]", "=SUM(A1)", "a\x1b[31mb", "constructor", "'\"&$x$", "<!--"]


@pytest.fixture(scope="session")
def odd():
    """Labels that a page, a template, a terminal or a spreadsheet might take for code."""
    return ODD


@pytest.fixture(scope="session")
def clicks(tmp_path_factory):
    """Trails among odd labels, read from files, with ids that no output may show and some rows to drop."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("private-folder")
    rows = []
    for user in range(90):
        node, device = rng.integers(8), ODD[user % 3]
        for time in range(8):
            rows.append((f"secret-{user}", ODD[node], time // 2 * 2, device))
            node = (node + 2 * rng.integers(1, 4) + (rng.random() < 0.1 + 0.2 * (user % 3))) % 8
    rows += [("secret-alone", ODD[0], 0, ODD[0]), ("secret-0", None, 9, ODD[0])]
    pd.DataFrame(rows, columns=["user", "page", "time", "device"]).to_csv(folder / "clicks.csv", index=False)
    places = {"lat": 48 + np.arange(8) % 3 / 50, "lon": 16 + np.arange(8) / 80}
    pd.DataFrame({"page": ODD, "topic": ["a", "b"] * 4, "size": range(1, 9), **places}).to_csv(
        folder / "pages.csv", index=False
    )
    network = tw.read_events(folder / "clicks.csv", trail="user", node="page", time="time")
    return network.with_nodes(folder / "pages.csv", complete=True)


@pytest.fixture(scope="session")
def results(clicks):
    ideas = {ODD[0]: "same(topic)", ODD[3]: "toward(size)", ODD[4]: "uniform()", ODD[5]: "observed()"}
    terms = {ODD[0]: "same(topic)", ODD[3]: "close(size)", ODD[4]: "uniform()", ODD[5]: "toward(size)"}
    return {
        "rank": tw.rank(clicks, ideas, k=[0, 1, 10, 100, 10_000, np.inf]),
        "compare": tw.compare(clicks.split("device"), ideas, runs=20),
        "adherence": tw.adherence(clicks, ideas),
        "explain": tw.explain(clicks, ideas),
        "fit": tw.fit(clicks, terms),
        "fits": tw.fit(clicks.split(["device", "position > 3"]), terms, popularity=False),
        "evaluate": tw.evaluate(clicks, {ODD[0]: "same(topic)", ODD[3]: terms}, folds=2),
        "select_order": tw.select_order(clicks, permutations=199),
        "find_subgroups": tw.find_subgroups(clicks, "device", permutations=199),
        "differences": tw.differences(clicks.split("device"), permutations=20),
        "exits": exits(clicks),
    }


@pytest.fixture(
    params=[
        "rank",
        "compare",
        "adherence",
        "explain",
        "fit",
        "fits",
        "evaluate",
        "select_order",
        "find_subgroups",
        "differences",
        "exits",
    ]
)
def result(request, results):
    return results[request.param]


@pytest.fixture(scope="session")
def report(results, tmp_path_factory):
    from trailwise.output.report import write_report

    path = tmp_path_factory.mktemp("report") / "all.html"
    write_report(results, path, title=ODD[0])
    return path
