"""What `analyze` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.text import parse
from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Overview(Result):
    """A first look at a network, from `analyze`. Its report has all its parts.

    Attributes
    ----------
    table : pandas.DataFrame
        For each `network` and `hypothesis`, the strongest first: the `finding` in words, a `p` that allows
        for the number tried and is below 0.05 for a driver, and the `gain` of `fit`.
    parts : dict of Result
        The results of "fit", "rank", "evaluate" and "exits", as far as the data allows them. Of several
        networks, they are named as in "fit: mobile".

    Examples
    --------
    >>> flows = tw.read_matrix(np.full((4, 4), 50)).with_nodes({"id": range(4), "zone": list("aabb")})
    >>> list(tw.analyze(flows).parts)
    ['fit', 'rank', 'evaluate']
    """

    _interface = ("parts", "hypotheses")

    parts: Mapping[str, Result]

    @property
    def hypotheses(self) -> dict[str, Hypothesis]:
        """The proposed hypotheses that could be fitted, by name, as every verb takes them.

        Examples
        --------
        >>> flows = tw.read_matrix(np.full((4, 4), 50)).with_nodes({"id": range(4), "zone": list("aabb")})
        >>> tw.analyze(flows).hypotheses
        {'same zone': same(zone)}
        """
        return {name: parse(text) for name, text in self.settings["hypotheses"].items()}
