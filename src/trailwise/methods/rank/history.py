"""What a ranking must say about history: that favourites may explain it, or that it is missing."""

from __future__ import annotations

from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.contexts import STEP, Before
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods.adjust.models import Models
from trailwise.methods.blocks import Blocks
from trailwise.methods.fit.favourites import UNTESTED, Shuffles, cautions
from trailwise.methods.fit.history import about_history
from trailwise.methods.memory import Memory
from trailwise.methods.rank.curves import Curves
from trailwise.methods.rank.standings import DECISIVE, Standing
from trailwise.methods.specification import Specification


def beside_shuffles(blocks: Blocks, curves: Curves, found: list[Standing], structure: str) -> list[str]:
    """Lines for the verdict, on the hypotheses about history that beat chance."""
    clear = {one.hypothesis for one in found if one.log_bayes_factor >= DECISIVE and not one.reference}
    shuffles: dict[str, Shuffles | None] = {}
    for name in (name for name in about_history(curves.hypotheses) if name in clear):
        specification = Specification.of(blocks, structure, CHANCE, "auto", None)
        own = curves.hypotheses[name]
        try:
            models = Models.of(specification, {name: own}, specification.selection(own))
            tested = models.shuffles.get(name)
        except TrailwiseError:  # fit does not take all that rank does
            tested = None
        shuffles[name] = UNTESTED if tested and models.coefficients[name].value < 0 else tested
    return cautions(shuffles)


def missing_history(blocks: Blocks, curves: Curves, structure: str) -> list[Note]:
    contexts = [context for hypothesis in curves.hypotheses.values() for context in hypothesis.contexts]
    if blocks.in_cluster or STEP in contexts or Before(1) in contexts:
        return []
    memory = Memory.of(blocks.summary, structure == "links")
    return [Note("try_history", recipe=memory.recipe, bits=memory.bits)] if memory else []
