"""What each method asks, and what the columns of its tables mean."""

QUESTIONS = {
    "analyze": "What drives the steps?",
    "rank": "Which hypothesis explains the network best?",
    "compare": "Which network follows each hypothesis most?",
    "adherence": "How far do the steps follow each hypothesis?",
    "explain": "What share does each hypothesis explain?",
    "fit": "How strong is each hypothesis, other things equal?",
    "evaluate": "How well does each model predict new steps?",
    "select_order": "How much memory do the trails have?",
    "find_subgroups": "Which groups of steps are unusual?",
    "differences": "Which transitions and exits differ between the networks?",
    "exits": "Where do trails end?",
}

_TERMS = {
    "log_evidence": "is the log probability of the steps under the model; higher is better.",
    "log_bayes_factor": "is the lead in log evidence over chance; 3 is strong.",
    "behind": "is the distance in log evidence from the best.",
    "rank": "is the place by log evidence.",
    "k": "is the strength of belief, in pseudo-counts.",
    "se": "is the standard error of a log evidence that was sampled.",
    "best_k": "is the strength of belief with the highest evidence.",
    "best_share": "is the share of the steps following the hypothesis that has the highest evidence.",
    "best_concentration": "is high if all nodes keep to that mixture, and low if each has its own ways.",
    "beyond_popularity": "is the log Bayes factor once some nodes are allowed to be busier than others.",
    "score": "is the CompTrails score. It also depends on a network's density and volume.",
    "score_sd": "is the score's spread over runs, and no standard error.",
    "adherence": (
        "is 0 at chance, 1 if the steps follow the hypothesis exactly, and negative if they avoid it."
    ),
    "observed": "is the share of steps to a target that the hypothesis favours.",
    "chance": "is that share if targets were chosen at random.",
    "baseline": "is that share under the baseline, which here stands for chance.",
    "predicted": "is that share under the hypothesis.",
    "misfit": "is 0 if each node's steps match the hypothesis, and 1 if they are as far off as chance.",
    "coverage": "is the share of steps whose attributes are known and on which the hypothesis has a view.",
    "adherence_visits": "is the adherence once the targets' popularity is discounted.",
    "share": "is the part of the steps that the best mixture gives to the hypothesis.",
    "q": "is the false discovery rate: of the rows with a q this small, about that share is chance.",
    "steps": "are those that were observed.",
    "expected": "is the number of steps that the model gives the edge.",
    "excess": "is the steps less those expected.",
    "z": "is the gap between the two in standard deviations, allowing for units that repeat an edge.",
    "share_difference": "is the share in network a less that in network b, other things equal.",
    "estimate_difference": "is the coefficient in network a less that in network b.",
    "adherence_difference": "is the adherence in network a less that in network b.",
    "cohens_d": "is the difference in the CompTrails score, in units of its spread over runs.",
}
_ADJUSTED = {
    "share": "is the part of the steps that follow the hypothesis, beside popularity and the other "
    "hypotheses. It may pass 0 and 1.",
    "estimate": "is its coefficient beside those, if they multiply rather than take turns.",
    "p": "is small if the share and the estimate are both clear of 0, on the same side.",
}
_BY_METHOD = {
    "analyze": {
        "finding": "is the effect, other things equal. The 95% intervals in brackets hold all at once.",
        "p": "allows for the number of hypotheses tried; below 0.05 the hypothesis holds.",
        "gain": "is the bits a step that the model loses without the hypothesis.",
    },
    "adherence": _ADJUSTED,
    "compare": _ADJUSTED,
    "fit": {
        "effect": "is the estimate in the data's own terms, which the unit names.",
        "estimate": "is the coefficient: 0 is no effect, and above 0 the steps follow the hypothesis.",
        "p": "tests the estimate against 0.",
        "gain": "is the bits a step that the fit loses without the hypothesis.",
    },
    "evaluate": {
        "bits": "is the mean surprise of a held-out step, -log2 p; lower is better.",
        "behind": "is the gap in bits to the best model.",
        "hit_rate": "is the share of steps that take the model's likeliest target.",
        "cpc": "is the common part of commuters: the share of the steps that the expected flows match.",
    },
    "select_order": {
        "order": "is how many of the last nodes a step depends on.",
        "p": "tests an order against the one below, allowing for the number of orders.",
        "p_within": "tests whether the gain holds within units. If not, it may come from a mix of units.",
        "aic": "weighs the fit against the number of parameters; lower is better.",
        "bic": "does so with a heavier penalty.",
        "held_out_bits": "is the surprise of a step to a chain learned from other units; lower is better.",
        "log_likelihood": "is the fit to the steps, which never falls with the order.",
        "contexts": "are the runs of last nodes that occur.",
        "parameters": "are the probabilities that the chain is free to set.",
    },
    "find_subgroups": {
        "quality": "is the distance as a z-score among random groups with the same sources.",
        "p": "is how often a search of shuffled data finds so high a quality.",
        "distance": "is the share of a group's steps that would have to go elsewhere to match.",
        "chance": "is the mean distance of those random groups.",
        "outcome": "is what a group is compared on: the target of a step, or whether a visit is an exit.",
        "difference": "is the clearest way in which a group differs from the rest.",
    },
    "differences": {
        "difference": "is share a minus share b.",
        "share_a": "is the share of the source's visits in network a that go on to the target, or end there.",
        "share_b": "is the same in network b.",
    },
    "exits": {
        "visits": "are those of which it is known whether the trail went on.",
        "exits": "are the visits that were a trail's last, or its only one.",
        "rate": "is the exits over the visits.",
    },
}
_BY_TABLE = {
    "pairs": {"p": "tests whether the two networks differ, allowing for the number of pairs."},
    "history": {
        "shuffled": "is the mean coefficient with the steps shuffled, which stable favourites alone give.",
        "p": "tests whether the estimate goes beyond that.",
        "half_life": "is the age at which a past step counts half.",
    },
    "sizes": {
        "defined by": "has the conditions that a step had to meet.",
        "steps": "are those that were read, before any that the notes set aside.",
        "nodes": "are all of the network's, visited or not.",
        "units": "are what the intervals treat as independent.",
    },
}


def meanings(method: str, table: str) -> dict[str, str]:
    """By column, the rest of a sentence that starts with its heading."""
    return _TERMS | _BY_METHOD.get(method, {}) | _BY_TABLE.get(table, {})
