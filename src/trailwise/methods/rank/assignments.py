"""The evidence of one row, summed over the assignments of its steps to groups.

`g` holds the steps' memberships, edge after edge, and `counts` the steps of each edge. An assignment matters
only through how many steps of each edge each group gets, so the exact sum is a product of polynomials.
"""

from math import exp, inf, lgamma, log

import numpy as np

from trailwise.core.arrays import Floats, Offsets
from trailwise.core.runtime import kernel

_PARTICLES = 32
_STRIDE = 16  # steps between checks of the particles' weights


@kernel
def exact(g: Floats, counts: Offsets, priors: Floats, totals: Floats) -> Floats:
    """Polynomials hold logarithms. A term's index has, in base n + 1, the steps of all groups but one."""
    steps, groups = g.shape
    top = (steps + 1) ** (groups - 2) if groups > 1 else 0  # the index of one step in the highest group
    sums, seen = np.zeros((len(totals), steps * top + 1), np.float64), 0
    step, prior = np.empty(top + 1, np.float64), np.empty(groups, np.float64)
    for edge in range(len(counts)):
        probabilities = np.zeros(1, np.float64)
        for start in range(seen, seen + counts[edge], 64):  # long factors need far fewer exponentials
            factor = np.zeros(1, np.float64)
            for t in range(start, min(start + 64, seen + counts[edge])):
                step[:] = -inf
                for c in range(groups):
                    step[(steps + 1) ** c if c < groups - 1 else 0] = log(g[t, c]) if g[t, c] else -inf
                factor = _times(factor, step)
            probabilities = _times(probabilities, factor)
        for q in range(len(totals)):
            terms = _rising(priors[q, edge], counts[edge], steps, len(probabilities))
            for i in range(len(terms)):
                terms[i] += probabilities[i]
            terms = _times(sums[q, : seen * top + 1], terms)
            for i in range(len(terms)):
                sums[q, i] = terms[i]
        seen += counts[edge]
    logs = np.empty(len(totals), np.float64)
    for q in range(len(totals)):
        prior[:] = totals[q]
        terms, peak, total = _rising(prior, steps, steps, sums.shape[1]), -inf, 0.0
        for i in range(len(terms)):
            terms[i] = sums[q, i] - terms[i]
            peak = max(peak, terms[i])
        for term in terms:
            total += exp(term - peak)
        logs[q] = peak + log(total)
    return logs


@kernel
def _rising(priors: Floats, count: int, steps: int, size: int) -> Floats:
    """For each way to share `count` steps among the groups, the log of the groups' rising factorials."""
    table, logs = np.zeros((len(priors), count + 1), np.float64), np.zeros(size, np.float64)
    for c in range(len(priors)):
        for m in range(count):
            table[c, m + 1] = table[c, m] + log(priors[c] + m)
    for index in range(size):
        rest, left = index, count
        for c in range(len(priors)):
            share = min(rest % (steps + 1), left) if c < len(priors) - 1 else left
            logs[index] += table[c, share]
            rest, left = rest // (steps + 1), left - share
    return logs


@kernel
def _times(a: Floats, b: Floats) -> Floats:
    product = np.empty(len(a) + len(b) - 1, np.float64)
    for n in range(len(product)):
        low, high, peak, total = max(0, n + 1 - len(b)), min(n + 1, len(a)), -inf, 0.0
        for i in range(low, high):
            peak = max(peak, a[i] + b[n - i])
        for i in range(low, high):
            if a[i] + b[n - i] > peak - 40:  # smaller terms are lost to rounding
                total += exp(a[i] + b[n - i] - peak)
        product[n] = peak + log(total) if total else -inf
    return product


@kernel
def expected(g: Floats, edges: Offsets, priors: Floats, total: float) -> Floats:
    """Each step's probability of each group, given the others': a mean-field guide for `sampled`."""
    steps, groups = g.shape
    guess, cells, sums = g.copy(), priors.copy(), np.zeros(groups, np.float64)
    new = np.empty(groups, np.float64)
    for t in range(steps):
        for c in range(groups):
            cells[edges[t], c] += g[t, c]
            sums[c] += g[t, c]
    for _ in range(200):
        moved = 0.0
        for t in range(steps):
            e, whole = edges[t], 0.0
            for c in range(groups):
                others = max(cells[e, c] - guess[t, c], priors[e, c])
                new[c] = g[t, c] * others / (total + max(sums[c] - guess[t, c], 0.0))
                whole += new[c]
            for c in range(groups):
                change = new[c] / whole - guess[t, c]
                guess[t, c] = new[c] / whole
                cells[e, c] += change
                sums[c] += change
                moved += abs(change)
        if moved < 0.01:
            break
    return guess


@kernel
def sampled(
    g: Floats, guess: Floats, counts: Offsets, priors: Floats, total: float, rng: np.random.Generator
) -> float:
    """The log of an unbiased estimate, by sequential Monte Carlo that looks ahead.

    Particles draw and are resampled as if the steps to come fell about as guessed, and their weights undo
    that. Without it they settle on what suits the early steps. But where memberships are alike, the guess
    says little: the steps to come follow those drawn, and later edges can make up for a lopsided one. So the
    guess counts only by its `information`, and the pull to the row's expected totals is divided by `slack`.
    """
    groups, size = g.shape[1], _PARTICLES
    held, spare = (
        np.zeros((size, 2, groups), np.float64),
        np.empty((size, 2, groups), np.float64),
    )  # edge, row
    logs, ahead, odds = np.zeros(size, np.float64), np.empty(size, np.float64), np.ones(size, np.float64)
    pseudo, centre = np.empty(groups, np.float64), np.empty(groups, np.float64)
    factors, due = np.empty(groups, np.float64), np.zeros(groups, np.float64)  # due: the guesses so far
    guessed, information, noise, variances = _edge_guesses(guess, counts, priors)
    expected = total + guessed.sum(axis=0)
    row_variance = max((expected * (1 - expected / expected.sum())).sum(), 1e-9)
    t, later_variance = 0, variances.sum()
    for e in range(len(counts)):
        held[:, 0, :], coming = 0.0, guessed[e]
        later_variance = max(later_variance - variances[e], 0.0)
        centre[:] = (priors[e] + coming) / (priors[e].sum() + counts[e])
        for done in range(counts[e]):
            left = counts[e] - done - 1
            following, strength = (1 - information[e]) * left, float(done)
            for c in range(groups):
                due[c] += guess[t, c]
                coming[c] -= guess[t, c]
                pseudo[c] = max(coming[c] - following * centre[c], -priors[e, c] / 2)
                strength += priors[e, c] + pseudo[c]
            lever = 1 + following / (strength + 1)  # how many steps one draw decides
            slack = 1 + (later_variance + noise[e] * left * lever) / row_variance
            for p in range(size):
                whole = 0.0
                for c in range(groups):
                    cell = priors[e, c] + held[p, 0, c] + pseudo[c]
                    excess = held[p, 1, c] - due[c] + following * (cell / strength - centre[c])
                    factors[c] = cell / max(expected[c] + excess * lever / slack, expected[c] / 4)
                    whole += g[t, c] * factors[c]
                drawn, c = rng.random() * whole - g[t, 0] * factors[0], 0
                while drawn >= 0 and c < groups - 1:
                    c += 1
                    drawn -= g[t, c] * factors[c]
                odds[p] *= whole / factors[c] * (priors[e, c] + held[p, 0, c]) / (total + held[p, 1, c])
                held[p, 0, c] += 1
                held[p, 1, c] += 1
                if not 1e-150 < odds[p] < 1e150:
                    logs[p], odds[p] = logs[p] + log(odds[p]), 1.0
            t += 1
            if t % _STRIDE and t < len(g):
                continue
            for p in range(size):
                logs[p], ahead[p], odds[p] = logs[p] + log(odds[p]), 0.0, 1.0
                for c in range(groups if t < len(g) else 0):
                    cell, surplus = priors[e, c] + held[p, 0, c], held[p, 1, c] - due[c]
                    excess = surplus + following * ((cell + pseudo[c]) / (strength + 1) - centre[c])
                    ahead[p] += _rough_rising(cell, pseudo[c]) + _rough_rising(total, held[p, 1, c])
                    ahead[p] -= surplus * log(expected[c]) + excess**2 / (2 * slack * expected[c])
            mean, resampled = _resample(logs, ahead, held, spare, rng)
            if t == len(g):
                return mean
            if resampled:
                held, spare = spare, held
    return 0.0


@kernel
def _edge_guesses(guess: Floats, counts: Offsets, priors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For each edge: the steps guessed for each group; the information that memberships have on that split,
    as a share of what known groups would have; the variance of one step's group; and that of the split."""
    guessed = np.zeros(priors.shape, np.float64)
    information, noise, variances = np.ones(len(counts)), np.zeros(len(counts)), np.zeros(len(counts))
    t = 0
    for e, n in enumerate(counts):
        between = 0.0
        for c in range(guess.shape[1]):
            for step in range(t, t + n):
                guessed[e, c] += guess[step, c]
                noise[e] += guess[step, c] * (1 - guess[step, c]) / n
            between += guessed[e, c] / n * (1 - guessed[e, c] / n)
        if between > 1e-9:
            information[e] = max(1 - noise[e] / between, 0.0)
        strength = priors[e].sum() + information[e] * n
        variances[e] = noise[e] * n * (1 + (1 - information[e]) * (n - 1) / (strength + 1))  # beta-binomial
        t += n
    return guessed, information, noise, variances


@kernel
def _resample(
    logs: Floats, ahead: Floats, held: Floats, into: Floats, rng: np.random.Generator
) -> tuple[float, bool]:
    """The log mean weight, and whether too few particles were effective: then they are drawn `into` anew."""
    size, peak = len(logs), (logs + ahead).max()
    weights = np.exp(logs + ahead - peak)
    mass = weights.sum()
    mean = peak + log(mass / size)
    if mass * mass >= 0.7 * size * (weights * weights).sum():
        return mean, False
    parent, reached, start = 0, weights[0], rng.random()
    for p in range(size):  # systematically
        while reached < (p + start) * mass / size and parent < size - 1:
            parent += 1
            reached += weights[parent]
        logs[p] = mean - ahead[parent]
        for c in range(held.shape[2]):
            into[p, 0, c], into[p, 1, c] = held[parent, 0, c], held[parent, 1, c]
    return mean, True


@kernel
def _rough_rising(a: float, t: float) -> float:
    """It only guides the particles, so speed counts for more than the last digits."""
    return lgamma(a + t) - lgamma(a) if a < 1e8 else t * log(a + t / 2)
