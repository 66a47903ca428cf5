"""What `explain` returns."""

from trailwise.methods.result import Result


class Explanation(Result):
    """The share of the steps that each hypothesis accounts for, from `explain`.

    Attributes
    ----------
    table : pandas.DataFrame
        `hypothesis`, and `share` with its 95% interval from `share_low` to `share_high`. The baseline has a
        row too.

    Examples
    --------
    >>> walks = tw.read_paths([list("aaabbbccca"), list("bbbaaacccb")] * 10)
    >>> tw.explain(walks, "self_loop()").table["share"].round(2).tolist()
    [0.5, 0.5]
    """
