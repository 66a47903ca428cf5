"""What a public function does, once it has been given Spark data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.methods.inputs import named_hypotheses
from trailwise.methods.specification import check_baseline
from trailwise.spark import readers
from trailwise.spark.network import SparkNetwork
from trailwise.spark.refusals import INSTEAD, refusal


def run(function: Callable[..., Any], positional: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
    """The readers have a version of their own. The methods are the local ones, less some options."""
    call = inspect.signature(function).bind(*positional, **keywords)
    call.apply_defaults()
    name, options = function.__name__, dict(call.arguments)
    if name in INSTEAD:
        raise refusal(name, INSTEAD[name])
    if name in ("read_events", "read_edges"):
        return getattr(readers, name)(**options)
    if name == "fit":
        if any(hypothesis.contexts for hypothesis in named_hypotheses(options["hypotheses"]).values()):
            raise refusal("fit with a hypothesis that varies by step", "Fit a sample of whole trails locally")
        return function(**options)
    if name == "compare":
        if any(hypothesis.contexts for hypothesis in named_hypotheses(options["hypotheses"]).values()):
            raise refusal("compare with a hypothesis that varies by step", "Use adherence on each network")
        if check_baseline(options["baseline"]).contexts:
            raise refusal("compare with a baseline that varies by step", "Use adherence on each network")
        return function(**options)
    if not isinstance(options["network"], SparkNetwork):
        raise TrailwiseError(
            "The network is a DataFrame, not a Network. Make one with read_events or read_edges."
        )
    if options["threads"] is not None:
        raise refusal(f"{name} with threads=", "Set spark.task.cpus, which each task uses in full")
    if options["progress"]:
        raise refusal(f"{name} with progress=True", "Set spark.ui.showConsoleProgress")
    for option, value in (("scale", "matrix"), ("model", "global"), ("chips", True)):
        if options.get(option) == value:
            raise refusal(f"{option}={value!r}", "It needs all rows at once: rank network.collect() instead")
    return function(**options)
