"""How well does each model predict steps that it has not seen?"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any

from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.notes import Note
from trailwise.core.runtime import working
from trailwise.hypotheses.contexts import STEP
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Structure
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods import inputs
from trailwise.methods.basis import basis, size_of
from trailwise.methods.blocks import OneBlock
from trailwise.methods.evaluate.folds import Folds
from trailwise.methods.evaluate.result import Evaluation
from trailwise.methods.evaluate.scoring import Scorer, Scores, chain_name
from trailwise.methods.evaluate.verdict import UNNAMED, table_of, verdict
from trailwise.methods.fit.network_fit import selected_steps
from trailwise.methods.specification import Loops, Selection, Specification
from trailwise.network.network import Network, check_network
from trailwise.stats.units import NODE, resolve_unit

MAX_FOLDS = 100
MAX_MODELS = 100
_HOW = {
    "units": "in {folds} folds that keep each {unit} whole",
    "time": "in {folds} periods, each predicted from those before it",
    "steps": "in {folds} random folds of the steps; intervals treat the source nodes as independent",
    "test": "from the test network",
}


def evaluate(
    network: Network,
    models: Mapping[Any, inputs.Hypotheses] | inputs.Hypotheses,
    *,
    test: Network | None = None,
    folds: int = 5,
    popularity: bool = True,
    structure: Structure = "auto",
    loops: Loops = "auto",
    unit: str | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Fit each model to some steps, and score it on the others.

    Beside the models stand chance, popularity alone, a Markov chain, and a chain with each model as its
    prior. All are scored on the same steps: those that every model can judge.

    Parameters
    ----------
    network : Network
        The steps.
    models : dict, or hypotheses
        For each name, the hypotheses of one `fit`. Hypotheses that are not in a dict are one model.
    test : Network, optional
        The steps to score, with the models fitted to all of `network`.
    folds : int
        Without `test`: the number of folds. They keep units whole, or run forward in time in a long trail or
        timed edges, or else deal out the steps. A test step always knows its own past.
    popularity : bool
        Whether the models give each node its own popularity.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    loops : bool or "auto"
        Whether self-steps count, as in `fit`.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, as in `adherence`.
    seed : int or None
        For the folds. None draws one, and records it.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Evaluation
        Each model's bits a step, with its gap to the best.

    Examples
    --------
    >>> walks = tw.simulate.walk(tw.simulate.barabasi_albert(200, 5), "same(type) + uniform()")
    >>> table = tw.evaluate(walks, {"type": "same(type)", "hubs": "toward(degree)"}).table.set_index("model")
    >>> bool(table.loc["type", "bits"] < table.loc["hubs", "bits"])
    True
    """
    network, named, seed = check_network(network), _named_models(models), inputs.resolve_seed(seed)
    folds = check_whole("folds", folds, 2, MAX_FOLDS)
    every = [hypothesis for own in named.values() for hypothesis in own.values()]
    specification = Specification.of(
        OneBlock(network), structure, CHANCE, loops, unit if test is None else None
    )
    links, selection = specification.structure == "links", specification.selection(*every)
    with working(threads, progress):
        if test is None:
            split = Folds.of(network, specification.unit, folds, seed, STEP in selection.contexts)
            unit = NODE if split.scheme == "steps" else specification.unit
        else:
            split = Folds.given(network, check_network(test, "The test network"))
            unit = resolve_unit(test, unit)
        scorer = Scorer(named, links, selection, bool(popularity), unit, seed)
        notes = [*network.notes, *specification.unit_notes, *selected_steps(network, links, selection)[1]]
        if test is not None:
            notes += [note.about("The test network") for note in _test_notes(network, test, links, selection)]
        scores: Scores = reduce(add, (scorer(*fold) for fold in split.pairs))

    table = table_of(scores)
    notes += scores.notes
    if scores.unscored:
        notes.append(Note("test_steps_ruled_out", steps=scores.unscored))
    if scores.hit_steps < 0.999 * scores.bits.totals[-1]:
        notes.append(Note("hit_rate_sampled", steps=scores.hit_steps))
    if table["behind_low"].isna().any():
        notes.append(Note("too_few_test_units", unit=unit))
    texts = {name: {own: repr(h) for own, h in hypotheses.items()} for name, hypotheses in named.items()}
    options = {"models": texts, "split": split.scheme, "folds": folds if test is None else None}
    options |= {
        "popularity": bool(popularity),
        "structure": specification.structure,
        "loops": selection.loops,
    }
    sizes, tested = [size_of(network)], counted(round(scores.bits.totals[-1], 2), "step")
    tested = f"{tested} were held out, {_HOW[split.scheme].format(folds=folds, unit=unit)}"
    return Evaluation(
        verdict=verdict(table, scores, list(named)),
        basis=basis(sizes, allowed=tested),
        sizes=sizes,
        table=table,
        settings=inputs.settings_of(
            "evaluate",
            {n: h for own in named.values() for n, h in own.items()},
            **options,
            unit=unit,
            seed=seed,
        ),
        notes=tuple(dict.fromkeys(notes)),
        files=inputs.files_of([network, test or network], every),
    )


def _test_notes(network: Network, test: Network, links: bool, selection: Selection) -> list[Note]:
    training, scored = next(Folds.given(network, test).pairs)
    notes = [*test.notes, *selected_steps(scored, links, selection)[1]]
    if training.size > network.size:
        notes.append(Note("new_test_nodes", nodes=training.size - network.size))
    return notes


def _named_models(models: Any) -> dict[str, dict[str, Hypothesis]]:
    given = models if isinstance(models, Mapping) else {UNNAMED: models}
    check_whole("The number of models", len(given), 1, MAX_MODELS)
    named = {}
    for name, hypotheses in given.items():
        with inputs.about(f"Model {name!r}"):
            named[str(name)] = inputs.named_hypotheses(hypotheses)
    rivals = {"chance", "popularity", *map(chain_name, ["chance", "popularity", *named])}
    if taken := rivals.intersection(named):
        raise TrailwiseError(f"{taken.pop()!r} is the name of a built-in rival. Give your model another.")
    return named
