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
    asked = any(part.is_about_loops for hypothesis in hypotheses for part in hypothesis.walk())
    return network.loops and (asked or network.abstracted)
