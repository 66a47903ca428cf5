"""Which public function does what, once it has been given Spark data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.spark import adhering, ranking, readers
from trailwise.spark.network import SparkNetwork, refusal

_READERS: dict[str, Callable[..., Any]] = {
    "read_events": readers.read_events,
    "read_edges": readers.read_edges,
}
_METHODS: dict[str, Callable[..., Any]] = {"rank": ranking.rank, "adherence": adhering.adherence}
_SAMPLE = "Read a sample of whole trails locally, from frame.where(...).toArrow()"
_INSTEAD = {
    "explain": "Give it network.collect(), the counts alone; its unit is then the source node",
    "select_order": f"{_SAMPLE}, or compare the evidence of rank at order=1 and order=2",
    "find_subgroups": _SAMPLE,
}


def run(local: Callable[..., Any], positional: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
    call = inspect.signature(local).bind(*positional, **keywords)
    call.apply_defaults()
    name, options = local.__name__, dict(call.arguments)
    if name in _READERS:
        return _READERS[name](**options)
    if name == "compare":
        return adhering.compare(**options)
    if name not in _METHODS:
        raise refusal(name, _INSTEAD.get(name, "Use read_events or read_edges, or give it frame.toArrow()"))
    if not isinstance(options["network"], SparkNetwork):
        raise TrailwiseError(
            "The network is a DataFrame, not a Network. Make one with read_events or read_edges."
        )
    if options.pop("threads") is not None:
        raise refusal(f"{name} with threads=", "Set spark.task.cpus, which each task uses in full")
    if options.pop("progress"):
        raise refusal(f"{name} with progress=True", "Set spark.ui.showConsoleProgress")
    return _METHODS[name](**options)
