"""How some networks stand to each other under one hypothesis, in sentences."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats, Index
from trailwise.methods.phrases import listed
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.stats.permutation import LEVEL

_NAMED = 3  # of the networks that are left out


def place_of(name: Any, network: Network) -> str:
    """Such as "where device is mobile", or "in Osaka"."""
    if network.part_of and str(network.part_of[1]) == str(name):
        return f"where {query.in_words(*network.part_of)}"
    return f"in {name}"


@dataclass(frozen=True, eq=False)
class Contrast:
    idea: str
    networks: Mapping[Any, Network]
    pairs: Mapping[str, Floats]  # the `difference` and `p` of each two, in the order of `combinations`
    figures: Callable[[int, int], str]  # of two networks, the one that follows the idea more coming first
    adjusted: bool

    @cached_property
    def places(self) -> list[str]:
        return [place_of(*item) for item in self.networks.items()]

    @cached_property
    def _ends(self) -> tuple[Index, Index]:
        """Of each pair, the network that follows more, and the other."""
        a, b = np.triu_indices(len(self.networks), 1)
        swapped = self.pairs["difference"] < 0
        return np.where(swapped, b, a), np.where(swapped, a, b)

    def widest(self, among: np.typing.NDArray[np.bool_]) -> int:
        """The pair with the largest difference."""
        return int(np.argmax(np.where(among, np.nan_to_num(np.abs(self.pairs["difference"])), -1)))

    def ends(self, pair: int) -> tuple[int, int]:
        return int(self._ends[0][pair]), int(self._ends[1][pair])

    def sentences(self) -> str:
        """Some pair must have a p."""
        tested, clear = ~np.isnan(self.pairs["p"]), self.pairs["p"] < LEVEL
        if np.count_nonzero(tested) == 1:
            said = self._of_two(self.widest(tested), bool(clear.any()))
        else:
            said = self._leader() if clear.any() else self._none_clear()
        return said + self.left_out

    def _of_two(self, pair: int, clear: bool) -> str:
        high, low = self.ends(pair)
        one, other, figures = self.places[high], self.places[low], self.figures(high, low)
        if clear:
            return f"{self._the_steps} follow {self.idea} more {one} than {other}: {figures}."
        return f"No clear difference in following {self.idea} between the steps {one} and {other}: {figures}."

    @property
    def _the_steps(self) -> str:
        return "Other things equal, the steps" if self.adjusted else "The steps"

    @cached_property
    def tested(self) -> Index:
        return np.unique(np.array(self._ends)[:, ~np.isnan(self.pairs["p"])])

    def _leader(self) -> str:
        higher, p, count = self._ends[0], self.pairs["p"], len(self.tested)
        best = int(np.argmax(np.bincount(higher[~np.isnan(p)])))
        own = (higher == best) & ~np.isnan(p)
        if (p[own] < LEVEL).all():
            _, second = self.ends(int(np.argmin(np.where(own, np.abs(self.pairs["difference"]), np.inf))))
            return (
                f"{self._the_steps} follow {self.idea} most {self.places[best]}, clearly more than in any "
                f"other of the {count:,} networks. Next come those {self.places[second]}: "
                f"{self.figures(best, second)}."
            )
        ahead = np.count_nonzero(p[own] < LEVEL)
        over = f"clear only over {ahead:,} of the other {count - 1:,}" if ahead else "not clear"
        high, low = self.ends(self.widest(p < LEVEL))
        return (
            f"No network clearly follows {self.idea} most: the steps {self.places[best]} lead, but that is "
            f"{over}. The largest clear difference is between those {self.places[high]} and "
            f"{self.places[low]}: {self.figures(high, low)}."
        )

    def _none_clear(self) -> str:
        high, low = self.ends(self.widest(~np.isnan(self.pairs["p"])))
        return (
            f"No clear difference in following {self.idea} among the {len(self.tested):,} networks, given "
            f"how many pairs they make. Furthest apart are the steps {self.places[high]} and "
            f"{self.places[low]}: {self.figures(high, low)}."
        )

    @property
    def left_out(self) -> str:
        return left_out(self.networks, self.tested.tolist())


def told(findings: Sequence[str | Contrast]) -> list[str]:
    """A line for each. Beside others, the contrasts that find nothing share the last."""
    idle = [one for one in findings if isinstance(one, Contrast) and (one.pairs["p"] >= LEVEL).all()]
    if len(idle) == len(findings) == 1:
        idle = []
    lines = [one if isinstance(one, str) else one.sentences() for one in findings if one not in idle]
    if not idle:
        return lines
    places, ideas = idle[0].places, listed([one.idea for one in idle], "or")
    among = (
        f"between the steps {listed(places)}" if len(places) == 2 else f"among the {len(places):,} networks"
    )
    return [*lines, f"No clear difference in following {ideas} {among}."]


def left_out(networks: Mapping[Any, Network], kept: Sequence[int]) -> str:
    """A sentence on the networks that are not among those `kept`, after a space."""
    each = list(networks.items())
    if not (left := [each[place] for place in sorted(set(range(len(each))) - set(kept))]):
        return ""
    share = sum(network.total for _, network in left) / sum(network.total for network in networks.values())
    places = listed([place_of(*one) for one in left]) if len(left) <= _NAMED else f"in {len(left):,} networks"
    return f" This leaves out the steps {places} ({100 * share:.2g}% of all), which have no interval."
