"""What `adherence` returns."""

from trailwise.methods.result import Result


class Adherence(Result):
    """How closely a network follows each hypothesis, from `adherence`.

    Attributes
    ----------
    table : pandas.DataFrame
        `hypothesis`; the `observed`, `chance` and `predicted` share of steps to favoured targets;
        `adherence`, with its 95% interval from `adherence_low` to `adherence_high`; `misfit`, `coverage`,
        `reference` and, without links, `adherence_visits`. With `adjust`, the `share` from `share_low` to
        `share_high`, the `estimate` of `fit` from `low` to `high`, and the verdict's `p`.

    Examples
    --------
    >>> walks = tw.read_paths([list("aaabbbccca"), list("bbbaaacccb")] * 10)
    >>> tw.adherence(walks, "self_loop()").table["adherence"].round(2).tolist()
    [0.5]
    """
