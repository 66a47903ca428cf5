"""The hypotheses that another must be seen beside, or it would be flattered."""

from trailwise.hypotheses.contexts import Groups
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.recipes.basic import self_loop, uniform
from trailwise.hypotheses.recipes.by_step import mixed
from trailwise.network.network import Network

CHANCE = uniform()
STAYING = self_loop()


def chance_for(hypothesis: Hypothesis) -> tuple[tuple[Groups, ...], Hypothesis]:
    """Its groupings, and chance within the same groups: splitting the steps earns evidence by itself."""
    groupings = {part.context(): part for part in hypothesis.walk() if isinstance(part, mixed)}
    rival: Hypothesis = CHANCE
    for part in reversed(groupings.values()):
        rival = mixed(part.groups, dict.fromkeys(part.hypotheses, rival))
    return tuple(groupings), rival


def grouping_to_pool(hypothesis: Hypothesis) -> Groups | None:
    """Its outermost groups that get different hypotheses. It must beat giving every step a mix of those."""
    for part in hypothesis.walk():
        if isinstance(part, mixed) and len(set(map(_identity, part.parts()))) > 1:
            return part.context()
    return None


def _identity(hypothesis: Hypothesis) -> object:
    """Its text, unless that hides a table or a function."""
    return id(hypothesis) if "<" in repr(hypothesis) else repr(hypothesis)


def counts_loops(network: Network, *hypotheses: Hypothesis) -> bool:
    """Staying is a behaviour of its own, so by default self-steps count only if they are asked about."""
    return network.loops and (any(map(is_about_loops, hypotheses)) or network.abstracted)


def is_about_loops(hypothesis: Hypothesis) -> bool:
    return any(part.is_about_loops for part in hypothesis.walk())


def are_alternatives(a: Hypothesis, b: Hypothesis) -> bool:
    """Two forms of one idea, so that neither is a reason to doubt the other: one holds the other, or they
    read a common attribute and are both about pairs or both about the target."""
    if _identity(a) in map(_identity, b.walk()) or _identity(b) in map(_identity, a.walk()):
        return True
    return a.target_only == b.target_only and not set(a.attributes).isdisjoint(b.attributes)
