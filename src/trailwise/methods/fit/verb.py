"""How strong is each hypothesis, other things equal?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.core.errors import check_whole
from trailwise.core.notes import across_networks
from trailwise.core.runtime import working
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Structure, resolve_structure
from trailwise.hypotheses.rivals import CHANCE
from trailwise.methods import inputs
from trailwise.methods.basis import allowed_for, basis, size_of
from trailwise.methods.blocks import blocks_of
from trailwise.methods.fit import diagnostics, verdict
from trailwise.methods.fit.history import about_history
from trailwise.methods.fit.network_fit import NetworkFit
from trailwise.methods.fit.result import Fit
from trailwise.methods.fit.uncertainty import differences
from trailwise.methods.specification import Loops, Specification
from trailwise.methods.trends.order import Order
from trailwise.network.network import Network

MAX_HYPOTHESES = 50
MAX_NETWORKS = 1000
ALL = "all"  # the name of a network that is given by itself


def fit(
    networks: inputs.AnyNetwork | inputs.Networks,
    hypotheses: inputs.Hypotheses,
    *,
    popularity: bool = True,
    structure: Structure = "auto",
    loops: Loops = "auto",
    unit: str | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Estimate how strong each hypothesis is, other things equal.

    The hypotheses multiply: p(j | i) is in proportion to a_j exp(sum of coefficient * term(i, j)), a
    conditional logit in which a_j is the node's own popularity. Nodes that lack an attribute are left out.

    Parameters
    ----------
    networks : Network, or dict or list of Network
        Several are each fitted by themselves, and then compared: as a trend, if their names are numbers
        or dates, as in `compare`.
    hypotheses : Hypothesis, str, list or dict
        One or several, or their text. A dict names them. A decay needs no scale.
    popularity : bool
        Give each node its own popularity, so that no hypothesis takes credit for some nodes being busy.
    structure : {"auto", "none", "links"}
        The possible targets: all nodes, or the links. "auto" takes links if there are any.
    loops : bool or "auto"
        Whether self-steps count. "auto" drops them, unless a hypothesis holds `self_loop()` or the network is
        an abstraction.
    unit : str, optional
        The step column or SQL expression whose values are independent of each other, as in `adherence`.
    seed : int or None
        For sampling the targets, where all pairs are too many. None draws one, and records it.
    threads : int, optional
        By default, all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, in a terminal or a notebook.

    Returns
    -------
    Fit
        The estimates with their 95% intervals; for one network, also the model and its residuals.

    Notes
    -----
    `toward(a)` has the term ln(1 + a) if some a is 0. A decay with `kernel="within"` is a yes or no. With
    `kernel="gaussian"` and no scale, the term is -distance² / 2 and the effect is the scale. A Gaussian with
    its scale, like `radiation`, has the term ln(1 + belief / chance). A decay whose estimate is not above 0
    has no scale. Under the power kernel a distance of 0 counts as half the least positive one.

    There is no estimate for a term that is the same for all possible targets, repeats other terms or is
    infinite together with them, or where the fit did not converge. A part that was chosen by its targets,
    such as `where("distance < 1")`, gets no verdict: the far nodes stay possible, so the choice itself would
    read as an effect. In `pairs`, `p` is Holm-adjusted within each hypothesis.

    References
    ----------
    McFadden (1974). Conditional logit analysis of qualitative choice behavior. Frontiers in Econometrics.

    Examples
    --------
    >>> people = tw.simulate.nodes({"id": range(100), "age": range(100)})
    >>> walks = tw.simulate.walk(people, "close(age, 8, kernel=exponential)", walks=5000)
    >>> tw.fit(walks, "close(age)").table["effect"].round().tolist()
    [8.0]
    """
    named, seed, popularity = inputs.named_hypotheses(hypotheses), inputs.resolve_seed(seed), bool(popularity)
    check_whole("The number of hypotheses", len(named), 1, MAX_HYPOTHESES)
    given = (
        inputs.named_networks(networks, least=1)
        if isinstance(networks, Mapping | list | tuple)
        else {ALL: networks}
    )
    check_whole("The number of networks", len(given), 1, MAX_NETWORKS)
    blocks = {
        name: blocks_of(network, [], _subject(name, given), collect=True) for name, network in given.items()
    }
    counted = {name: one.summary for name, one in blocks.items()}
    targets, specifications, fits = resolve_structure(structure, counted), {}, {}
    with working(threads, progress):
        for name in given:
            with inputs.about(_subject(name, given) if len(given) > 1 else None):
                specifications[name] = Specification.of(blocks[name], targets, CHANCE, loops, unit)
                fits[name] = NetworkFit.of(specifications[name], named, popularity, seed)
    return result_of(specifications, fits, named, popularity, seed)


def result_of(
    specifications: Mapping[Any, Specification],
    fits: Mapping[Any, NetworkFit],
    named: Mapping[str, Hypothesis],
    popularity: bool,
    seed: int,
) -> Fit:
    counted = {name: one.blocks.summary for name, one in specifications.items()}
    targets = next(iter(specifications.values())).structure
    units = [one.unit for one in fits.values()]
    pairs = {
        h: differences([one.coefficients.get(h) for one in fits.values()], units)
        for h in named
        if len(fits) > 1
    }
    first, with_loops = next(iter(fits.values())), {one.hypothesis.loops for one in fits.values()}
    options = {"networks": list(fits), "popularity": popularity, "structure": targets}
    options |= {"loops": with_loops.pop() if len(with_loops) == 1 else "auto"}
    options |= {"unit": units[0] if len(set(units)) == 1 else None, "seed": seed}
    if about_history(named):
        options["history"] = True
    if order := Order.of(counted):
        options["ordered_by"] = order.by
    sizes = [size_of(counted[name], name, [one.units]) for name, one in fits.items()]
    allowed = allowed_for(popularity, named)
    if any(one.few_persons for one in fits.values()):
        allowed += ", but the persons are too few for popularity beside history"
    result = Fit(
        verdict=verdict.of(fits, named, pairs, counted, order),
        basis=basis(sizes, units, allowed),
        sizes=sizes,
        table=pd.DataFrame([{"network": n, "hypothesis": h, **fits[n].rows[h]} for h in named for n in fits]),
        pairs=_pairs_table(pairs, list(fits)),
        terms=pd.DataFrame(
            [(h, first.terms[h].effect, first.terms[h].favoured, first.terms[h].unit) for h in named],
            columns=["hypothesis", "kind", "subject", "unit"],
        ),
        history=_history_table(fits),
        settings=inputs.settings_of("fit", named, **options),
        notes=tuple(across_networks({name: one.notes for name, one in fits.items()})),
        files=inputs.files_of(counted.values(), named.values()),
        deferred={"decay": cache(partial(_decay, specifications, fits, named))},
    )
    return result if pairs else _with_model(result, first, next(iter(specifications.values())), named)


def _subject(name: Any, networks: Mapping[Any, Any]) -> str:
    return f"Network {name!r}" if len(networks) > 1 else "The network"


def _with_model(
    result: Fit, fit: NetworkFit, specification: Specification, named: Mapping[str, Hypothesis]
) -> Fit:
    network, selection = specification.blocks.summary, specification.selection(*named.values())
    no_steps = network.counts.take(np.full(network.size, -1))
    residuals = cache(partial(diagnostics.residuals, specification, selection, fit.hypothesis))
    return replace(
        result,
        log_likelihood=fit.log_likelihood,
        model=fit.hypothesis,
        outline=Network.from_counts(
            network.labels,
            no_steps,
            attributes=network.attributes,
            links=network.links,
            directed=network.directed,
        ),
        deferred={**result.deferred, "residuals": residuals},
    )


def _pairs_table(pairs: Mapping[str, Mapping[str, Floats]], networks: list[Any]) -> pd.DataFrame:
    columns = ["difference", "low", "high", "p"]
    rows = [
        (hypothesis, *ends, *values)
        for hypothesis, own in pairs.items()
        for ends, *values in zip(combinations(networks, 2), *(own[column] for column in columns), strict=True)
    ]
    return pd.DataFrame(rows, columns=["hypothesis", "a", "b", *columns])


def _history_table(fits: Mapping[Any, NetworkFit]) -> pd.DataFrame:
    rows = []
    for network, fit in fits.items():
        for name, shuffles in fit.shuffles.items():
            row = {"network": network, "hypothesis": name}
            row |= {"shuffled": fit.rows[name]["estimate"] - shuffles.excess, "p": shuffles.p}
            if half_life := fit.half_lives.get(name):
                row |= {"half_life": half_life.recipe.length, "low": half_life.low, "high": half_life.high}
                row["unit"] = "s" if half_life.recipe.in_time else "steps"
            rows.append(row)
    return pd.DataFrame(rows)


def _decay(
    specifications: Mapping[Any, Specification],
    fits: Mapping[Any, NetworkFit],
    named: Mapping[str, Hypothesis],
) -> pd.DataFrame:
    tables = []
    for network, fit in fits.items():
        distances = {
            name: (estimate, term)
            for name, term in fit.terms.items()
            if term.distances and np.isfinite(estimate := fit.rows[name]["estimate"])
        }
        selection = specifications[network].selection(*named.values())
        own = diagnostics.decay(specifications[network], selection, fit.hypothesis, distances)
        tables += [table.assign(network=[network] * len(table)) for table in own]
    columns = ["network", "hypothesis", "unit", "distance", "steps", "observed", "fitted"]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
