"""What drives the steps, at a first look?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note, across_networks
from trailwise.core.runtime import working
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods import exits, inputs
from trailwise.methods.analyze import verdict
from trailwise.methods.analyze.drivers import Drivers
from trailwise.methods.analyze.proposals import Proposals
from trailwise.methods.analyze.result import Overview
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import OneBlock
from trailwise.methods.by_construction import on_own_target
from trailwise.methods.contrast import place_of
from trailwise.methods.evaluate.scoring import chain_name
from trailwise.methods.evaluate.verb import evaluate
from trailwise.methods.evaluate.verdict import UNNAMED
from trailwise.methods.fit.verb import ALL, result_of
from trailwise.methods.fit.verdict import share_fitted
from trailwise.methods.rank.verb import rank
from trailwise.methods.result import Result
from trailwise.methods.specification import Specification
from trailwise.network.network import Network, check_network

_FOLDS = 3  # each is another fit


def analyze(
    networks: Network | Mapping[Any, Network],
    *,
    unit: str | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Overview:
    """Take a first look: propose hypotheses from the data, fit, rank and evaluate them, and show the exits.

    Categories, numbers, coordinates, texts, links and the order of the steps each suggest hypotheses. Every
    claim allows for how many were tried, for each node's popularity and for stable favourites.

    Parameters
    ----------
    networks : Network, or dict of Network
        Several are each analysed by themselves, and all their tries count together.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, as in `adherence`.
    seed : int or None
        For shuffles, folds and samples. None draws one, and records it.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Overview
        The drivers, the proposed `hypotheses`, and the other verbs' results as its `parts`.

    Examples
    --------
    >>> people = tw.simulate.nodes({"id": range(60), "town": list("abc") * 20, "pet": list("wxyz") * 15})
    >>> walks = tw.simulate.walk(people, "same(town) + uniform()", walks=200)
    >>> tw.analyze(walks).table.query("p < 0.05")["hypothesis"].tolist()
    ['same town']
    """
    given = inputs.named_networks(networks, least=1) if isinstance(networks, Mapping) else {ALL: networks}
    seed = inputs.resolve_seed(seed)
    with working(threads, progress):
        proposals = {name: Proposals.of(_checked(network)) for name, network in given.items()}
        tried = sum(len(one.hypotheses) for one in proposals.values())
        # The search for a node that loses many trails is one more test.
        tries = max(1, tried + sum(one.network.visits.origin is not None for one in proposals.values()))
        looks = {name: _Look.of(one, unit, tries, seed) for name, one in proposals.items()}

    fits = {name: look.drivers.fit for name, look in looks.items() if look.drivers.fit}
    sizes = [size_of(one.network, n, [fits[n].units] if n in fits else []) for n, one in looks.items()]
    hypotheses = {name: h for look in looks.values() for name, h in look.drivers.hypotheses.items()}
    about = basis(sizes, [fit.unit for fit in fits.values()], allowed_for(True, hypotheses) if fits else "")
    return Overview(
        verdict="\n".join(_headline(looks, tried, tries)),
        basis=" ".join([about, *share_fitted(fits.values())]) if fits else about,
        sizes=sizes,
        table=_table(looks),
        parts={
            f"{verb}: {name}" if len(looks) > 1 else verb: part
            for name, look in looks.items()
            for verb, part in look.parts.items()
        },
        settings=inputs.settings_of("analyze", hypotheses, networks=list(given), tests=tries, seed=seed),
        notes=tuple(across_networks({name: look.notes for name, look in looks.items()})),
        files=inputs.files_of([look.network for look in looks.values()]),
    )


def _checked(given: object) -> Network:
    network = check_network(given)
    if (condition := on_own_target([network])) is not None:
        raise TrailwiseError(
            f"The steps were chosen by their own target ({condition}), and that choice would read as a "
            "driver. Choose them by what is known before a step."
        )
    return network


def _headline(looks: Mapping[Any, _Look], tried: int, tries: int) -> Iterator[str]:
    """Several networks get a sentence each, and leave their exits to the parts."""
    for name, look in looks.items():
        where = f" {place_of(name, look.network)}" if len(looks) > 1 else ""
        yield verdict.of_drivers(look.drivers, look.network, where)
        if isinstance(ends := look.parts.get("exits"), exits.Exits) and not where:
            yield from filter(None, [exits.highest_rate(ends.table, ends.node_names, tries)])
    yield verdict.of_tries(tried, sum(len(look.drivers.clear) for look in looks.values()), len(looks))


def _table(looks: Mapping[Any, _Look]) -> pd.DataFrame:
    rows = [
        (network, name, verdict.finding(look.drivers, name), look.drivers.p(name), fit.rows[name]["gain"])
        for network, look in looks.items()
        if (fit := look.drivers.fit)
        for name in look.drivers.strongest_first
    ]
    return pd.DataFrame(rows, columns=["network", "hypothesis", "finding", "p", "gain"])


@dataclass(eq=False)
class _Look:
    """The first look at one network."""

    network: Network
    drivers: Drivers
    notes: list[Note]
    parts: dict[str, Result] = field(default_factory=dict)

    @classmethod
    def of(cls, proposals: Proposals, unit: str | None, tries: int, seed: int) -> _Look:
        network = proposals.network
        specification = Specification.of(OneBlock(network), "auto", CHANCE, False, unit)
        drivers = Drivers.of(specification, proposals.hypotheses, tries, seed)
        # Those on single hypotheses' estimates stay with the fit, which shows them.
        on_data = [note for note in drivers.fit.notes if note.code != "about"] if drivers.fit else []
        look = cls(network, drivers, [*network.notes, *on_data, *proposals.notes, *drivers.notes])
        if drivers.fit:
            fit = result_of({ALL: specification}, {ALL: drivers.fit}, drivers.hypotheses, True, seed)
            look.parts["fit"] = replace(fit, basis=f"{fit.basis} {verdict.joint_intervals(tries)}")
        if drivers.beyond_favourites:
            look._add("rank", partial(look._ranking, seed))
        look._add("evaluate", partial(look._evaluation, unit, seed))
        if network.visits.origin is not None:
            look._add("exits", partial(look._exits, unit, tries))
        return look

    def _add(self, verb: str, run: Callable[[], Result]) -> None:
        try:
            self.parts[verb] = run()
        except TrailwiseError as error:
            self.notes.append(Note("part_left_out", verb=verb, reason=str(error)))

    def _ranking(self, seed: int) -> Result:
        """Of the moves alone, as its curves would credit reloads to every likeness."""
        ranking = rank(self.network.without_loops(), self.drivers.beyond_favourites, seed=seed)
        # Its hint to try history would credit stable favourites, which the fit has ruled on.
        notes = tuple(note for note in ranking.notes if getattr(note, "code", "") != "try_history")
        return replace(ranking, verdict=verdict.of_ranking(ranking, self.drivers), notes=notes)

    def _evaluation(self, unit: str | None, seed: int) -> Result:
        """The model has the idle hypotheses too, as the test steps helped to tell which those are."""
        model = self.drivers.beyond_favourites
        found = evaluate(
            self.network, {UNNAMED: model or CHANCE}, folds=_FOLDS, loops=False, unit=unit, seed=seed
        )
        if not model:  # the rivals are all that there is to show
            rivals = found.table[~found.table["model"].isin([UNNAMED, chain_name(UNNAMED)])]
            notes = tuple(note for note in found.notes if note in self.notes)
            found = replace(found, table=rivals.reset_index(drop=True), notes=notes, routine_notes=0)
        return replace(found, verdict=verdict.of_evaluation(found, self.drivers))

    def _exits(self, unit: str | None, tries: int) -> Result:
        found = exits.exits(self.network, unit=unit)
        return replace(found, verdict=exits.verdict(found.table, found.node_names, tries))
