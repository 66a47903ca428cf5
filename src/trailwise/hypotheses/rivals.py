"""The hypotheses that another must be seen beside, or it would be flattered."""

from trailwise.hypotheses.contexts import Groups
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.recipes.basic import self_loop, uniform
from trailwise.hypotheses.recipes.by_step import mixed

CHANCE = uniform()
STAYING = self_loop()


def chance_for(hypothesis: Hypothesis) -> tuple[tuple[Groups, ...], Hypothesis]:
    """Its groupings, and chance within the same groups: splitting the steps earns evidence by itself."""
    groupings = {part.context(): part for part in hypothesis.walk() if isinstance(part, mixed)}
    rival: Hypothesis = CHANCE
    for part in reversed(groupings.values()):
        rival = mixed(part.groups, dict.fromkeys(part.hypotheses, rival))
    return tuple(groupings), rival
