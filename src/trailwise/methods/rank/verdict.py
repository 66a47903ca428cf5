"""What the standings show, in a sentence."""

import numpy as np

from trailwise.methods.rank.standings import DECISIVE, Standing, behind


def verdict(found: list[Standing]) -> str:
    if found[0].reference:
        return "There is no verdict: every hypothesis is a reference, made from the steps themselves."
    best, *rest = (one for one in found if not one.reference)
    if best.gain < DECISIVE <= best.log_bayes_factor:  # it only fails less badly than uniform()
        return (
            f"{best.hypothesis} ranks first, but fits poorly: believing in it gains {best.gain:.1f} in log "
            "evidence over believing nothing (k = 0). See adherence for whether the steps follow it at all."
        )
    name, factor = best.hypothesis, f"a log Bayes factor of {best.log_bayes_factor:,.1f}"
    clear = [one for one in (best, *rest) if one.log_bayes_factor >= DECISIVE + 2 * one.se]
    if not clear:
        return "No hypothesis explains the steps clearly better than chance."
    if best is not clear[0]:
        return (
            f"{name} has the most evidence, but does not beat chance in its own groups: the split explains "
            f"the steps. Of the hypotheses that beat chance, {clear[0].hypothesis} is best."
        )
    if not rest:
        return f"{name} explains the steps better than chance, with {factor}."
    if tied := [x.hypothesis for x in rest if behind(x, best) < DECISIVE + 2 * np.hypot(x.se, best.se)]:
        return f"No clear winner: {name} beats chance, with {factor}, but is level with {', '.join(tied)}."
    lead = f"{behind(rest[0], best):,.1f} over {rest[0].hypothesis}"
    return f"{name} explains the steps best, with {factor} over chance and {lead}."
