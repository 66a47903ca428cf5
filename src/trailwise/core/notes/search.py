"""The wording of the notes of `find_subgroups`, `select_order`, `simulate` and studies."""

WORDING: dict[str, str] = {
    "persons_unused": (
        "{column!r} has under {least} values, or is missing on some steps, so it is not the unit. "
        "If it names people, the result holds for them, and not for others like them."
    ),
    "final_steps_unscored": "A trail's final step goes to its 'last' by construction, so it has no goal.",
    "groups_by_target": "Its groups are defined by the step's own target, which they give away.",
    # analyze
    "skipped_constant": "Skipped, as it is the same for all nodes.",
    "skipped_identifier": "Skipped, as it is an id, or few nodes share a value or a word of it.",
    "skipped_duplicate": "Skipped, as it says much the same as {of!r}.",
    "skipped_step_count": "Skipped, as it counts the node's own steps, and so would confirm itself.",
    "skipped_incomplete": "Skipped, as too many nodes lack it: all hypotheses would lose their steps.",
    "skipped_too_many": "Not tried, as a first look stops at {most} hypotheses.",
    "skipped_no_estimate": "Left out, as these steps give it no estimate beside the other hypotheses.",
    "skipped_error": "Left out, as it cannot be fitted. {reason}",
    "part_left_out": "The part of {verb} is left out. {reason}",
    # rank's summary
    "summary_of_moves": (
        "{share:percent} of the steps are self-steps. The curves count them, and in the summary they count "
        "only for a hypothesis with self_loop()."
    ),
    "no_common_steps": (
        "No step has all of {attributes:examples 5}, so the summary is of all steps, and favours the "
        "hypotheses that lack fewer values."
    ),
    # find_subgroups
    "useless_column": "{column!r} does not set apart any {min_steps:count step} or more from the rest.",
    "commonest_values": "{column!r} has {values:,} values: the {kept} commonest are searched.",
    "last_is_target": "A trail's final step goes to its 'last' by definition, which favours those subgroups.",
    "columns_tell_exits": (
        "Exits are not searched by {columns:examples 8}, which would give away where a trail ends."
    ),
    "no_subgroup": (
        "No subgroup of {min_steps:count step} or more shares a source with other steps that differ."
    ),
    # select_order
    "first_order_untested": "Order 1 has no p: there is no order below it.",
    "orders_untested": "At order {orders:list}, p is 1: no permutation can change the likelihood.",
    "orders_approximated": (
        "At order {orders:list}, the steps are so many that p is from a normal approximation, with the mean "
        "and variance of a few permutations. Set {option:permutations=} to count permutations instead."
    ),
    "unusual_starts": (
        "Trails begin otherwise than they go on, which earns order {order} {evidence:,.1f} of its "
        "log evidence. That is no memory, so p, best and the verdict leave it out."
    ),
    "backtracking": (
        "After a move, {observed:.1%} of the steps go straight back, where order 1 expects {expected:.1%}. "
        "To weigh that habit against others, rank back()."
    ),
}
