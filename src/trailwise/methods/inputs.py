"""What every verb does first: name its hypotheses and networks, and settle the options they share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from trailwise.core.arrays import Floats, is_whole
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.notes import Note
from trailwise.core.version import __version__
from trailwise.hypotheses.belief import Belief, coverage
from trailwise.hypotheses.hypothesis import Bound, Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.text import as_hypothesis
from trailwise.network.distributed import Distributed
from trailwise.network.network import Network
from trailwise.network.steps import counts_in

MANY_SELF_STEPS = 0.1  # the share from which they are worth a note

Hypotheses = Hypothesis | str | Sequence[Hypothesis | str] | Mapping[Any, Hypothesis | str]
AnyNetwork = Network | Distributed
Networks = Mapping[Any, AnyNetwork] | Sequence[AnyNetwork]


def named_hypotheses(given: Hypotheses) -> dict[str, Hypothesis]:
    """A dict by name. One without a name is called by its text form."""
    if isinstance(given, AnyNetwork):
        raise TrailwiseError("The network comes first, and then the hypotheses. Swap the arguments.")
    if isinstance(given, Mapping):
        pairs = [(str(name), as_hypothesis(value)) for name, value in given.items()]
    else:
        hypotheses = map(as_hypothesis, given if isinstance(given, list | tuple) else [given])
        pairs = [(repr(hypothesis), hypothesis) for hypothesis in hypotheses]
    if not pairs:
        raise TrailwiseError("No hypothesis is given. Start with one such as same('topic').")
    named: dict[str, Hypothesis] = {}
    for name, hypothesis in pairs:
        named[free_name(name, named)] = hypothesis
    return named


def free_name(name: str, taken: Mapping[str, object]) -> str:
    return next(n for n in (name, *(f"{name} #{i + 2}" for i in range(len(taken)))) if n not in taken)


def named_networks(given: Networks, least: int = 2, verb: str = "compare") -> Mapping[Any, AnyNetwork]:
    if isinstance(given, list | tuple):
        given = {f"network {number}": network for number, network in enumerate(given, 1)}
    if isinstance(given, Mapping) and not given:
        raise TrailwiseError("No network is given. Make one with a reader, like read_edges.")
    if not isinstance(given, Mapping) or len(given) < least:
        raise TrailwiseError(
            f"{verb} needs two or more networks, in a dict by name. Split one network with split(by), "
            "or ask rank or adherence about it."
        )
    return given


def resolve_seed(seed: int | None) -> int:
    """`None` draws a fresh one, which the result records."""
    return int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else check_whole("seed", seed)


def check_covers(hypothesis: Hypothesis, covered_steps: Floats) -> None:
    if not coverage(covered_steps):
        raise TrailwiseError(
            f"{hypothesis!r} gives no weight to any possible target of the steps. Check its attributes, "
            "and whether loops or links rule out what it favours."
        )


def belief_notes(bound: Bound, own: Iterable[Note], covered_steps: Floats) -> list[Note]:
    """All that is to be said of a belief, given its `own` notes. One that covers no step is an error."""
    check_covers(bound.hypothesis, covered_steps)
    notes = list(own)
    if coverage(covered_steps) < 1:
        notes.append(Note("zero_weight_rows", share=1 - coverage(covered_steps)))
    if bound.reference:
        notes.append(Note("reference"))
    return notes


def believe(bound: Bound, scored: Observations, baseline: Belief | None = None) -> tuple[Belief, list[Note]]:
    belief = bound.belief(scored, baseline)
    return belief, belief_notes(bound, belief.notes, belief.covered_steps)


@contextmanager
def about(subject: str | None) -> Iterator[None]:
    """Say which hypothesis or network an error is about."""
    try:
        yield
    except TrailwiseError as error:
        if subject is None:
            raise
        raise TrailwiseError(f"{subject}: {error}") from error.__cause__


def settings_of(method: str, hypotheses: Mapping[str, Hypothesis], **resolved: Any) -> dict[str, Any]:
    texts = {name: repr(hypothesis) for name, hypothesis in hypotheses.items()}
    if hypotheses:  # what the methods paragraph must know of them
        parts = (part for hypothesis in hypotheses.values() for part in hypothesis.walk())
        resolved["recipes"] = sorted({type(part).__name__ for part in parts if isinstance(part, Recipe)})
        resolved["target_only"] = [name for name, hypothesis in hypotheses.items() if hypothesis.target_only]
    return {"method": method, "hypotheses": texts, **resolved, "version": __version__}


def files_of(*inputs: Iterable[Network | Hypothesis]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(file for group in inputs for one in group for file in one.files))


def whole_steps(network: Network, use: str) -> Floats:
    """The count of each row of `network.steps`. `use` opens the error, as in "select_order permutes"."""
    amounts = np.concatenate([counts_in(part) for part in network.stored_steps.parts])
    if not is_whole(amounts):
        raise TrailwiseError(
            f"{use} whole steps, but some counts are fractional. If they are weights, read the data with "
            "count=False."
        )
    return amounts
