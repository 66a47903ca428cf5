"""What the standings show, in sentences."""

import numpy as np

from trailwise.methods.phrases import listed, quoted, rests_on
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
            f"{quoted(str(name))} does not beat the pooled mixture of its parts: its groups do not show who "
            "follows which."
        )
    return "\n".join([*lines, *rests_on({ranked[0].hypothesis: ranked[0].coverage})])


def _headline(best: Standing, *rest: Standing) -> str:
    name = quoted(best.hypothesis)
    if best.gain < DECISIVE <= best.log_bayes_factor:  # it only fails less badly than uniform()
        return (
            f"{name} ranks first, but fits poorly: believing in it gains {best.gain:.1f} in log "
            "evidence over believing nothing (k = 0). See adherence for whether the steps follow it at all."
        )
    clear = [one for one in (best, *rest) if one.log_bayes_factor >= DECISIVE + 2 * one.se]
    if not clear:
        return "No hypothesis explains the steps clearly better than chance."
    if best is not clear[0]:
        return (
            f"{name} has the most evidence, but does not beat chance in its own groups: the split explains "
            f"the steps. Of the hypotheses that beat chance, {quoted(clear[0].hypothesis)} is "
            f"best{_doubt(clear[0])}."
        )
    evidence = f"Its lead in evidence (a log Bayes factor, where {DECISIVE:g} is strong) is"
    evidence += f" {_lead(best.log_bayes_factor)} over chance"
    if best.beyond_popularity < DECISIVE:
        sound = [quoted(one.hypothesis) for one in clear if one.beyond_popularity >= DECISIVE]
        other = (
            f"The best that holds beyond popularity is {sound[0]}."
            if sound
            else "None holds beyond popularity."
        )
        left = f"{evidence}, and {_lead(best.beyond_popularity)} once that is allowed for."
        return f"{name} ranks first{_doubt(best)}. {left} {other}"
    rivals = [one for one in rest if one.log_bayes_factor]  # the others are chance itself
    if not rivals:
        return f"{name} explains the steps better than chance. {evidence}."
    tied = [quoted(x.hypothesis) for x in rivals if behind(x, best) < DECISIVE + 2 * np.hypot(x.se, best.se)]
    if tied:
        return f"No clear winner: {name} beats chance, but is level with {listed(tied)}. {evidence}."
    lead = f"{_lead(behind(rivals[0], best))} over the next, {quoted(rivals[0].hypothesis)}"
    return f"{name} explains the steps best. {evidence} and {lead}."


def _lead(log_bayes_factor: float) -> str:
    return f"{log_bayes_factor:z,.{0 if abs(log_bayes_factor) >= 10 else 1}f}"


def _doubt(one: Standing) -> str:
    if one.beyond_popularity < DECISIVE:
        return ", but may owe its place to popularity: some nodes are simply busier than others"
    return ""
