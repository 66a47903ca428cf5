"""What `fit` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods.result import Result
from trailwise.network.network import Network


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result):
    """How strong each hypothesis is, other things equal, from `fit`.

    Attributes
    ----------
    table : pandas.DataFrame
        `network`, `hypothesis`; the coefficient's `estimate`, `se`, `low`, `high` and `p`; the same in the
        data's own terms as `effect`, `effect_low` and `effect_high`; and `gain`, the bits a step that are
        lost without the hypothesis.
    pairs : pandas.DataFrame
        Network `a` minus network `b`: `hypothesis`, `a`, `b`, `difference`, `low`, `high` and `p`.
    terms : pandas.DataFrame
        What each `hypothesis`'s effect is. Its `kind` is a "ratio" of chances; that for a "tenth" more or for
        a "doubling"; the scale of an "exponential" or "gaussian" decay; the exponent of a "power"; or "none".
        `subject` is the favoured node or the distance, and `unit` that of the distance.
    history : pandas.DataFrame
        For each `network` and `hypothesis` about history: its mean coefficient with the steps `shuffled`,
        which is what stable favourites give, and the `p` that the estimate goes beyond that. An estimated
        `half_life` has its interval from `low` to `high`, and its `unit`, "s" or "steps".
    log_likelihood : float or None
        Of one network.

    Examples
    --------
    >>> graph = tw.simulate.barabasi_albert(200, 5)
    >>> walks = {name: tw.simulate.walk(graph, name) for name in ("same(type) + uniform()", "uniform()")}
    >>> bool(tw.fit(walks, "same(type)").pairs["p"][0] < 0.001)
    True
    """

    _interface = (
        "pairs",
        "terms",
        "history",
        "log_likelihood",
        "hypothesis",
        "predict",
        "residuals",
        "decay",
    )
    lazy_tables = ("residuals", "decay")

    pairs: pd.DataFrame
    terms: pd.DataFrame
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    log_likelihood: float | None = None
    model: Hypothesis | None = field(default=None, repr=False)
    outline: Network | None = field(default=None, repr=False)  # the nodes and links, without steps
    # Tables that take longer than the fit, and so are made on first use.
    deferred: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict, repr=False)

    @property
    def of_several(self) -> bool:
        return len(self.settings["networks"]) > 1

    @property
    def hypothesis(self) -> Hypothesis:
        """The fitted model of one network, for use wherever a hypothesis is taken.

        On steps that it was fitted to, it is marked as a reference.

        Returns
        -------
        Hypothesis

        Examples
        --------
        >>> walks = tw.simulate.walk(tw.simulate.barabasi_albert(200, 5), "same(type) + uniform()")
        >>> halves = walks.split("trail % 2")
        >>> model = tw.fit(halves[0], "same(type)").hypothesis
        >>> [bool(tw.rank(half, model).summary["reference"][0]) for half in halves.values()]
        [True, False]
        """
        if self.model is None:
            raise self._lacks("a model")
        return self.model

    @property
    def residuals(self) -> pd.DataFrame:
        """The edges of one network that are taken more or less than expected, the furthest first.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `count`, `expected`, `z` and the false discovery rate `q`, for up to 10,000.

        Examples
        --------
        >>> counts = np.full((20, 20), 100)
        >>> counts[3, 7] = 5
        >>> tw.fit(tw.read_matrix(counts), "self_loop()").residuals[["source", "target"]].values[0].tolist()
        [3, 7]
        """
        if "residuals" not in self.deferred:
            raise self._lacks("residuals")
        return self.deferred["residuals"]()

    @property
    def decay(self) -> pd.DataFrame:
        """How the steps fall with each distance in the model, beside the fitted decay.

        Returns
        -------
        pandas.DataFrame
            A row for each bin of about equal steps: `network`, `hypothesis`, `unit`, the mean `distance`, the
            `steps`, and the `observed` and `fitted` pull, as multiples of that fitted for the nearest bin.

        Examples
        --------
        >>> people = tw.simulate.nodes({"id": range(50), "age": range(50)})
        >>> decay = tw.fit(tw.simulate.walk(people, "close(age, 5)"), "close(age)").decay
        >>> bool(decay["observed"].iloc[0] > 5 * decay["observed"].iloc[-1])
        True
        """
        return self.deferred["decay"]()

    def predict(self, node: Any) -> pd.DataFrame:
        """Give the probability of each target of a node, under the model of one network.

        Parameters
        ----------
        node : str or int
            The label of the source.

        Returns
        -------
        pandas.DataFrame
            `target` and `probability` of each possible target, the likeliest first.

        Examples
        --------
        >>> people = tw.simulate.nodes({"id": range(50), "age": range(50)})
        >>> model = tw.fit(tw.simulate.walk(people, "close(age, 5)"), "close(age)", popularity=False)
        >>> model.predict(0)["target"].head(3).tolist()
        [1, 2, 3]
        """
        model, network = self.hypothesis, self.outline
        assert network is not None
        if model.contexts:
            raise TrailwiseError(
                f"The model depends on more than the node. Use hypothesis.preview(network, {node!r})."
            )
        rows = as_codes([network.code(node)])
        for name in CompleteCases.of(model.parts(), network).source:
            if not network.attribute(name).known[rows[0]]:
                raise TrailwiseError(f"Node {node!r} has no {name!r}, so the model cannot predict its steps.")
        scored = Observations.of(
            network, links=self.settings["structure"] == "links", loops=self.settings["loops"]
        )
        cells = model.belief(scored.for_rows(rows)).matrix(rows, network.size)
        order = np.argsort(-cells.values, kind="stable")
        targets = network.labels.take(cells.columns[order]).to_pylist()
        return pd.DataFrame({"target": targets, "probability": cells.values[order]})

    def _lacks(self, what: str) -> TrailwiseError:
        if self.of_several:
            return TrailwiseError(f"Only the fit of one network has {what}. Fit that network by itself.")
        return TrailwiseError(f"This fit was stored without {what}, as JSON always is. Run it again.")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has the model, but no steps to make a table from."""
        state, tables = super().__getstate__(), {"decay": self.decay.copy}
        try:
            if "residuals" in self.deferred:
                tables["residuals"] = self.residuals.copy
        except TrailwiseError as error:  # as when a Spark session has stopped
            state["notes"] += (str(Note("residuals_lost", reason=str(error))),)
        return state | {"deferred": tables}
