"""An event log, as an example of edit sequences."""

import trailwise as tw
from studies.gallery import charts
from studies.gallery.page import Data, Finding, Page, number, scores


def permits(folder):
    log = tw.read_events(folder / "receipt.xes.gz")
    names = log.nodes.index.to_series()
    parts = names.str.extract(r"^T(?P<number>\d+)\S* (?P<action>\w+)").astype({"number": float})
    log = log.with_nodes(parts.fillna({"number": 1}), complete=True)  # the receipt itself has no number
    ideas = {
        "a little further": tw.higher("number") * tw.close("number", 1),
        "a little back": tw.lower("number") * tw.close("number", 1),
        "same action": tw.same("action"),
    }
    channels = log.where("\"case:channel\" != 'Intern'").split("case:channel")
    return tw.rank(log, ideas), tw.compare(channels, ideas)


def findings(result):
    ranking, comparison = result
    best = ranking.summary.iloc[0]
    own, pairs = (
        table[table["hypothesis"] == best.hypothesis] for table in (comparison.table, comparison.pairs)
    )
    return [
        Finding(
            None,
            f'"{best.hypothesis.capitalize()}" explains the log best, with a log Bayes factor of '
            f"{number(best.log_bayes_factor, 0)} against chance.",
        ),
        Finding(
            None,
            f"The channels adhere to it at {number(own['adherence'].min())} to "
            f"{number(own['adherence'].max())}. Other things equal, {(pairs['p'] < 0.05).sum()} of "
            f"{len(pairs)} pairs differ at p < 0.05.",
        ),
    ]


PAGE = Page(
    "permits",
    "Permits: sequences of edits",
    """
    Clerks take each application for a permit through numbered tasks, such as `T02 Check confirmation of
    receipt` and `T03 Adjust confirmation of receipt`. A trail is a case, and a node a task. The same
    questions suit any history of edits: does work go on to the next item, return to an earlier one, or repeat
    an action on something else?

    The hypotheses read only the tasks' names. The cases are then split by how they arrived, leaving out the
    internal channel, which has hardly any steps.
    """,
    [permits],
    lambda result: charts.stacked({"The whole log": result[0], "By channel": result[1]}, PAGE.title),
    lambda result: scores(result[1].table, "hypothesis", "network"),
    findings,
    Data(
        "permits",
        """
        The CoSeLoG receipt log: J.C.A.M. Buijs, 4TU.ResearchData. The folder `permits` holds it as
        `receipt.xes.gz`.
        """,
    ),
)
