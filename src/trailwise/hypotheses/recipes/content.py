"""Recipes about what nodes say: texts, by TF-IDF, or vectors that the user brings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Csr, Floats, Index, as_codes, ratio
from trailwise.core.errors import TrailwiseError, check_whole, examples
from trailwise.core.runtime import vector_kernel
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.contexts import Context, Goal
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import ByRow, Recipe, from_sources
from trailwise.hypotheses.weights.algebra import Sum
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.forms import Factored, Grouped, Listed

MAX_KEPT = 10**8


class similar(Recipe):
    """The cosine similarity of texts (by TF-IDF) or vectors, with negative values as 0.

    Parameters
    ----------
    a : str or list of str
        Node attributes: texts are joined, and numbers form a vector.
    top : int, optional
        Keep only that many of the most similar other nodes, and those tied with the last.

    Notes
    -----
    A text's words are its runs of two or more letters or digits, in lower case, with `%C3%A9` decoded as in a
    URL. Each is weighted by its count times (ln((1 + texts) / (1 + texts with the word)) + 1).

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "text": ["red cat", "red cat", "old dog"]})
    >>> beliefs = tw.similar("text", top=1).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 1.0}
    """

    a: str | Sequence[str]
    top: int | None = None
    reads = ("a",)
    effect = "tenth"

    def check(self) -> None:
        self.settle(a=_names(self.a))
        if self.top is not None:
            check_whole("top", self.top, 1)

    def favoured(self) -> str:
        return f"a node that is 0.1 more similar in {' and '.join(self.attributes)}"

    def weigh(self, to: Binding) -> Weights | ByRow:
        cosines, top = _content(to, self.a).cosines(), self.top
        if top is None:
            return cosines
        return ByRow(lambda scored: from_sources(self._most_similar(cosines, top, scored), scored))

    def _most_similar(self, cosines: Weights, top: int, scored: Observations) -> Weights:
        """Only for the sources of the scored rows, since each needs a pass over all nodes."""
        size, nodes = scored.choices.size, as_codes(np.unique(scored.choices.sources[scored.rows]))
        pieces, kept = [], 0
        for rows, cells in cosines.blocks(nodes, nodes, size):
            cuts = cells.nth_largest(np.minimum(cells.lengths, min(top, size)))
            best = cells.select(cells.values >= np.repeat(cuts * (1 - 1e-12), cells.lengths))
            pieces.append((rows[best.rows], best.columns, best.values))
            if (kept := kept + best.size) > MAX_KEPT:
                raise TrailwiseError(f"{self!r} keeps over {MAX_KEPT:,} pairs, with ties. Leave out top=.")
        sources, targets, values = map(np.concatenate, zip(*pieces, strict=True))
        return Listed(Csr.from_pairs(sources, targets, values, (size, size)))


class scent(Recipe):
    """The similarity of the target's content to a stated need, or to a goal's content.

    Parameters
    ----------
    a : str or list of str
        Node attributes: texts are joined, and numbers form a vector.
    need : str or list of float, optional
        What is sought, as words or as a vector.
    goal : str, optional
        Instead of `need`, the step column that names the node sought, such as "last".

    Notes
    -----
    "last" is where the trail ended, so that goal is silent on a trail's final step. Use it where the end was
    set beforehand, as in a game; otherwise name a column that holds the real goal.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "text": ["red cat", "red cat", "old dog"]})
    >>> beliefs = tw.scent("text", need="dog").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    a: str | Sequence[str]
    need: str | Sequence[float] | None = None
    goal: str | None = None
    reads = ("a",)
    effect = "tenth"

    @property
    def target_only(self) -> bool:  # type: ignore[override]
        return self.goal is None

    def check(self) -> None:
        need: Any = tuple(self.need) if isinstance(self.need, list | np.ndarray) else self.need
        if (need is None) == (self.goal is None):
            raise TrailwiseError("scent takes either need='some words' or goal=column, such as goal=last.")
        vector = isinstance(need, tuple) and all(isinstance(x, Real) and abs(float(x)) < np.inf for x in need)
        sought = self.goal if need is None else need
        if not (sought if vector else isinstance(sought, str)):
            raise TrailwiseError(f"scent takes words, a vector or a column, not {shown(sought)}.")
        self.settle(a=_names(self.a), need=need)

    def context(self) -> Context | None:
        return None if self.goal is None else Goal(self.goal)

    def favoured(self) -> str:
        return "a node whose scent is stronger by 0.1"

    def weigh(self, to: Binding) -> Weights | ByRow:
        content = _content(to, self.a)
        if self.need is not None:
            return Grouped.toward(content.similarity_to(self.need))
        cosines = content.cosines()

        def score(scored: Observations) -> Weights:
            goals = scored.context[Goal(str(self.goal))]
            return Sum(((cosines.lift(np.maximum(goals, 0)), np.where(goals < 0, np.inf, 1.0)),))

        return ByRow(score)


def _names(a: Any) -> str | tuple[str, ...]:
    if not isinstance(a, str) and not (
        isinstance(a, list | tuple) and a and all(isinstance(n, str) for n in a)
    ):
        raise TrailwiseError(
            f"Name an attribute or a list of them, not {shown(a)}. with_nodes attaches vectors."
        )
    return a if isinstance(a, str) else tuple(a)


def _content(to: Binding, a: str | Sequence[str]) -> _Texts | _Vectors:
    names = [a] if isinstance(a, str) else a
    attributes = [to.attribute(name) for name in names]
    texts = [x for x in attributes if not x.is_vector and not _is_number(x.levels.type)]
    if len(texts) == len(attributes):
        return _Texts.of([(x.members, x.levels) for x in texts])
    if texts:
        raise TrailwiseError(f"{examples(names, 9)} mix text and numbers. Multiply one hypothesis for each.")
    columns = []
    for name, x in zip(names, attributes, strict=True):
        if x.is_vector:  # a node listed twice has the mean direction
            levels = x.levels.flatten().to_numpy(zero_copy_only=False).reshape(len(x.levels), -1)
            columns.append(x.members.to_scipy() @ levels)
        else:
            columns.append(to.numbers(name)[:, None])
    vectors = columns[0] if len(columns) == 1 else np.hstack(columns)
    if vectors.shape[1] < 2:
        raise TrailwiseError(f"{names[0]!r} is one number a node, not a text or a vector. Use close or same.")
    if np.isinf(vectors).any():
        raise TrailwiseError(f"The vectors in {examples(names)} hold an infinite value. Remove it.")
    vectors[np.isnan(vectors).any(axis=1)] = 0
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return _Vectors(np.divide(vectors, lengths, out=vectors, where=lengths > 0))


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def words_in(texts: pa.Array) -> tuple[Index, pa.Array]:
    """Every run of two or more letters or digits, in lower case, with the text that it is in."""
    texts = texts.cast(pa.large_string())
    if pc.any(pc.match_substring_regex(texts, "%[0-9A-F]{2}")).as_py():  # page titles, as in URLs
        texts = pa.array([unquote(text) for text in texts.to_pylist()], pa.large_string())
    split = pc.split_pattern_regex(pc.utf8_lower(texts), r"[^\pL\pM\pN]+")
    long = pc.greater(pc.utf8_length(split.flatten()), 1)
    return pc.list_parent_indices(split).filter(long).to_numpy(), split.flatten().filter(long)


@dataclass(frozen=True, eq=False)
class _Texts:
    """Counts of words times ln((1 + texts) / (1 + texts with the word)) + 1, scaled to length 1."""

    rows: Csr
    words: pa.Array
    idf: Floats

    @classmethod
    def of(cls, sources: list[tuple[Csr, pa.Array]]) -> _Texts:
        from scipy.sparse import hstack

        members = hstack([members.to_scipy() for members, _ in sources], format="csr")
        owners, found = words_in(pa.concat_arrays([levels.cast(pa.large_string()) for _, levels in sources]))
        words = found.dictionary_encode()
        shape = members.shape[1], len(words.dictionary)
        counts = Csr.from_matrix(
            members @ Csr.from_pairs(owners, words.indices.to_numpy(), None, shape).to_scipy()
        )
        having = np.bincount(counts.columns, minlength=counts.width)
        idf = np.log((1 + np.count_nonzero(np.diff(members.indptr))) / (1 + having)) + 1
        values = counts.values * idf[counts.columns]
        rows = counts.with_values(values / np.sqrt(counts.row_sums(values**2))[counts.rows])
        return cls(rows, words.dictionary, idf * (having > 0))

    def cosines(self) -> Weights:
        return Factored(self.rows, self.rows)

    def similarity_to(self, need: str | Sequence[float]) -> Floats:
        if not isinstance(need, str):
            raise TrailwiseError("The attribute holds texts, so need must be words, not a vector.")
        codes = pc.index_in(words_in(pa.array([need]))[1], value_set=self.words).drop_null().to_numpy()
        vector = np.bincount(codes, minlength=len(self.words)) * self.idf
        if not vector.any():
            raise TrailwiseError(f"No word of the need {need!r} occurs in the nodes' texts. Use their words.")
        return self.rows.row_sums(self.rows.values * (vector / np.linalg.norm(vector))[self.rows.columns])


@dataclass(frozen=True, eq=False)
class _Vectors(Weights):
    """Rows of length 1, or 0 where missing."""

    vectors: Floats

    def cosines(self) -> Weights:
        return self

    def at(self, rows: Index, targets: Index) -> Floats:
        if rows.ndim == 1:
            return _cosines(self.vectors, as_codes(rows), as_codes(targets))
        wanted = targets.ravel()
        run = len(wanted) > 1 and (np.diff(wanted) == 1).all()  # a slice needs no copy
        block = (
            self.vectors[rows.ravel()] @ self.vectors[slice(wanted[0], wanted[-1] + 1) if run else wanted].T
        )
        return np.maximum(block, 0.0, out=block)

    def similarity_to(self, need: str | Sequence[float]) -> Floats:
        if isinstance(need, str) or len(need) != self.vectors.shape[1]:
            raise TrailwiseError(
                f"The attribute holds vectors, so need must be {self.vectors.shape[1]} numbers."
            )
        return np.maximum(self.vectors @ ratio(need, np.linalg.norm(need)), 0.0)


@vector_kernel
def _cosines(vectors: Floats, rows: Index, targets: Index) -> Floats:
    cosines = np.empty(len(rows), np.float64)
    for pair in range(len(rows)):
        total = 0.0
        for d in range(vectors.shape[1]):
            total += vectors[rows[pair], d] * vectors[targets[pair], d]
        cosines[pair] = max(total, 0.0)
    return cosines
