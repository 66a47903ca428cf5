"""Time two ways to do one job, side by side, and check that they agree."""

import gc
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("TRAILWISE_DATA", Path(__file__).parents[3] / "shared" / "data")).resolve()
RACES = {}


@dataclass
class Race:
    ours: Callable
    peer: Callable
    agree: Callable | None = None  # None where the two do different jobs
    prepare_peer: Callable = lambda: None  # not timed, and after our memory is measured


def race(name, against, target, *arguments, needs_data=False):
    """Register a function that prepares a `Race`. `target` is the least ratio of the peer's time to ours."""

    def register(prepare):
        if DATA.is_dir() or not needs_data:
            RACES[name] = (against, target, lambda: prepare(*arguments))
        return prepare

    return register


def timed(function):
    gc.collect()
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def peak_megabytes():
    """Of this process since the last call, inputs and interpreter included. Linux only."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
    Path("/proc/self/clear_refs").write_text("5")
    return peak


def run(name):
    """The best of up to five turns each, taken alternately. The first is a warm-up, unless it is long."""
    against, target, prepare = RACES[name]
    pair, times, results, memory = prepare(), ([], []), [None, None], 0
    for turn in range(6):
        for side, function in enumerate((pair.ours, pair.peer)):
            if turn and sum(times[side]) > 12:
                continue
            if side:
                pair.prepare_peer()
            results[side] = None
            peak_megabytes()
            seconds, results[side] = timed(function)
            times[side].append(seconds)
            memory = memory or peak_megabytes()
    if pair.agree and not pair.agree(*results):
        raise SystemExit(f"{name}: the two answers differ")
    ours, peer = (min(side[1:] or side) for side in times)
    verdict = f"{target:.3g}x" + ("" if peer / ours >= target else ", **missed**") if target else ""
    ratio = f"**{peer / ours:,.{0 if peer > 20 * ours else 2}f}x**"
    return f"| {name} | {ours:.3g} s | {against} | {peer:.3g} s | {ratio} | {verdict} | {memory:,.0f} MB |"
