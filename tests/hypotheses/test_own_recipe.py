"""A user's recipe against the built-in one that it restates, and binding apart from scoring."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from twin import Case, normalised

import trailwise as tw
from trailwise.hypotheses.observations import Observations


class alike(tw.Recipe):
    a: str
    reads = ("a",)

    def weigh(self, to):
        values = to.values(self.a)
        return lambda i, j: values[i] == values[j]


class big(tw.Recipe):
    a: str
    reads = ("a",)
    target_only = True

    def weigh(self, to):
        return to.numbers(self.a)


@pytest.mark.parametrize("structure", ["none", "links"])
@pytest.mark.parametrize("verb", [tw.rank, tw.adherence, tw.explain])
def test_it_equals_the_built_in_recipe_with_values_missing(verb, structure):
    network = tw.simulate.walk(Case.random(3, n=30).network, walks=400)
    assert network.nodes[["kind", "size"]].isna().any().all()
    own = verb(network, {"pair": alike("kind"), "target": "big(size)"}, structure=structure)
    built_in = verb(network, {"pair": "same(kind)", "target": "toward(size)"}, structure=structure)
    shared = own.table.columns.difference(["estimate", "low", "high", "p"])  # their terms in `fit` differ
    pd.testing.assert_frame_equal(own.table[shared], built_in.table[shared])
    assert own.notes == built_in.notes


@pytest.mark.parametrize(
    ("weigh", "message"),
    [
        (lambda self, to: to.numbers("size"), "without declaring it"),
        (lambda self, to: -np.ones(to.network.size), "not negative"),
        (lambda self, to: lambda i, j: 1.0, "shape"),
    ],
)
def test_its_mistakes_are_named(weigh, message):
    faulty = type(tw.Recipe)("faulty", (tw.Recipe,), {"weigh": weigh, "__module__": __name__})
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.rank(Case.random(0).network, faulty())


def test_it_cannot_replace_a_built_in_recipe():
    with pytest.raises(tw.TrailwiseError, match="built-in"):

        class Same(big):
            pass


def test_what_is_learned_from_some_steps_scores_others():
    case = Case.random(1)
    training = Observations.of(
        tw.read_matrix(case.counts * (np.arange(len(case.counts)) < 3)[:, None]), links=False
    )
    scored = Observations.of(case.network.where("source >= 3"), links=False)
    visits = np.tile(case.counts[:3].sum(0), (len(case.counts), 1))
    expected = normalised(visits, case.possible("none", True))[0]
    belief = tw.toward("visits").bind(training).belief(scored)
    assert_allclose(belief.edges, expected[scored.counts.rows, scored.counts.columns])
