"""What the standings show, in sentences."""

import numpy as np

from trailwise.methods.phrases import rests_on
from trailwise.methods.rank.standings import DECISIVE, Standing, behind


def verdict(found: list[Standing]) -> str:
    if found[0].reference:
        return "There is no verdict: every hypothesis is a reference, made from the steps themselves."
    ranked = [one for one in found if not one.reference]
    evidence = {one.hypothesis: one.log_evidence for one in ranked}
    idle = [one.pools for one in ranked if one.pools and evidence[one.pools] < one.log_evidence + DECISIVE]
    ranked = [one for one in ranked if one.hypothesis not in idle]
    lines = [_headline(*ranked)]
    for name in idle:
        lines.append(
            f"{name} does not beat the pooled mixture of its parts: its groups do not show who follows which."
        )
    return "\n".join([*lines, *rests_on({ranked[0].hypothesis: ranked[0].coverage})])


def _headline(best: Standing, *rest: Standing) -> str:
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
            f"the steps. Of the hypotheses that beat chance, {clear[0].hypothesis} is best{_doubt(clear[0])}."
        )
    if best.beyond_popularity < DECISIVE:
        sound = [one.hypothesis for one in clear if one.beyond_popularity >= DECISIVE]
        other = (
            f"The best that holds beyond popularity is {sound[0]}."
            if sound
            else "None holds beyond popularity."
        )
        return f"{name} ranks first, with {factor}{_doubt(best)}. {other}"
    if not rest:
        return f"{name} explains the steps better than chance, with {factor}."
    if tied := [x.hypothesis for x in rest if behind(x, best) < DECISIVE + 2 * np.hypot(x.se, best.se)]:
        return f"No clear winner: {name} beats chance, with {factor}, but is level with {', '.join(tied)}."
    lead = f"{behind(rest[0], best):,.1f} over {rest[0].hypothesis}"
    return f"{name} explains the steps best, with {factor} over chance and {lead}."


def _doubt(one: Standing) -> str:
    if not one.beyond_popularity < DECISIVE:
        return ""
    return (
        ", but may owe its place to popularity: allowing for some nodes simply being busy, its log "
        f"Bayes factor is {one.beyond_popularity:z,.1f}"
    )
