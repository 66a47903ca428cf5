"""Worlds in which the verdict on ordered parts could tell a course that is not there, or miss one."""

import re
from functools import partial

import numpy as np

import trailwise as tw
from studies.calibrate.adjusted import TOPIC, popularity

YEARS = np.linspace(0, 1, 12)
ARCH = np.sin(np.pi * YEARS)
HOURS = np.arange(24)
USERS = 20
RISE, PEAK = "rises from (?!.*and then)", "rises from .*and then falls"
ANY, TURN = "(rises|falls) from", "and then"


def walkers(site, shares, appeals=None, sizes=1.0, loyalties=(0.0,)):
    """In each part, so many steps keep to the topic. With `loyalties`, each user adds their own to that.

    All parts together have four times the site's trails, shared out in proportion to `sizes`.
    """
    topic, parts = site.same("topic"), len(shares)
    own = np.clip(np.reshape(shares, (parts, 1)) + loyalties, 0, 1)
    chains = [
        site.share(share, topic * appeal, appeal)
        for row, appeal in zip(own, appeals or [1.0] * parts, strict=True)
        for share in row
    ]
    weights = np.broadcast_to(sizes, own.shape).ravel()
    log = site.log(chains, site.rng.choice(own.size, 4 * site.trails, p=weights / weights.sum()))
    log["year" if parts == len(YEARS) else "hour"], user = np.divmod(log.pop("kind"), own.shape[1])
    if own.shape[1] > 1:
        log["user"] = user
    network = site.attach(tw.read_events(log, trail="trail", node="page"))
    return network.split("year" if parts == len(YEARS) else "hour")


def steady(site, parts=YEARS):
    return walkers(site, np.full(len(parts), 0.3))


def drifting(site):
    """Popularity moves year by year from about even to one topic and the centre."""
    last = popularity(site, 10)
    return walkers(site, np.full(len(YEARS), 0.3), appeals=[last**year for year in YEARS])


def growing(site, spread=0.0):
    return walkers(site, site.rng.normal(0.3, spread, len(YEARS)), sizes=30 ** YEARS[:, None])


def same_users(site, drift=0.0, rise=0.0):
    """They are unequal in size and loyalty, and each may `drift` their own way."""
    loyalties = site.rng.uniform(-0.2, 0.2, USERS) + np.outer(
        YEARS - 0.5, site.rng.uniform(-1, 1, USERS) * drift
    )
    sizes = site.rng.lognormal(sigma=0.7, size=USERS)
    return walkers(site, 0.4 + rise * YEARS, sizes=sizes, loyalties=loyalties)


def at_random(site, parts=YEARS):
    return walkers(site, site.rng.normal(0.4, 0.1, len(parts)))


def says(site, world, words, verb):
    parts = world(site)
    result = (
        tw.fit(parts, TOPIC) if verb == "fit" else tw.compare(parts, TOPIC, runs=1, adjust=verb == "compare")
    )
    return bool(re.search(words, result.verdict))


def _world(truth, said, world, words=ANY, verb="compare"):
    return truth, said, partial(says, world=world, words=words, verb=verb), False


def _planted(shares):
    return partial(walkers, shares=shares)


FALSE = [
    _world("no change in 12 years", "a course", steady),
    _world("no change in 24 hours", "a course", partial(steady, parts=HOURS)),
    _world("popularity drifts", "a course", drifting),
    _world("the data grows 30-fold", "a course", growing),
    _world("the data grows 30-fold", "a course in `fit`", growing, verb="fit"),
    _world("the same 20 users throughout", "a course", same_users),
    _world("the same, and each drifts their own way", "a course", partial(same_users, drift=0.4)),
    _world("years differ at random", "a course", at_random),
    _world("years differ at random", "a course in `fit`", at_random, verb="fit"),
    _world("years differ at random", "a course, unadjusted", at_random, verb="unadjusted"),
    _world("the same, and the data grows", "a course", partial(growing, spread=0.1)),
    _world("hours differ at random", "a course", partial(at_random, parts=HOURS)),
    _world("a rise, and then a plateau", "a turn", _planted(0.2 + np.minimum(YEARS, 0.3)), TURN),
    _world(
        "a slight rise, and back", "a rise or fall alone", _planted(0.3 + 0.06 * ARCH), ANY + "(?!.*and then)"
    ),
]
TRUE = [
    _world("a rise from 0.3 to 0.45", "it rises", _planted(0.3 + 0.15 * YEARS), RISE),
    _world("the same", "it rises in `fit`", _planted(0.3 + 0.15 * YEARS), RISE, "fit"),
    _world("a rise of 0.15 among the same 20 users", "it rises", partial(same_users, rise=0.15), RISE),
    _world("a rise, and then a plateau", "it rises", _planted(0.2 + np.minimum(YEARS, 0.3)), RISE),
    _world("from 0.2 to 0.5 and back", "it rises and falls", _planted(0.2 + 0.3 * ARCH), PEAK),
    _world(
        "0.3 at noon and 0.5 at midnight",
        "it rises and falls",
        _planted(0.4 + 0.1 * np.cos(HOURS * np.pi / 12)),
        PEAK,
    ),
]
