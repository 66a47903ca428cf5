"""What `evaluate` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result):
    """How well each model predicts steps that it was not fitted to, from `evaluate`.

    Attributes
    ----------
    table : pandas.DataFrame
        The best `model` first: `bits`, the mean of -log2 p; `behind`, `behind_low` and `behind_high`, its gap
        to the best; `hit_rate`, the share of steps that take its likeliest target; and `cpc`, the common part
        of commuters.

    Examples
    --------
    >>> walks = tw.simulate.walk(tw.simulate.barabasi_albert(200, 5), "same(type) + uniform()")
    >>> table = tw.evaluate(walks, {"type": "same(type)"}).table.set_index("model")
    >>> bool(table.loc["chance", "behind_low"] > 0)
    True
    """
