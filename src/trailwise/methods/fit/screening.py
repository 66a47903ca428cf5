"""Which terms can have an estimate, and beside which popularity. The information at 0 tells."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from trailwise.core.arrays import Index, Mask
from trailwise.core.notes import Note
from trailwise.methods.fit.likelihood import Quadratic
from trailwise.methods.fit.problem import Problem

_CONSTANT = 1e-12  # shares of a term's information below which it is gone
_COLLINEAR = 1e-7
_ABSORBED = 1e-8
_ABSORBED_BELIEF = 1e-3  # dividing by its row's sum leaves a trace of the source in any belief


def _no_terms() -> Index:
    return np.zeros(0, np.int64)


@dataclass(eq=False)
class Screening:
    problem: Problem
    reachable: int  # the nodes that some step could have taken
    first: Index = field(default_factory=_no_terms)  # the terms to fit beside a free popularity, or none
    second: Index = field(default_factory=_no_terms)  # beside a gamma popularity
    absorbed: Index = field(default_factory=_no_terms)  # terms of pairs that a free popularity would absorb
    hidden: set[int] = field(default_factory=set)  # terms that are in the model, but stand for others too
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(cls, problem: Problem, popularity: bool) -> Screening:
        model, count = problem.likelihood, len(problem.terms)
        plain = Quadratic.at(model.at(np.zeros(count)), np.arange(count))
        found = cls(problem, int(np.count_nonzero(plain.point.expected)))
        varies: Mask = plain.information.diagonal() > _CONSTANT * problem.steps * model.ranges**2
        varies &= model.ranges > 0
        found.notes += [Note("constant_term").about(name) for name in problem.names(np.flatnonzero(~varies))]
        terms = np.flatnonzero(varies)
        if not popularity:
            found.first = found._independent(plain, terms)
            return found

        of_pairs = terms[terms < model.pairs]
        start = replace(model, popularity="free").at(plain.point.theta, like=plain.point)
        free = Quadratic.at(start.rebalanced(), of_pairs)
        least = [_ABSORBED_BELIEF if problem.terms[k].effect == "none" else _ABSORBED for k in of_pairs]
        gone = np.maximum(least * free.whole_information, _CONSTANT * plain.whole_information[of_pairs])
        found.absorbed = of_pairs[free.information.diagonal() < gone]
        found.first = found._independent(free, np.setdiff1d(of_pairs, found.absorbed))
        found.second = found._independent(plain, np.append(found.absorbed, terms[terms >= model.pairs]))
        return found

    def _independent(self, quadratic: Quadratic, terms: Index) -> Index:
        """The terms, less each that is a combination of earlier ones. Those get a note, and no estimate."""
        places = np.searchsorted(quadratic.terms, terms)
        information = quadratic.information[np.ix_(places, places)]
        correlation = information / np.sqrt(np.outer(information.diagonal(), information.diagonal()))
        kept: list[int] = []
        for place in range(len(terms)):
            weights = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[kept, place])
            if 1 - weights @ correlation[kept, place] > _COLLINEAR:
                kept.append(place)
                continue
            alike = terms[[*np.array(kept)[np.abs(weights) > 1e-3], place]]
            self.hidden.update(alike.tolist())
            self.notes.append(Note("collinear_terms", hypotheses=self.problem.names(alike)))
        return terms[kept]
