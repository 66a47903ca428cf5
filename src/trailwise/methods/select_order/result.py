"""What `select_order` returns."""

from __future__ import annotations

from dataclasses import dataclass

from trailwise.methods.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrderSelection(Result):
    """The scores of Markov chains of each order, from `select_order`.

    Attributes
    ----------
    table : pandas.DataFrame
        `order`, `log_evidence`, `aic`, `bic`, `p` (against the order below, Holm-adjusted), `p_within` (the
        same within units), `held_out_bits`, `log_likelihood`, `contexts` and `parameters`.
    best : int
        The order with the highest evidence among order 1 and those with `p` below 0.05, unless those only
        show a mix of units.

    Examples
    --------
    >>> crossing = tw.read_paths([["a", "c", "d"], ["b", "c", "e"]] * 4)
    >>> tw.select_order(crossing).table["p"].round(3).tolist()
    [nan, 0.029, 1.0]
    """

    _interface = ("best",)

    best: int
