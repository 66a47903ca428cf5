"""A slow, dense twin of the recipes, written from their definitions, and random cases to try them on."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from math import asin, cos, exp, log, radians, sin, sqrt
from statistics import median

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln

import trailwise as tw

WORDS = ["red", "green", "blue", "cat", "dog", "bird", "sea"]


def normalised(weights, possible):
    """The belief, and which rows are silent."""
    weights = weights * possible
    silent = weights.sum(1) < 1e-300
    weights = np.where(silent[:, None], possible, weights)
    return weights / np.where(weights.any(1), weights.sum(1), 1)[:, None], silent


def log_evidence(counts, alpha):
    """Cells with a pseudo-count of 0 are impossible."""
    total = 0.0
    for t, a in zip(counts, alpha, strict=True):
        t, a = t[a > 0], a[a > 0]
        if t.sum():
            total += gammaln(a.sum()) - gammaln(a.sum() + t.sum()) + (gammaln(a + t) - gammaln(a)).sum()
    return total


def km_between(a, b):
    (lat1, lon1), (lat2, lon2) = map(radians, a), map(radians, b)
    h = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0088 * asin(sqrt(h))


def decay(x, kernel):
    return {
        "gaussian": exp(-x * x / 2),
        "exponential": exp(-x),
        "inverse": 1 / (1 + abs(x)),
        "within": x <= 1,
    }[kernel]


def cosine(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return max(0.0, a @ b / sqrt((a @ a) * (b @ b))) if a.any() and b.any() else 0.0


@dataclass
class Case:
    """A random network, with all that the twin knows about it as plain Python."""

    network: tw.Network
    counts: np.ndarray
    links: np.ndarray
    values: dict
    rng: np.random.Generator

    @classmethod
    def random(cls, seed, n=None):
        rng = np.random.default_rng(seed)
        n = n or int(rng.integers(6, 14))

        def some(make):
            return [None if i > 2 and rng.random() < 0.15 else make(i) for i in range(n)]

        values = {
            "kind": some(lambda i: "abc"[i % 3]),
            "tags": some(lambda i: sorted(set(rng.choice(list("abcd"), rng.integers(1, 4)).tolist()))),
            "size": some(lambda i: float(rng.integers(0, 6))),
            "mass": some(lambda i: float(10 ** rng.uniform(-9, 9))),
            "lat": some(lambda i: 50 + rng.random() / 10),
            "lon": some(lambda i: 8 + rng.random() / 10),
            "text": some(lambda i: " ".join(rng.choice(WORDS, rng.integers(1, 5))) if i else "red cat"),
            "vector": some(lambda i: rng.normal(size=3).tolist()),
        }
        counts, links = rng.poisson(3, (n, n)) * (rng.random((n, n)) < 0.6), rng.random((n, n)) < 0.6
        network = tw.read_matrix(counts).with_links(sparse.csr_array(links * 1.0))
        return cls(network.with_nodes(pd.DataFrame({"id": range(n), **values})), counts, links, values, rng)

    def possible(self, structure, loops):
        n = len(self.counts)
        return (self.links if structure == "links" else np.ones((n, n), bool)) & (
            loops | ~np.eye(n, dtype=bool)
        )

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def pairs(self, values, weight):
        """`weight(source's value, target's value)`, and 0 where either is missing."""
        return np.array(
            [[0 if a is None or b is None else weight(a, b) for b in values] for a in values], float
        )

    def targets(self, values, weight):
        return np.tile([0.0 if value is None else float(weight(value)) for value in values], (len(values), 1))

    def sets(self, name):
        return [None if value is None else set(value) for value in self.values[name]]

    def numbers(self, name, possible):
        graph = nx.from_numpy_array(self.links * 1, create_using=nx.DiGraph)
        plain = graph.to_undirected()
        plain.remove_edges_from(list(nx.selfloop_edges(plain)))
        derived = {
            "degree": lambda: self.links.sum(0) + self.links.sum(1),
            "in_degree": lambda: self.links.sum(0),
            "out_degree": lambda: self.links.sum(1),
            "pagerank": lambda: list(nx.pagerank(graph, tol=1e-15, max_iter=1000).values()),
            "core": lambda: [nx.core_number(plain)[i] for i in graph],
            "visits": lambda: (self.counts * possible).sum(0),
        }
        return self.values[name] if name in self.values else list(derived[name]())

    def tf_idf(self, text):
        texts = [t.split() for t in self.values["text"] if t]
        having, own = Counter(w for t in texts for w in set(t)), Counter(text.split())
        return [own[w] * (log((1 + len(texts)) / (1 + having[w])) + 1) * (w in having) for w in WORDS]

    def recipe(self, possible, depth):
        """A random hypothesis and its dense weights."""
        form = self.pick("leaf", "product", "power", "mixture") if depth else "leaf"
        if form == "leaf":
            return self.leaf(possible)
        (a, x), (b, y) = self.recipe(possible, depth - 1), self.recipe(possible, depth - 1)
        if form == "product":
            return a * b, x * y
        if form == "power":
            p = self.pick(0.5, 2)
            return a**p, x**p
        (x, quiet_x), (y, quiet_y) = normalised(x, possible), normalised(y, possible)
        return 1.4 * a + 0.6 * b, (0.7 * x + 0.3 * y) * ~(quiet_x & quiet_y)[:, None]

    def leaf(self, possible):
        n, rng, values = len(self.counts), self.rng, self.values
        group, plain = self.pick("kind", "tags"), self.pick("size", "mass", "degree", "core")
        number = self.pick(plain, "in_degree", "out_degree", "pagerank", "visits")
        kernel, content = (
            self.pick("gaussian", "exponential", "inverse", "within"),
            self.pick("text", "vector"),
        )
        places = [None if None in p else p for p in zip(values["lat"], values["lon"], strict=True)]
        vectors = values["vector"] if content == "vector" else [t and self.tf_idf(t) for t in values["text"]]
        given = rng.random((n, n)) * (rng.random((n, n)) < 0.4)
        table = {a: {b: int(rng.integers(0, 4)) + (a == b) for b in "abcd"} for a in "abcd"}

        def central():
            centre = [median(p[axis] for p in places if p) for axis in (0, 1)]
            return tw.central("lat", "lon", 3), self.targets(
                places, lambda p: decay(km_between(p, centre) / 3, "gaussian")
            )

        def top():
            weights = self.pairs(vectors, cosine) * ~np.eye(n, dtype=bool)
            return tw.similar(content, top=2), weights * (weights >= np.sort(weights)[:, [-2]] * (1 - 1e-12))

        def scent():
            need = "red sea" if content == "text" else (1.0, -0.5, 0.25)
            wanted = self.tf_idf(need) if content == "text" else need
            return tw.scent(content, need), self.targets(vectors, lambda v: cosine(v, wanted))

        def edges():
            i, j = np.nonzero(given)
            return tw.from_edges(pd.DataFrame({"source": i, "target": j, "weight": given[i, j]})), given

        def decaying(recipe, distances):
            """The recipe with a random kernel, over distances that are NaN where there is none."""
            if rng.random() < 0.5:
                weights = np.vectorize(decay, [float])(np.nan_to_num(distances) / 2.5, kernel)
                return recipe(2.5, kernel=kernel), weights * ~np.isnan(distances)
            least = distances[distances > 0].min(initial=1e9)
            return recipe(kernel="power", exponent=1.5), np.nan_to_num(
                np.maximum(distances, least / 2) ** -1.5
            )

        def between_values(values, distance):
            return np.where(self.pairs(values, lambda a, b: 1), self.pairs(values, distance), np.nan)

        def cost():
            """Some pairs have no row, some have two, and some cost nothing."""
            ends, costs = rng.integers(n, size=(2, n * n)), rng.integers(0, 6, n * n) * 1.5
            distances = np.where(np.eye(n), 0, np.nan)
            for i, j in ends.T:
                distances[i, j] = costs[(ends[0] == i) & (ends[1] == j)].mean()
            rows = pd.DataFrame({"from": ends[0], "to": ends[1], "minutes": costs})
            return decaying(partial(tw.cost, rows), distances)

        def hops():
            lengths = dict(nx.shortest_path_length(nx.DiGraph(self.links * 1)))
            return decaying(tw.hops, self.pairs(range(n), lambda i, j: lengths[i].get(j, np.nan)))

        def radiation():
            km = between_values(places, km_between)
            mass = [size if size and place else 0 for size, place in zip(values["size"], places, strict=True)]

            def flow(i, j):
                s = sum(mass[k] for k in range(n) if k not in (i, j) and km[i, k] < km[i, j])
                return mass[j] / ((mass[i] + s) * (mass[i] + mass[j] + s)) if mass[i] and i != j else 0

            return tw.radiation("size", "lat", "lon"), self.pairs(range(n), flow)

        numbers = self.numbers(plain, possible)
        return self.pick(
            lambda: (tw.uniform(), np.ones((n, n))),
            lambda: (tw.self_loop(), np.eye(n)),
            lambda: (tw.linked(), self.links * 1.0),
            lambda: (tw.observed(), self.counts * possible * 1.0),
            lambda: (tw.same(group), self.pairs(self.sets(group), lambda a, b: len(a & b))),
            lambda: (tw.different(group), self.pairs(self.sets(group), lambda a, b: not a & b)),
            lambda: (tw.toward(group, "a"), self.targets(self.sets(group), lambda a: "a" in a)),
            lambda: (tw.toward(number), self.targets(self.numbers(number, possible), float)),
            lambda: (
                tw.away_from(number),
                self.targets(self.numbers(number, possible), lambda a: 1 / (1 + a)),
            ),
            lambda: (tw.higher(plain), self.pairs(numbers, lambda a, b: b > a)),
            lambda: (tw.lower(plain), self.pairs(numbers, lambda a, b: b < a)),
            lambda: (
                tw.close("size", 2),
                self.pairs(values["size"], lambda a, b: decay((a - b) / 2, "gaussian")),
            ),
            lambda: (
                tw.near("lat", "lon", 4, kernel),
                self.pairs(places, lambda a, b: decay(km_between(a, b) / 4, kernel)),
            ),
            lambda: (tw.similar(content), self.pairs(vectors, cosine)),
            lambda: (
                tw.between(group, table),
                self.pairs(self.sets(group), lambda a, b: sum(table[x][y] for x in a for y in b)),
            ),
            lambda: (tw.from_matrix(given), given),
            lambda: (
                tw.from_function(lambda s, t: (s["label"] + 2 * t["label"]) % 3),
                self.pairs(range(n), lambda a, b: (a + 2 * b) % 3),
            ),
            central,
            top,
            scent,
            edges,
            lambda: (tw.from_edges(tw.read_matrix(given)), given),
            lambda: (
                tw.toward(group, ["a", "c"]),
                self.targets(self.sets(group), lambda a: bool(a & {"a", "c"})),
            ),
            lambda: decaying(partial(tw.near, "lat", "lon"), between_values(places, km_between)),
            lambda: decaying(
                partial(tw.close, "size"), between_values(values["size"], lambda a, b: abs(a - b))
            ),
            cost,
            hops,
            radiation,
        )()
