"""Made-up clicks on a made-up city guide, with habits planted in them for the methods to find."""

from __future__ import annotations

from datetime import datetime, timedelta
from itertools import accumulate
from random import Random

_DISTRICTS = {
    "Harbour": (47.00, 9.00),
    "Castle": (47.02, 9.02),
    "Meadow": (47.04, 8.98),
    "Station": (46.99, 9.05),
}
_PLACES = {
    "art": ("gallery", ["portrait", "print", "sculpture", "photo", "glass"]),
    "food": ("market", ["fish", "cheese", "bread", "spice", "fruit"]),
    "history": ("ruins", ["tower", "abbey", "bridge", "mill", "gate"]),
    "music": ("club", ["jazz", "folk", "choir", "brass", "piano"]),
    "nature": ("garden", ["rose", "herb", "water", "rock", "fern"]),
    "sport": ("arena", ["tennis", "rowing", "hockey", "chess", "skating"]),
}
HABITS = {  # the shares of clicks that keep to the topic, go to a hub, step back, or go anywhere
    "desktop": (0.6, 0.1, 0.1, 0.2),
    "mobile": (0.1, 0.6, 0.1, 0.2),
}
_READERS = 1200


def demo_files() -> dict[str, str]:
    """The text of each file, by name; the same every time."""
    random = Random(0)
    topics, pages = _pages(random)
    links = _links(random, topics)
    tables = {
        "clicks.csv": ["user,page,time,device,age", *_clicks(random, topics, links)],
        "pages.csv": ["page,topic,title,district,lat,lon,year,rating", *pages],
        "links.tsv": ["source\ttarget", *(f"{a}\t{b}" for a in links for b in links[a])],
    }
    return {name: "\n".join(lines) + "\n" for name, lines in tables.items()}


def _pages(random: Random) -> tuple[dict[str, str], list[str]]:
    topics, rows = {}, []
    for topic, (noun, kinds) in _PLACES.items():
        for kind in kinds:
            for district, (lat, lon) in _DISTRICTS.items():
                page = f"{district.lower()}-{kind}"
                place = f"{random.gauss(lat, 0.006):.4f},{random.gauss(lon, 0.009):.4f}"
                facts = f"{random.randint(1850, 2020)},{random.uniform(2, 5):.1f}"
                topics[page] = topic
                rows.append(f"{page},{topic},{district} {kind} {noun},{district},{place},{facts}")
    return topics, rows


def _links(random: Random, topics: dict[str, str]) -> dict[str, list[str]]:
    """Mutual links: a few within the topic, and more to pages that are hubs."""
    pages = list(topics)
    popularity = list(accumulate(1 / place for place in random.sample(range(1, len(pages) + 1), len(pages))))
    linked: dict[str, set[str]] = {page: set() for page in pages}
    for page in pages:
        alike = [other for other in pages if topics[other] == topics[page] and other != page]
        for other in {*random.sample(alike, 2), *random.choices(pages, cum_weights=popularity, k=6)} - {page}:
            linked[page].add(other)
            linked[other].add(page)
    return {page: sorted(others) for page, others in linked.items()}


def _clicks(random: Random, topics: dict[str, str], links: dict[str, list[str]]) -> list[str]:
    on_topic = {page: [other for other in links[page] if topics[other] == topics[page]] for page in links}
    hub_weights = {page: list(accumulate(len(links[other]) for other in links[page])) for page in links}
    visits = []
    for reader in range(1, _READERS + 1):
        device, age = random.choice(list(HABITS)), random.randint(16, 80)
        time = datetime(2025, 5, 1) + timedelta(seconds=random.randrange(28 * 86_400))
        previous, page = None, random.choice(list(links))
        for _ in range(random.randint(4, 18)):
            visits.append((time, f"u{reader},{page},{time},{device},{age}"))
            time += timedelta(seconds=random.randint(5, 240), hours=20 * (random.random() < 0.02))
            ways = [
                random.choice(on_topic[page]),
                random.choices(links[page], cum_weights=hub_weights[page])[0],
                previous or random.choice(links[page]),
                random.choice(links[page]),
            ]
            previous, page = page, random.choices(ways, HABITS[device])[0]
    return [row for _, row in sorted(visits)]
