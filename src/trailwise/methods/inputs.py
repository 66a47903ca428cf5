"""What every verb does first: name its hypotheses and networks, and settle the options they share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from trailwise.core.errors import TrailwiseError, check_choice, check_whole, examples
from trailwise.core.version import __version__
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import linked
from trailwise.hypotheses.scope import Scope, percent
from trailwise.hypotheses.text import as_hypothesis
from trailwise.network.network import Network, check_network

Hypotheses = Hypothesis | str | Sequence[Hypothesis | str] | Mapping[Any, Hypothesis | str]
Networks = Mapping[Any, Network] | Sequence[Network]


def named_hypotheses(given: Hypotheses) -> dict[str, Hypothesis]:
    """A dict by name. One without a name is called by its text form."""
    if isinstance(given, Network):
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


def named_networks(given: Networks) -> dict[Any, Network]:
    if isinstance(given, list | tuple):
        given = {f"network {number}": network for number, network in enumerate(given, 1)}
    if not isinstance(given, Mapping) or len(given) < 2:
        raise TrailwiseError(
            "compare needs two or more networks, in a dict by name. Split one network with split(by), "
            "or ask rank or adherence about it."
        )
    return {name: check_network(network, f"Network {name!r}") for name, network in given.items()}


def resolve_structure(structure: str, networks: Mapping[Any, Network], *, observed: bool = False) -> str:
    check_choice("structure", structure, ["auto", "none", "links", *(["observed"] if observed else [])])
    without = [name for name, network in networks.items() if network.links is None]
    if structure in ("auto", "links") and 0 < len(without) < len(networks):
        raise TrailwiseError(
            f"Some networks have links, but not {examples(without)}. Attach links to all, or use "
            "structure='none'."
        )
    return structure if structure != "auto" else "none" if without else "links"


def resolve_seed(seed: int | None) -> int:
    """`None` draws a fresh one, which the result records."""
    return int(np.random.SeedSequence().generate_state(1)[0]) if seed is None else check_whole("seed", seed)


def scope_of(network: Network, structure: str, loops: bool = True) -> Scope:
    scope = Scope.of(network, links=structure == "links", loops=loops)
    if not scope.counts.size:
        fix = (
            "Check that the links have the same ids, or use structure='none'." if structure == "links" else ""
        )
        raise TrailwiseError(f"No step is left to score. {' '.join(scope.notes)} {fix}".strip())
    return scope


def believe(hypothesis: Hypothesis, scope: Scope, baseline: Belief | None = None) -> tuple[Belief, list[str]]:
    belief = hypothesis.belief(scope, baseline)
    return belief, remarks(hypothesis, scope, belief.notes, belief.coverage, belief.reference)


def remarks(
    hypothesis: Hypothesis, scope: Scope, notes: Sequence[str], coverage: float, reference: bool
) -> list[str]:
    """What to say about a belief. A hypothesis that says nothing about any step is an error."""
    notes = list(notes)
    if not coverage:
        raise TrailwiseError(
            f"{hypothesis!r} gives no weight to any possible target of the steps. Check its attributes, "
            "and whether loops or links rule out what it favours."
        )
    if coverage < 1:
        share = percent(1 - coverage)
        notes.append(f"It is silent on {share} of the steps: it gives none of their targets any weight.")
    if reference:
        notes.append("It is made from the steps being scored, so it is a reference, outside any verdict.")
    if scope.links is not None and hypothesis == linked():
        notes.append("Within the links it equals uniform(). To test it, use structure='none'.")
    return notes


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which hypothesis or network an error is about."""
    try:
        yield
    except TrailwiseError as error:
        raise TrailwiseError(f"{subject}: {error}") from error.__cause__


def settings_of(method: str, hypotheses: Mapping[str, Hypothesis], **resolved: Any) -> dict[str, Any]:
    texts = {name: repr(hypothesis) for name, hypothesis in hypotheses.items()}
    return {"method": method, "hypotheses": texts, **resolved, "version": __version__}


def files_of(*inputs: Iterable[Network | Hypothesis]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(file for group in inputs for one in group for file in one.files))
