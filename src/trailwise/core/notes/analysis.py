"""The wording of notes about hypotheses, and those of `rank`, `compare`, `adherence` and `explain`."""

WORDING: dict[str, str] = {
    "about": "{subjects:list}: {note}",
    "varies": "{subject}: {note} The table has the figures for each.",
    # Steps that are not scored
    "self_steps_set_aside": "Loops are off: set aside {steps:count self-step} ({share:percent}).",
    "unlinked_steps_set_aside": "Set aside {steps:count step} ({share:percent}) that follow no link.",
    "to_incomplete": "to a node without {attributes:examples 5}",
    "from_or_to_incomplete": "from or to a node without {attributes:examples 5}",
    "incomplete_steps": "{subject} leaves out {share:percent} of the steps: those {which}.",
    "incomplete_targets": "{subject} takes no node without {attributes:examples 5} for a possible target.",
    "fill_in_blanks": "If a blank stands for 0 or 'no', fill that in.",
    # Hypotheses
    "values_missing": "The value of {attributes:examples 10} is missing for {nodes:count node}, which "
    "{share:percent} of the steps touch; a missing value gives weight 0.",
    "median_of_several": "There are several values of {attributes:examples 10} for {nodes:count node}; their "
    "median serves.",
    "centre": "The centre is at {lat:.5f}, {lon:.5f}, with a scale of {km:.3g} km.",
    "goal_missing": "{column!r} names no node on {share:.1%} of the steps.",
    "weights_lack": "The weights name {named:,} of the {size:,} {what}; not {absent:examples}.",
    "weights_extra": "The weights name {labels:count label} not among the {what}.",
    "costs_lack": "It has a cost for {share:percent} of the {what}, and rules out the rest. If those are "
    "just the ones that were taken, the decay comes out far too weak: give a cost for all.",
    "linked_is_uniform": "Within the links it equals uniform(). To test it, use {option:structure='none'}.",
    "zero_weight_rows": "It is silent on {share:percent} of the steps: it gives none of their targets any "
    "weight.",
    "no_weight_from_node": "The hypothesis gives no weight from this node, so it counts as uniform.",
    "reference": "It is made from the steps being scored, so it is a reference, outside any verdict.",
    # rank
    "self_loop_ranked": "{share:.0%} of the steps are self-steps, which flatter same and near, so "
    "self_loop() is ranked too. {option:without_loops()} drops them.",
    "chance_within_groups": "Splitting alone earns evidence, so mixed hypotheses have Bayes factors against "
    "{rival}.",
    "rules_out_steps": "It rules out some steps, so its likelihood is 0.",
    # adherence
    "no_adherence": "Adherence cannot be estimated. {reason}",
    "failed": "{error}",
    "equals_baseline": "It equals the baseline on every step, so there is nothing to adhere to.",
    "complete_cases_equal_baseline": "It equals the baseline on every step, so there is nothing to adhere "
    "to. Steps {which} are left out. {fix}",
    "too_thin": "The nodes are only those seen, with under {steps} steps each, so chance is not known. "
    "{remedy}",
    "unseen_bias": "The nodes are only those seen, and the ones missed may move it by {bias:.2f}. {remedy}",
    "name_the_nodes": "Attach links, list the nodes that could really be chosen with "
    "{option:with_nodes(complete=True)}, or use the baseline toward(visits), which needs neither.",
    "missing_corrected": "Corrected by {shift:+.2f}, since steps that follow it are left out less often than "
    "others. That takes values to be missing at random; the interval holds with and without it.",
    "baseline_rules_out": "The baseline rules out {steps:count step}, so it is no full account of chance.",
    "undefined_against_visits": "Adherence against visits is undefined: on top of them it favours no target.",
    "no_interval_by_node": "No interval: {reason} (the unit is the node). If a step column tells independent "
    "steps apart, such as a person or a day, name it with {option:unit=}.",
    "no_interval_by_unit": "No interval: {reason} (the unit is the {unit!r}). {option:unit='source'} gives "
    "one that holds for these very units, and not for others like them.",
    "too_few_units": "it takes {least} units, not {units}",
    "one_unit_dominates": "one unit outweighs all the others",
    "misfit_needs_whole_counts": "No misfit: it needs whole counts.",
    "misfit_needs_repeats": "No misfit: it needs {steps} steps that repeat an edge.",
    "misfit_ruled_out": "No misfit: the baseline rules out some steps.",
    "misfit_withheld": "No misfit: it would be off for the same reason.",
    # The adjusted verdict
    "not_adjusted": "No share or estimate. {reason}",
    "no_coefficient": "The steps cannot tell it from popularity or from the other hypotheses; fit says why.",
    "share_unidentified": "The steps cannot tell its share from those of the other hypotheses.",
    "sampled_from_cluster": "To allow for popularity, a seeded sample of {share:percent} of the steps is "
    "taken from the cluster. The intervals allow for that.",
    "sources_sampled": "To allow for popularity, the steps from a fixed sample of {share:percent} of the "
    "nodes are used. The intervals allow for that.",
    # explain
    "no_share_for_reference": "No share: it would take nearly all.",
    "no_share_for_baseline": "No share: it equals the baseline on every step.",
    "no_shares": "No shares. {reason}",
    "no_hypothesis_left": "No hypothesis is left to set against the baseline.",
    "ruled_out_steps_set_aside": "Set aside {steps:count step} that the baseline rules out.",
    "confounded": "The steps cannot tell apart {hypotheses}.",
    # compare
    "score_disagrees": "CompTrails' score is better {first} than {second} ({scores}), which the verdict does "
    "not find. The score also moves with density ({density} edges a node) and volume ({volume} steps a "
    "node).",
    "endings_not_compared": "This is about where steps go. The networks may still differ in where trails "
    "end, which differences tests.",
    "rows_not_scored": "Not scored, as it is silent there: {rows:count row}.",
    "fractional_counts_unsynchronised": "Fractional counts are no steps to draw from, so the score is that "
    "of {option:sync_edges=False}.",
    "all_nodes_taken": "Samples of {nodes:,} nodes rarely hold a step of each network, so all nodes are "
    "taken.",
    "score_is_abstracted": "The score is of the network of {attribute!r}; adherence is of the nodes' own "
    "steps.",
    "self_steps_in_score": "Self-steps are {share} of the steps. The score counts them and adherence does "
    "not; {option:loops=False} drops them from both.",
    "empty_runs": "Left out {runs:count run} with no row to score.",
    "all_runs_empty": "Left out {runs:count run} with no row to score. Sample more nodes, or all with "
    "{option:sample=None}.",
    "no_cohens_d_whole": "Cohen's d is left out for {networks:examples 5}: every run takes the whole "
    "network.",
    "no_cohens_d_constant": "Cohen's d is left out where the runs do not vary.",
    "residuals_lost": "The edges that are explained worst could not be stored with this result. {reason}",
}
