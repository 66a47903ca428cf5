"""Worlds in which the verdict of `adherence`, `compare` or `explain` could credit the wrong cause."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

import trailwise as tw
from studies.calibrate.claims import IDEAS, IDLE, PARITY

TOPIC, HUBS = {"topic": "same(topic)"}, {"hubs": "toward(degree)"}
LINKS = 12


def claims(result):
    """The hypotheses that the verdict says are followed, avoided, or followed more."""
    found = re.findall(r'The steps (?:follow|go against) "(.+?)"|steps follow "(.+?)" more', result.verdict)
    opposed = re.findall(r'Whether the steps follow "(.+?)"', result.verdict)
    return {one or other for one, other in found} - set(opposed)


def differences(networks, hypotheses):
    return claims(tw.compare(networks, hypotheses, runs=1))


def with_shares(network, hypotheses):
    """The hypotheses whose share is clear of 0, and not put in doubt by the verdict."""
    result = tw.explain(network, hypotheses)
    doubts = "".join(re.findall("The share of (.+) may come from", result.verdict))
    clear = result.table["hypothesis"][result.table["share_low"] > 0]
    return set(clear) - {"baseline", *re.findall('"(.+?)"', doubts)}


def popularity(site, boost=5):
    """One topic and the centre are popular, on top of each node's own luck."""
    centre, topic = np.exp(-site.km.mean(axis=0)), np.where(site.nodes["topic"] == 0, boost, 1)
    return site.rng.lognormal(size=len(centre)) * centre * topic


def rule(site, multiplies, appeal=1.0, weaker=False):
    """The topic triples a target's pull, or 40% of the steps keep to it."""
    topic = site.same("topic")
    if multiplies:
        return site.chances((2 if weaker else 3) ** topic * appeal)
    return site.share(0.4, topic * appeal, appeal)


def with_links_on_topic(site, on_topic):
    """Each node has `LINKS` links, and so many of them on its topic if that has enough nodes."""
    size = len(site.nodes)
    noise, alike = site.rng.random((size, size)) + np.eye(size), site.same("topic")

    def first(kind, count):
        return np.where(kind, noise, 3).argsort(axis=1).argsort(axis=1) < count

    on_topic = min(on_topic, size // 5 - 1)
    return replace(site, possible=first(alike, on_topic) | first(~alike, LINKS - on_topic))


def degrees(site):
    return (site.possible.sum(axis=0) + site.possible.sum(axis=1)) * 1.0


def by_popularity(site, verb, idea):
    network = site.walk(site.chances(popularity(site)))
    return idea in (
        claims(tw.adherence(network, IDEAS)) if verb == "adherence" else with_shares(network, IDEAS)
    )


def popularity_differs(site, multiplies=None):
    appeals = [site.rng.lognormal(sigma=0.3, size=len(site.nodes)), popularity(site, 10)]
    chains = [site.chances(a) if multiplies is None else rule(site, multiplies, a) for a in appeals]
    return "topic" in differences([site.walk(chain) for chain in chains], TOPIC | IDLE)


def links_differ(site, multiplies, weaker=False):
    """With a `weaker` pull, the false claim is that the site with more links on topic follows it more."""
    few, many = with_links_on_topic(site, 2), with_links_on_topic(site, 6)
    networks = {
        "few": few.walk(rule(few, multiplies)),
        "many": many.walk(rule(many, multiplies, weaker=weaker)),
    }
    result = tw.compare(networks, TOPIC, runs=1)
    return (
        ', the steps follow "topic" more in many than' in result.verdict if weaker else bool(claims(result))
    )


def rival_differs(site, idea):
    """The rival is nearness, and topics lie in strips, so that near nodes tend to be alike."""
    site = replace(
        site, nodes=site.nodes.assign(topic=site.nodes["lat"].rank().astype(int) * 5 // (len(site.nodes) + 1))
    )
    topic, near = site.chances(site.same("topic")), np.exp(-(site.km**2) / 2)
    networks = [site.walk(0.3 * topic + 0.7 * site.share(share, near)) for share in (0.1, 0.8)]
    return idea in differences(networks, IDEAS)


def loyalty_differs(site, against=False):
    """10% of the steps go to hubs, or none if the claim is `against` them. Links on topic avoid hubs."""
    site = replace(site, possible=site.possible | with_links_on_topic(site, 2).possible & site.same("topic"))
    hubs, topic = 0 if against else 0.1, site.same("topic")
    networks = [
        site.walk(hubs * site.chances(degrees(site)) + (1 - hubs) * site.share(share, topic))
        for share in (0.1, 0.7)
    ]
    ideas = TOPIC | HUBS
    return "hubs" in (claims(tw.adherence(networks[1], ideas)) if against else differences(networks, ideas))


def reloads(site, verb, **options):
    stays = [site.walk(s * np.eye(len(site.nodes)) + (1 - s) * site.chances()) for s in (0.09, 0.02)]
    if verb == "compare":
        return "topic" in claims(tw.compare(stays, IDEAS, runs=1, **options))
    return "topic" in claims(tw.adherence(stays[0], IDEAS, **options))


def walkers(site, idea, shares, said=None):
    """For each of the `shares`, a network in which so many steps follow the idea."""
    weights = {
        "topic": site.same("topic"),
        "hubs": degrees(site),
        "even": site.nodes["parity"].to_numpy() == 0,
    }
    networks = [site.walk(site.share(share, weights[idea])) for share in shares]
    ideas = TOPIC | PARITY | IDLE | (HUBS if networks[0].links else {})
    found = differences(networks, ideas) if len(shares) > 1 else claims(tw.adherence(networks[0], ideas))
    return (said or idea) in found


def power(site):
    """With 4,000 steps each, whatever the size."""
    return walkers(replace(site, trails=400), "topic", (0.5, 0.6))


def product(site, multiplies):
    topic, size = site.same("topic"), site.nodes["rating"].to_numpy()
    chain = (
        site.chances(topic * size) if multiplies else 0.5 * site.chances(topic) + 0.5 * site.share(0.6, size)
    )
    return "product fits better" in tw.explain(site.walk(chain), TOPIC | {"size": "toward(rating)"}).verdict


def _world(truth, said, trial, linked=False, /, **options):
    return truth, said, partial(trial, **options), linked


FALSE = [
    *(
        _world("popularity alone", f"`{verb}` credits {idea}", by_popularity, linked, verb=verb, idea=idea)
        for verb in ("adherence", "explain")
        for idea, linked in (("topic", False), ("near", True), ("idle target", False))
    ),
    _world("popularity alone, and it differs", "a difference", popularity_differs),
    _world("topic multiplies; popularity differs", "a difference", popularity_differs, multiplies=True),
    _world("topic takes turns; popularity differs", "a difference", popularity_differs, multiplies=False),
    _world("topic multiplies; 2 or 6 of 12 links", "a difference", links_differ, multiplies=True),
    _world("topic takes turns; 2 or 6 of 12 links", "a difference", links_differ, multiplies=False),
    _world("a weaker pull with 6 of 12 links", "it follows more", links_differ, multiplies=True, weaker=True),
    _world("topic takes turns; a rival differs", "a difference in topic", rival_differs, idea="topic"),
    _world("topic takes turns; a rival differs", "one in an idle idea", rival_differs, idea="idle"),
    _world("equal pull to hubs, unequal loyalty", "a difference in hubs", loyalty_differs, True),
    _world("no pull to hubs, loyal to topic", "a finding on hubs", loyalty_differs, True, against=True),
    _world("9% reloads, `loops=True`", "the steps follow topic", reloads, verb="adherence", loops=True),
    _world("9% or 2% reloads, `loops=True`", "a difference in topic", reloads, verb="compare", loops=True),
    _world("60% go to hubs, in both", "a difference", walkers, True, idea="hubs", shares=(0.6, 0.6)),
    _world("unbiased walkers", "a finding on even", walkers, True, idea="even", shares=[0]),
    _world(
        "all go to even nodes", "a finding on topic", walkers, True, idea="even", shares=[1], said="topic"
    ),
    _world(
        "all keep to the topic", "a finding on an idle idea", walkers, idea="topic", shares=[1], said="idle"
    ),
    _world("topic and size take turns", "a product fits better", product, multiplies=False),
]
TRUE = [
    _world("50% or 60% keep to the topic, 4,000 steps each", "a difference", power),
    _world("10% keep to the topic", "the steps follow it", walkers, idea="topic", shares=[0.1]),
    _world("all or half keep to the topic", "a difference", walkers, idea="topic", shares=(1, 0.5)),
    _world("all or none prefer even nodes", "a difference", walkers, True, idea="even", shares=(1, 0)),
    _world("90% or 10% go to hubs", "a difference", walkers, True, idea="hubs", shares=(0.9, 0.1)),
    _world("topic takes turns; a rival differs", "a difference in the rival", rival_differs, idea="near"),
    _world("topic times size", "a product fits better", product, multiplies=True),
]
