"""Whether both models find a difference between two networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isinf, nan

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.notes import Note
from trailwise.methods.adjust.findings import Finding, joint_p
from trailwise.methods.fit.uncertainty import Coefficient, differences


@dataclass(frozen=True, eq=False)
class Differences:
    """Each model's `difference`, `low`, `high` and `p` for each two networks."""

    share: dict[str, Floats]
    estimate: dict[str, Floats]

    @classmethod
    def of(cls, findings: Sequence[Finding | Note | None], units: Sequence[str]) -> Differences:
        known = [one if isinstance(one, Finding) else None for one in findings]
        shares = differences([one.share if one else None for one in known], units)
        return cls(shares, _with_separation([one.coefficient if one else None for one in known], units))

    @property
    def p(self) -> Floats:
        return joint_p(
            *(one[column] for one in (self.share, self.estimate) for column in ("difference", "p"))
        )

    @property
    def tested(self) -> bool:
        return not np.isnan(self.p).all()

    @property
    def columns(self) -> dict[str, Floats]:
        models = {"share": self.share, "estimate": self.estimate}
        return {f"{m}_{c}": own[c] for m, own in models.items() for c in ("difference", "low", "high")}


def _with_separation(coefficients: Sequence[Coefficient | None], units: Sequence[str]) -> dict[str, Floats]:
    """An infinite coefficient differs from another if its finite bound does, on the same side."""

    def at_bound(one: Coefficient | None) -> Coefficient | None:
        return replace(one, value=one.bound, unit_variance=1e-12) if one and isinf(one.value) else one

    found = differences([at_bound(one) for one in coefficients], units)
    values = np.array([one.value if one else nan for one in coefficients])
    a, b = (values[end] for end in np.triu_indices(len(values), 1))
    above, below = (a == np.inf) | (b == -np.inf), (a == -np.inf) | (b == np.inf)
    with np.errstate(invalid="ignore"):
        difference = a - b
    unbounded = (above & ~(found["difference"] > 0)) | (below & ~(found["difference"] < 0))
    return {
        "difference": difference,
        "low": np.where(below, -np.inf, found["low"]),
        "high": np.where(above, np.inf, found["high"]),
        "p": np.where(unbounded & ~np.isnan(a) & ~np.isnan(b), 1.0, found["p"]),
    }
