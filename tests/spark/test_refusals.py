import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest

import trailwise as tw
from trailwise.methods.rank.verb import rank

IDEA = "same(topic)"
REFUSED = {
    "scale='matrix'": lambda n: tw.rank(n, IDEA, scale="matrix"),
    "model='global'": lambda n: tw.rank(n, IDEA, model="global"),
    "chips=True": lambda n: tw.rank(n, IDEA, chips=True),
    "threads=": lambda n: tw.rank(network=n, hypotheses=IDEA, threads=2),
    "progress=True": lambda n: tw.rank(n, IDEA, progress=True),
    "scent(goal=)": lambda n: tw.rank(n, "scent(topic, goal=last)"),
    "revisit": lambda n: tw.adherence(n, "revisit(auto)"),
    "back() at order=1": lambda n: tw.rank(n, "back()"),
    "mixed with probabilities": lambda n: tw.rank(n, tw.mixed(["a", "b"], {"a": IDEA, "b": IDEA})),
    "mixed with a ndarray": lambda n: tw.rank(n, tw.mixed(np.zeros(9), {0: IDEA})),
    "explain": lambda n: tw.explain(n, IDEA),
    "select_order": tw.select_order,
    "find_subgroups": lambda n: tw.find_subgroups(n, "device"),
    "preview": lambda n: tw.same("topic").preview(n, "p1"),
    "where with a ndarray": lambda n: n.where(np.ones(9, bool)),
    "split with a window": lambda n: n.split({"late": "position > avg(position) OVER ()"}),
    "nodes='own'": lambda n: n.split("device", nodes="own"),
    "abstract": lambda n: n.abstract("topic"),
    "edges": lambda n: n.edges,
    "exits": lambda n: n.exits,
    "differences": lambda n: tw.differences([n, n]),
    "steps": lambda n: n.steps,
    "plot": lambda n: n.plot(),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_run_is_refused_by_name(name, clicks):
    with pytest.raises(tw.TrailwiseError, match=r"does not run on Spark\. \w+") as error:
        REFUSED[name](clicks[1])
    assert name in str(error.value).split("does not run")[0]


def test_a_frame_is_refused_where_it_would_be_collected(spark):
    frame = spark.range(3).selectExpr("id AS a", "id + 1 AS b")
    for name, call in {
        "read_paths": lambda: tw.read_paths(frame),
        "read_memberships": lambda: tw.read_memberships(frame, group="a", node="b"),
        "without trail=": lambda: tw.read_events(frame, node="a"),
        "with time=": lambda: tw.read_edges(frame, time="a"),
        "delimiter=": lambda: tw.read_edges(frame, delimiter=";"),
        "DataFrame, not a Network": lambda: tw.rank(frame, IDEA),
    }.items():
        with pytest.raises(tw.TrailwiseError, match=name):
            call()


def test_local_work_imports_nothing_of_spark():
    code = (
        "import sys, trailwise as tw; tw.rank(tw.read_edges([(1, 2), (2, 1)]), 'uniform()');"
        "print([name for name in sys.modules if name.startswith(('pyspark', 'trailwise.spark'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_verbs_keep_their_signatures_and_docstrings():
    assert inspect.signature(tw.rank) == inspect.signature(rank) and tw.rank.__doc__ == rank.__doc__
    assert pickle.loads(pickle.dumps(tw.rank)) is tw.rank
