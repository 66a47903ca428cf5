"""What adherence finds, in sentences."""

from __future__ import annotations

from collections.abc import Mapping
from math import isnan

from trailwise.methods.adherence.measure import Measurement
from trailwise.methods.phrases import ONLY_REFERENCES, with_interval


def verdict(measurements: Mapping[str, Measurement]) -> str:
    lines, withheld = [], dict[object, list[str]]()
    for name, measurement in measurements.items():
        if measurement.reference:
            continue
        if (found := measurement.estimate) is None:
            withheld.setdefault(measurement.reason, []).append(name)
            continue
        amount = f"adherence {with_interval(found.value, found.low, found.high)}"
        if isnan(found.low):
            lines.append(f"Too few units for a verdict on {name}: {amount}.")
        elif found.low > 1 + 1e-9:
            lines.append(f"The steps follow {name}, even more than it predicts: {amount}.")
        elif found.low > 0 or found.high < 0:
            lines.append(f"The steps {'follow' if found.low > 0 else 'go against'} {name}: {amount}.")
        else:
            lines.append(f"No clear difference from chance for {name}: {amount}.")
    for reason, names in withheld.items():
        lines.append(f"Cannot estimate adherence to {' or '.join(names)}. {reason}")
    return "\n".join(lines) or ONLY_REFERENCES
