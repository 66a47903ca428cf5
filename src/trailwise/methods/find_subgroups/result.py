"""What `find_subgroups` returns."""

from trailwise.methods.result import Result


class Subgroups(Result):
    """The most unusual subgroups of steps, from `find_subgroups`.

    Attributes
    ----------
    table : pandas.DataFrame
        `subgroup`, as a condition for `Network.where`; its `steps`; `quality`, a z-score; `p`, which allows
        for the search; `distance`, the share of its steps that would have to go elsewhere; `chance`, the
        mean distance of random subsets; the `outcome` that these measure, "target" or "exit"; and in words,
        its `description` and, if `p` is below 0.05, its clearest `difference` from the rest.

    Examples
    --------
    >>> steps = pd.DataFrame({"source": "home", "target": ["map", "news"] * 2, "count": [40, 10, 20, 80]})
    >>> network = tw.read_edges(steps.assign(device=["phone", "phone", "desktop", "desktop"]))
    >>> tw.find_subgroups(network, "device").table["distance"].round(2).tolist()
    [0.4]
    """
