"""A methods paragraph that follows the settings of a run, with the papers to cite."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from trailwise.core.errors import counted
from trailwise.methods.phrases import listed
from trailwise.methods.result import Result
from trailwise.output.cells import has_shares, numerals, of_pairs
from trailwise.stats.units import BLOCKS, NODE, PERIOD, STEP

Settings = Mapping[str, Any]
Cite = Callable[[str], str]  # brackets a citation, and adds its source to the list

_SOURCES = {
    "Singer et al., 2015": "Singer, P., Helic, D., Hotho, A., & Strohmaier, M. (2015). HypTrails: A Bayesian "
    "approach for comparing hypotheses about human trails on the Web. Proceedings of the 24th International "
    "Conference on World Wide Web. https://doi.org/10.1145/2736277.2741080",
    "Singer et al., 2014": "Singer, P., Helic, D., Taraghi, B., & Strohmaier, M. (2014). Detecting memory "
    "and structure in human navigation patterns using Markov chain models of varying order. PLoS ONE, 9(7), "
    "e102070. https://doi.org/10.1371/journal.pone.0102070",
    "Koopmann et al., 2024": "Koopmann, T., Becker, M., Lemmerich, F., & Hotho, A. (2024). CompTrails: "
    "Comparing hypotheses across behavioral networks. Data Mining and Knowledge Discovery.",
    "Becker et al., 2017": "Becker, M., Lemmerich, F., Singer, P., Strohmaier, M., & Hotho, A. (2017). "
    "MixedTrails: Bayesian hypothesis comparison on heterogeneous sequential data. Data Mining and Knowledge "
    "Discovery, 31(5), 1359-1390. https://doi.org/10.1007/s10618-017-0518-x",
    "Espín-Noboa et al., 2017": "Espín-Noboa, L., Lemmerich, F., Strohmaier, M., & Singer, P. (2017). JANUS: "
    "A hypothesis-driven Bayesian approach for understanding edge formation in attributed multigraphs. "
    "Applied Network Science, 2, 16. https://doi.org/10.1007/s41109-017-0036-1",
    "Lemmerich et al., 2016": "Lemmerich, F., Becker, M., Singer, P., Helic, D., Hotho, A., & Strohmaier, M. "
    "(2016). Mining subgroups with exceptional transition behavior. Proceedings of the 22nd ACM SIGKDD "
    "International Conference on Knowledge Discovery and Data Mining, 965-974. "
    "https://doi.org/10.1145/2939672.2939752",
    "Korn & Graubard, 1998": "Korn, E. L., & Graubard, B. I. (1998). Confidence intervals for proportions "
    "with small expected number of positive counts estimated from survey data. Survey Methodology, 24(2), "
    "193-201.",
    "McFadden, 1974": "McFadden, D. (1974). Conditional logit analysis of qualitative choice behavior. In P. "
    "Zarembka (Ed.), Frontiers in Econometrics (pp. 105-142). Academic Press.",
    "Simini et al., 2012": "Simini, F., González, M. C., Maritan, A., & Barabási, A.-L. (2012). A universal "
    "model for mobility and migration patterns. Nature, 484(7392), 96-100. "
    "https://doi.org/10.1038/nature10856",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false discovery "
    "rate: A practical and powerful approach to multiple testing. Journal of the Royal Statistical Society, "
    "Series B, 57(1), 289-300.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65-70.",
}
_TARGETS = {
    "none": "Every node counted as a possible target.",
    "links": "Only linked nodes counted as possible targets, and other steps were set aside.",
    "observed": "For the score, each hypothesis was restricted to the observed edges.",
}
_SCALES = {
    "local": {
        "row": "for each source node",
        "cell": "for each possible target of a source node",
        "matrix": "for each possible edge, pooled over the whole network",
    },
    "global": {"row": "in all", "cell": "for each possible edge", "matrix": "for each possible edge"},
}


def methods(result: Result) -> tuple[str, list[str]]:
    """A paragraph that follows the settings used, and the sources that it cites."""
    settings = {**result.settings, "adjust": result.settings.get("adjust") and has_shares(result)}
    sources = set()

    def cite(citation: str) -> str:
        sources.add(_SOURCES[citation])
        return f"({citation})"

    seed = f" with seed {settings['seed']}" if "seed" in settings else ""
    sentences = " ".join(_WRITERS[settings["method"]](settings, cite))
    return f"{sentences} We used trailwise {settings['version']}{seed}.", sorted(sources)


def _rank(settings: Settings, cite: Cite) -> Iterator[str]:
    yield f"We ranked {_hypotheses(settings)} with HypTrails {cite('Singer et al., 2015')}."
    model = "a first-order Markov chain"
    if settings["model"] == "global":
        janus = cite("Espín-Noboa et al., 2017")
        model = f"one distribution over all possible edges, the global model of JANUS {janus}"
    elif settings["order"] > 1:
        model = f"a Markov chain of order {settings['order']}"
    yield (
        f"Each hypothesis was expressed as a Dirichlet prior on {model}, and judged by its marginal "
        "likelihood (evidence)."
    )
    yield _TARGETS[settings["structure"]]
    if not settings["loops"]:
        yield "Self-steps were excluded."
    shared = "shared out in proportion to the hypothesis"
    if settings["chips"]:
        shared = "placed as whole chips by trial roulette"
    yield (
        f"The prior had k pseudo-counts {_SCALES[settings['model']][settings['scale']]}, {shared}, on top of "
        f"{settings['smoothing']:g} for every possible target."
    )
    if "mixed" in settings.get("recipes", ()):
        yield (
            "Hypotheses that differ by group of steps were scored with MixedTrails "
            f"{cite('Becker et al., 2017')}, against a uniform hypothesis in the same groups."
        )
    ks = [text.replace("inf", "infinity") for text in numerals(settings["k"], "k")]
    grid = f"k = {listed(ks)}" if len(ks) <= 5 else f"{len(ks)} values of k from {ks[0]} to {ks[-1]}"
    yield f"We computed the evidence at {grid}."
    if settings.get("summary") == "mixtures":
        yield (
            "The ranking is by the mean evidence under the priors c(sb + (1 - s)u), for the belief b and "
            "uniform choice u, over a grid of shares s from 0.02 to 1 and concentrations c from 1 to 1e9. We "
            "repeated it with b and u weighted by each node's popularity."
        )
        if settings["loops"]:
            yield from _self_steps(settings, " from the ranking")
    elif sum(k > 0 for k in settings["k"]) > 1:
        yield "The ranking is by its mean over the positive values of k."
    yield "Bayes factors are natural logarithms, against the uniform hypothesis."


def _compare(settings: Settings, cite: Cite) -> Iterator[str]:
    yield (
        f"We compared {counted(len(settings['networks']), 'network')} under {_hypotheses(settings)} "
        f"with CompTrails {cite('Koopmann et al., 2024')}."
    )
    if settings["abstract"]:
        yield f"For the score, steps and beliefs were summed over the categories of {settings['abstract']}."
    yield _TARGETS[settings["structure"]]
    drawn = "with replacement" if settings["replace"] else "without replacement"
    actions = []
    if settings["sample"]:
        snowball = f"by snowball sampling along the {settings['follow']}"
        how = snowball if settings["sampler"] == "snowball" else f"at random, {drawn}"
        actions.append(f"sampled {counted(settings['sample'], 'node')} from every network {how}")
    if settings["sync_edges"]:
        how = f"rank by rank of their source nodes, {drawn}"
        actions.append(f"drew equally many steps from every network, {how}")
    if actions:
        runs = f"each of {settings['runs']:,} runs" if settings["runs"] > 1 else "1 run"
        yield f"In {runs} we {', and '.join(actions)}."
    else:
        yield "The networks were scored whole, without sampling."
    if settings["metric"] == "js":
        over = "steps" if settings["weight_rows"] else "source nodes"
        yield (
            "The score is the Jensen-Shannon divergence in bits between a node's steps and the "
            f"hypothesis, averaged over {over}."
        )
    elif settings["metric"] == "hyptrails":
        singer = cite("Singer et al., 2015")
        yield f"The score is the HypTrails log evidence {singer} at k = {settings['k']:,.10g}."
    else:
        yield "The score is a function of our own."
    yield f"We also measured adherence, which trailwise defines as {_adherence_is(settings)}"
    if settings["loops"] is False:
        yield "Self-steps were excluded from both measures."
    else:
        yield from _self_steps(settings, " from adherence")
    yield _intervals(settings, cite)
    yield from _adjustment(settings, cite)
    yield (
        f"Differences in {'both' if settings.get('adjust') else 'adherence'} were tested for each pair of "
        "networks, adjusted within each hypothesis "
        f"{cite('Holm, 1979')}."
    )
    yield from _trend(settings)


def _trend(settings: Settings) -> Iterator[str]:
    if "ordered_by" in settings:
        yield (
            f"The course by {settings['ordered_by'] or 'network'} was tested by contrasts in a "
            "random-effects meta-regression on the networks' order, allowing for shared units, and adjusted "
            "for the shapes and turning points that could have been chosen."
        )


def _adherence(settings: Settings, cite: Cite) -> Iterator[str]:
    yield (
        f"We measured the adherence of the steps to {_hypotheses(settings)}, stated as beliefs in the "
        f"manner of HypTrails {cite('Singer et al., 2015')}."
    )
    yield f"As trailwise defines it, adherence is {_adherence_is(settings)}"
    yield _targets(settings)
    yield _intervals(settings, cite)
    yield from _adjustment(settings, cite)


def _adjustment(settings: Settings, cite: Cite) -> Iterator[str]:
    if settings["adjust"]:
        others = " and for the other hypotheses" if len(settings["hypotheses"]) > 1 else ""
        yield (
            "A finding had to be significant, with one sign, in two models that allow for the popularity of "
            f"each target{others}: as the coefficient in a conditional logit model "
            f"{cite('McFadden, 1974')}, and as the share in a mixture, one Newton step past its bounds."
        )


def _explain(settings: Settings, cite: Cite) -> Iterator[str]:
    yield (
        f"We modelled the steps as a mixture of {_hypotheses(settings)}, stated as beliefs in the manner of "
        f"HypTrails {cite('Singer et al., 2015')}, and a baseline of {_baseline(settings)}."
    )
    yield _targets(settings)
    yield "The shares, which are not negative and sum to 1, were fitted by maximum likelihood."
    if settings.get("popularity") and (names := of_pairs(settings)):
        yield (
            f"For the share of {_quoted(names)}, every part was multiplied by each target's "
            "popularity, a gamma random effect."
        )
    yield f"The 95% intervals come from a jackknife over {_units(settings)}."


def _fit(settings: Settings, cite: Cite) -> Iterator[str]:
    networks = len(settings["networks"])
    each = f" to each of {networks:,} networks" if networks > 1 else ""
    yield (
        f"We fitted a conditional logit model {cite('McFadden, 1974')} of each step's target{each} by "
        f"maximum likelihood, with {_hypotheses(settings)} in its linear predictor."
    )
    yield from _model(settings, cite)
    targets = settings.get("target_only", [])
    by_node = targets and settings["popularity"] and settings["unit"] != NODE
    nodes = f", and over nodes for {_quoted(targets)}" if by_node else ""
    yield f"The 95% intervals are Student's t with a cluster-robust variance over {_units(settings)}{nodes}."
    if pairs := of_pairs(settings):
        yield f"For {_quoted(pairs)}, the interval clustered by node was taken where it was the wider."
        if settings["popularity"]:
            yield "It was widened on one side by the estimated bias that comes from the fixed effects."
    if settings.get("history"):
        yield (
            "Terms of history were tested against refits to shuffles of each person's steps. Where they "
            "stood beside fixed effects, their bias was corrected by two halves of the persons."
        )
    if networks > 1:
        yield (
            "Differences between the estimates were tested for each pair of networks, allowing for shared "
            f"units, and adjusted within each hypothesis {cite('Holm, 1979')}."
        )
    yield from _trend(settings)


def _evaluate(settings: Settings, cite: Cite) -> Iterator[str]:
    folds = settings["folds"]
    schemes = {
        "units": f"by {folds}-fold cross-validation over {_units(settings)}, each kept whole",
        "time": f"on {folds} successive parts of the trails, each predicted from the steps before it",
        "steps": f"by {folds}-fold cross-validation over randomly assigned steps",
        "test": "on a separate test network",
    }
    models = counted(len(settings["models"]), "conditional logit model")
    yield f"We scored {models} {cite('McFadden, 1974')} of each step's target {schemes[settings['split']]}."
    yield from _model(settings, cite)
    yield (
        "The rivals were uniform choice, popularity alone, and first-order Markov chains with each of these "
        "and each model as a Dirichlet prior, whose strength was chosen by evidence. All were learned from "
        "the training steps alone, and scored on the same test steps by the mean of -log2 p. The 95% "
        f"intervals of the gaps to the best come from a paired jackknife over {_units(settings)}."
    )


def _model(settings: Settings, cite: Cite) -> Iterator[str]:
    if "radiation" in settings.get("recipes", ()):
        yield f"The weights of the radiation model {cite('Simini et al., 2012')} were among the terms."
    yield _targets(settings)
    if settings["popularity"]:
        effects = {"a fixed effect": of_pairs(settings), "a gamma random effect": settings.get("target_only")}
        used = [f"{effect} for {_quoted(names)}" for effect, names in effects.items() if names]
        yield f"Each target had its own popularity: {', and '.join(used)}."
    else:
        yield "Targets had no popularity beyond what the terms gave them."


def _select_order(settings: Settings, cite: Cite) -> Iterator[str]:
    drawn = "permutations (on large tables, a normal approximation to them)"
    if settings["permutations"]:
        drawn = counted(settings["permutations"], "permutation")
    yield (
        f"We compared Markov chains of order 1 to {settings['max_order']} on the same steps by their "
        f"Bayesian evidence, AIC and BIC {cite('Singer et al., 2014')}, taking a node's observed successors "
        "as its possible ones. Each order's gain in likelihood was tested with "
        f"{drawn} of the next nodes within the contexts of the "
        f"order below, adjusted over the orders {cite('Holm, 1979')}. We chose the order with the highest "
        "evidence among order 1 and those that passed this test at the 5% level, leaving out what it "
        "gained from the starts of trails."
    )
    if "unit" in settings:
        yield (
            f"An order did not count if its gain was clearly absent within {_units(settings)}, as judged by "
            "rearrangements of their steps that keep the counts of the order below."
        )


def _subgroups(settings: Settings, cite: Cite) -> Iterator[str]:
    against = _hypotheses(settings) if settings["hypotheses"] else "those of all steps"
    at_once = f", at most {settings['depth']} at a time" if settings["depth"] < len(settings["by"]) else ""
    units = f" between and within {_units(settings)}" if settings["unit"] else ""
    negated = ", negated so that the closest come first" if settings["follow"] else ""
    lemmerich = cite("Lemmerich et al., 2016")
    yield (
        f"We searched for exceptional transition behaviour, following SubTrails {lemmerich}, "
        f"among {counted(settings['subgroups'], 'subgroup')} of at least "
        f"{counted(settings['min_steps'], 'step')}, each described by {listed(settings['by'])}{at_once}. "
        f"A subgroup's quality is the distance of its transition probabilities from {against}, as a "
        f"z-score among random subsets with the same sources{negated}. The p-values compare it with the "
        f"best quality found in each of {counted(settings['permutations'], 'permutation')} of these "
        f"columns{units}, standardised for each set of columns, and so allow for the search."
    )
    if settings.get("ends"):
        yield "The same search was made on whether a visit ended its trail; the p-values allow for both."
    if "ends" in settings:
        yield "Each further subgroup had to stand out also among steps that were in the same earlier ones."


def _differences(settings: Settings, cite: Cite) -> Iterator[str]:
    ends = ", with the end of a trail as one more target" if settings["ends"] else ""
    between = "two" if len(settings["networks"]) == 2 else f"each two of {len(settings['networks'])}"
    halves = ", giving half of it to the exits" if settings["ends"] else ""
    yield (
        f"We compared each source node's shares of targets between {between} "
        f"networks{ends}. Each difference had to pass both a score test and a jackknife t test, with "
        f"a continuity correction and clustered by {_units(settings)}. We controlled the false discovery "
        f"rate {cite('Benjamini & Hochberg, 1995')}{halves}. The 95% intervals join two Wilson "
        "intervals whose effective sample sizes come from a jackknife over the same units."
    )
    if settings["permutations"]:
        yield (
            "The networks as wholes were tested by a chi-square statistic, against "
            f"{counted(settings['permutations'], 'permutation')} of these units."
        )


def _exits(settings: Settings, cite: Cite) -> Iterator[str]:
    yield (
        "We counted a trail's last visit as an exit, unless the trail was cut off. A node's exit rate is its "
        "exits over its visits with a known outcome. The 95% intervals are Wilson's, with an effective "
        f"sample size from a jackknife over {_units(settings)}."
    )


def _analyze(settings: Settings, cite: Cite) -> Iterator[str]:
    if not settings["hypotheses"]:
        yield "We described the steps, and tested no hypothesis."
        return
    yield (
        "The hypotheses were not stated in advance, but proposed from the data's columns, links and order, "
        f"and fitted together in a conditional logit model {cite('McFadden, 1974')} in which each node has "
        "its own popularity. Its p-values and intervals have Bonferroni's correction for "
        f"{counted(settings['tests'], 'test')}: the hypotheses, and any search for a high exit rate. Any "
        "effect of history also had to go beyond that in shuffles of the steps."
    )


_WRITERS = {
    "analyze": _analyze,
    "differences": _differences,
    "exits": _exits,
    "rank": _rank,
    "compare": _compare,
    "adherence": _adherence,
    "explain": _explain,
    "fit": _fit,
    "evaluate": _evaluate,
    "select_order": _select_order,
    "find_subgroups": _subgroups,
}


def _quoted(names: Collection[str]) -> str:
    return f"{len(names):,} hypotheses" if len(names) > 6 else listed([f"“{name}”" for name in names])


def _hypotheses(settings: Settings) -> str:
    names = settings["hypotheses"]
    if len(names) > 6:
        return _quoted(names)
    return f"the {'hypothesis' if len(names) == 1 else 'hypotheses'} {_quoted(names)}"


def _targets(settings: Settings) -> str:
    return " ".join([_TARGETS[settings["structure"]], *_self_steps(settings)])


def _self_steps(settings: Settings, measure: str = "") -> Iterator[str]:
    """`with_loops` has the hypotheses for which they counted, if that can differ between hypotheses."""
    counted_for = settings.get("with_loops")
    if settings["loops"] is False or counted_for == []:
        yield f"Self-steps were excluded{measure}."
    elif counted_for is None and settings["loops"] == "auto":
        yield f"Self-steps were excluded{measure}, except where they were the subject or joined categories."
    elif counted_for is not None and len(counted_for) < len(settings["hypotheses"]):
        yield f"Self-steps were excluded{measure}, except for {_quoted(counted_for)}."


def _baseline(settings: Settings) -> str:
    return "uniform choice" if settings["baseline"] == "uniform()" else f"choice by {settings['baseline']}"


def _adherence_is(settings: Settings) -> str:
    return (
        "the share of steps to the targets that a hypothesis favours, rescaled so that 0 is the "
        f"share expected under {_baseline(settings)} and 1 the share that the hypothesis predicts."
    )


def _units(settings: Settings) -> str:
    known = {None: "independent units", "trail": "trails", "source": "nodes", BLOCKS: "50 blocks of time"}
    known |= {STEP: "single steps", PERIOD: "periods of time"}
    return known.get(settings["unit"], f"the values of the column “{settings['unit']}”")


def _intervals(settings: Settings, cite: Cite) -> str:
    return (
        f"The 95% intervals of adherence rest on a jackknife over {_units(settings)} and the interval for "
        f"a proportion in clustered data {cite('Korn & Graubard, 1998')}."
    )
