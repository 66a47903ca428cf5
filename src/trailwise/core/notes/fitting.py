"""The wording of the notes of `fit` and `evaluate`, and of those on estimated scales."""

WORDING: dict[str, str] = {
    "steps_without_distance": "Set aside {steps:count step} between nodes that it gives no cost or route.",
    "constant_term": "No estimate: it is the same for all the possible targets of each step. Leave it out, "
    "or widen the targets with {option:structure='none'} or {option:loops=True}.",
    "collinear_terms": "No estimates for {hypotheses:examples 10}: on these steps one is a combination of "
    "the others, so they cannot be told apart. Leave one out.",
    "separation": "The steps go as far one way as they can, so the estimate is infinite and has only "
    "its {side} bound. More steps, or a softer hypothesis, would give a finite one.",
    "joint_separation": "No estimates: together these leave nothing to chance in some steps, so their "
    "estimates are infinite. Leave one out, or use more steps.",
    "not_converged": "No estimates: the fit does not converge. Leave out hypotheses that nearly repeat each "
    "other or that few steps bear on, or try {option:popularity=False}.",
    "incidental_bias": "Each node's popularity rests on few sources, which moves the estimate by about "
    "{bias:+.2g}. The interval reaches further to the other side to allow for that.",
    "absorbed_term": "On these steps it is nearly a matter of the target alone, so it is estimated as such, "
    "with nodes as units too.",
    "popularity_of_whole": "On these steps it cannot be told from popularity, so it is set against the "
    "popularity in the whole network that they are a part of.",
    "too_few_nodes_for_popularity": "There are too few nodes to tell it from their popularity, so its "
    "estimate includes that.",
    "alternatives_sampled": "All pairs of nodes are too many, so the targets are sampled. The intervals "
    "allow for that; the gains, the log likelihood and the popularity are approximate.",
    "steps_sampled": "The steps and their pasts are too many, so a random {share:percent} of the steps is "
    "scored, each with its whole history. The intervals allow for that.",
    "too_few_persons": "Fewer than {least} persons carry the steps, too few to tell a lasting past from the "
    "nodes' popularity. So it is estimated without popularity, and the shuffles allow for that.",
    "history_uncorrected": "Half of the persons are too few for an estimate, so it is not corrected for "
    "popularity being learned from the same steps, and may be too low.",
    "few_shuffles": "Only {share:percent} of the steps can change places, so shuffles can hardly tell it "
    "from stable favourites.",
    "try_history": "No hypothesis looks at a step's past, yet {recipe} saves about {bits:.2f} bits a step "
    "over a Markov chain. Try it; fit tells returning from stable favourites.",
    "half_life_estimated": "{given} is estimated from the steps, as {estimated}.",
    "half_life_unclear": "The steps do not fix its half-life, which is just the likeliest on a grid.",
    "no_score_by_step": "It varies by step, so it has no score. The verdict does not need one.",
    "no_effect_size": "Its term is ln(1 + belief / chance), whose coefficient has no plainer effect.",
    "no_scale": "It has no scale, since the steps do not fall with it.",
    "nodes_not_fitted": "The fit did not know {nodes:count node}, which get an average popularity.",
    "scale_estimated": "{given} is estimated from the steps, beside popularity, as {estimated}.",
    "scale_not_estimated": "The steps do not fall with {given}, so it has no scale. It is taken as the wide "
    "{estimated}.",
    "new_test_nodes": "It has {nodes:count node} more, taken as targets that no training step chose.",
    "test_steps_ruled_out": "The bits leave out {steps:count step} that some model gives no chance at all.",
    "hit_rate_sampled": "The hit rates are of {steps:count step}, from a sample of the sources.",
    "too_few_test_units": "No intervals: the test steps have too few units of {unit!r}. Name a finer one "
    "with {option:unit=}.",
}
