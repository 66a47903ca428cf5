"""The way back from some steps to all those that `where` or `split` chose them from."""

from __future__ import annotations

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Mask, as_codes, offsets_of, ranges
from trailwise.network.abstraction import CategorySteps
from trailwise.network.steps import Chosen, Moves, Part, Recoded, Steps, Taken, codes_in

# The same part gives the same whole every time, so that what is worked out from the whole can be kept.
_wholes: WeakKeyDictionary[Part, Part] = WeakKeyDictionary()


def unfiltered(steps: Steps) -> tuple[Steps, Codes]:
    """All steps, among the same nodes, and the place of each of these there. A dropped node is null."""
    wholes, places, start = [], [], 0
    for part in steps.parts:
        whole, own = _unfiltered(part)
        wholes.append(whole)
        places.append(start + (np.arange(part.size, dtype=np.int32) if own is None else own))
        start += whole.size
    return replace(steps, parts=tuple(wholes)), as_codes(np.concatenate(places))


def _unfiltered(part: Part) -> tuple[Part, Codes | None]:
    """There are no places if the part is whole."""
    if isinstance(part, Chosen):
        whole, places = _unfiltered(part.part)
        return whole, _taken(part, np.arange(whole.size, dtype=np.int32) if places is None else places)
    if not isinstance(part, Moves | Recoded | CategorySteps):
        return part, None
    whole, places = _unfiltered(part.part.part if isinstance(part, Moves) else part.part)
    if places is None:
        return part, None
    if isinstance(part, Recoded):
        return _wholes.setdefault(part, replace(part, part=whole)), places
    sources, targets = codes_in(whole, "source"), codes_in(whole, "target")
    if isinstance(part, Moves):
        moves = sources != targets
        whole = Moves(Taken(whole, pa.array(moves)))
        return _wholes.setdefault(part, whole), _among(moves, _taken(part.part, places))
    known = (sources >= 0) & (targets >= 0)
    categories = replace(part, part=Taken(whole, pa.array(known)))
    copies = part.members.lengths[sources[known]] * part.members.lengths[targets[known]]
    places = _among(known, places)
    return _wholes.setdefault(part, categories), as_codes(ranges(offsets_of(copies)[places], copies[places]))


def _taken(part: Taken, places: Codes) -> Codes:
    return as_codes(places[part.rows.to_numpy(zero_copy_only=False)])


def _among(kept: Mask, places: Codes) -> Codes:
    """The places once only the `kept` steps are left."""
    return as_codes(offsets_of(kept)[places])
