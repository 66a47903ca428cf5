"""Labelled nodes, the steps between them and, optionally, the links that steps could have taken."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr
from trailwise.core.errors import TrailwiseError, check_choice, counted, examples, unknown
from trailwise.core.notes import Note
from trailwise.io import attach
from trailwise.network import abstraction, query
from trailwise.network.attribute import Attribute
from trailwise.network.labels import locate, unite
from trailwise.network.steps import Cells, Steps, codes_in

MAX_SPLIT = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """What every reader returns. Each method gives a new network and leaves this one as it is."""

    labels: pa.Array  # sorted; a node's code is its place here
    counts: Csr
    stored_steps: Steps
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    links: Csr | None = None
    singletons: Steps | None = None  # rows that show a node but make no step, such as a sole author
    loops: bool = True
    directed: bool = True
    complete: bool = False  # the nodes are all that there are, not just those that were seen
    abstracted: bool = False
    unfiltered_counts: Csr | None = None  # the counts before `where` or `split`: how well the nodes were seen
    notes: tuple[Note, ...] = ()
    files: tuple[str, ...] = ()

    @classmethod
    def from_steps(cls, labels: pa.Array, steps: Steps, **fields: Any) -> Network:
        return cls(labels, steps.count(len(labels)), steps, **fields)

    @classmethod
    def from_counts(cls, labels: pa.Array, counts: Csr, **fields: Any) -> Network:
        return cls(labels, counts, Steps((Cells(counts),)), **fields)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    @property
    def total(self) -> float:
        """The number of steps: an integer, unless counts are fractional."""
        total = float(self.counts.values.sum())
        return int(total) if total.is_integer() else total

    @property
    def nodes(self) -> pd.DataFrame:
        """The attributes, indexed by `label`."""
        columns = {name: attribute.to_series() for name, attribute in self.attributes.items()}
        table = pd.DataFrame(columns, index=pd.RangeIndex(self.size))
        return table.set_axis(pd.Index(self.labels.to_pandas(), name="label"))

    @property
    def edges(self) -> pd.DataFrame:
        """`source`, `target` and `count` of each pair of nodes with a step."""
        return Network.from_counts(self.labels, self.counts).steps

    @property
    def steps(self) -> pd.DataFrame:
        """One row a step, with the input's other columns and those of its trail."""
        return self.step_table(self.stored_steps.columns)

    def step_table(self, columns: Sequence[str]) -> pd.DataFrame:
        """Chosen columns of `steps`, which may include `shortest`."""
        names = [query.need_column(self, name, ends=True) for name in columns]
        table: pd.DataFrame = pa.Table.from_batches(query.batches(self, names)).select(names).to_pandas()
        if "count" in table and (table["count"].round() == table["count"]).all() and self.total < 2**53:
            table["count"] = table["count"].astype(np.int64)
        return table

    def attribute(self, name: str) -> Attribute:
        """A node attribute by name, forgiving letter case and padding. `label` is one too."""
        found = self.find_attribute(name)
        if found is None:
            raise unknown("node attribute", name, ["label", *self.attributes], "Attach more with with_nodes.")
        return found

    def find_attribute(self, name: str) -> Attribute | None:
        key = str(name).strip().casefold()
        loose = {known.casefold(): attribute for known, attribute in self.attributes.items()}
        found = self.attributes.get(name) or loose.get(key)
        return Attribute.from_levels(self.labels) if found is None and key == "label" else found

    def code(self, label: Any) -> int:
        """The place of a node among the labels."""
        code = int(locate([label], self.labels)[0])
        if code < 0:
            raise unknown("node", label, map(str, self.labels[:20_000].to_pylist()))
        return code

    def with_nodes(
        self,
        data: Any,
        *,
        id: str | int | None = None,
        on: str = "label",
        complete: bool = False,
        missing: Any = None,
        **table: Any,
    ) -> Network:
        """Attach attributes, matching the column `id` (default: the first) to the attribute `on`.

        Repeated ids make an attribute a set. `complete=True` makes every row a node, visited or not.
        `missing` is a value, or a list of them, that stands for no value, such as "Unknown".
        """
        return attach.with_nodes(self, data, id=id, on=on, complete=complete, missing=missing, **table)

    def with_links(self, data: Any, *, directed: bool = True, **table: Any) -> Network:
        """Attach the possible edges, from an edge table, a graph, a network or a matrix labelled 0..n-1."""
        return attach.with_links(self, data, directed=directed, **table)

    def without_loops(self) -> Network:
        """Drop self-steps, and rule them out as targets."""
        counts = self.counts.without_loops()
        result = replace(self, counts=counts, stored_steps=self.stored_steps.without_loops(), loops=False)
        dropped = self.total - result.total
        return result.with_notes(Note("self_steps_dropped", steps=dropped)) if dropped else result

    def where(self, condition: Any) -> Network:
        """Keep the steps that meet a DuckDB SQL expression, or that a boolean array marks. All nodes stay."""
        singletons = self._singleton_network(condition)
        rows = None if singletons is None else singletons.stored_steps.take(query.mask(singletons, condition))
        chosen = query.mask(self, condition)
        counts = self.stored_steps.count_each([chosen], self.size)[0]
        return self._keeping(self.stored_steps.take(chosen), counts, rows)

    def split(self, by: Any, *, nodes: str = "all") -> dict[Any, Network]:
        """One network for each value of a column, an expression or an array, or for each `{name: condition}`.

        Every part keeps all nodes. `nodes="own"` is for separate populations: each keeps those in its rows.
        """
        check_choice("nodes", nodes, ["all", "own"])
        members = query.members(self, by)
        if not members:
            raise TrailwiseError(f"No step has a value of {str(by)[:60]!r} to split by. Choose another.")
        if len(members) * self.size > MAX_SPLIT:
            raise TrailwiseError(
                f"{counted(len(members), 'part')} of {counted(self.size, 'node')} each are too many: "
                f"the limit on their product is {MAX_SPLIT:,}. Split into fewer parts."
            )
        steps = {name: self.stored_steps.take(rows) for name, rows in members.items()}
        if (
            len(members) <= 4 and len(self.stored_steps.parts) > 1
        ):  # large: one sum at a time, without the masks
            members.clear()
            counts = [one.count(self.size) for one in steps.values()]
        else:
            counts = self.stored_steps.count_each(list(members.values()), self.size)
        singletons = self._singleton_network(by)
        singleton_rows = (
            {}
            if singletons is None
            else {k: singletons.stored_steps.take(v) for k, v in query.members(singletons, by).items()}
        )
        parts = {
            name: self._keeping(one, own, singleton_rows.get(name))
            for (name, one), own in zip(steps.items(), counts, strict=True)
        }
        left = self.stored_steps.size - sum(part.stored_steps.size for part in parts.values())
        if left > 0:
            note = Note("steps_in_no_part", rows=left)
            parts = {name: part.with_notes(note) for name, part in parts.items()}
        return parts if nodes == "all" else {name: part._own_nodes() for name, part in parts.items()}

    def abstract(self, attribute: str) -> Network:
        """The network of an attribute's categories, with the attributes that are constant within each."""
        return abstraction.abstract(self, attribute)

    def plot(self, kind: str = "flows", **options: Any) -> Any:
        """The heaviest "flows" or their "matrix", in Altair. Options: top, label, loops, width, title."""
        from trailwise.output import figures

        return figures.chart(figures.network_spec(self, kind, **options))

    def save_plot(self, path: Any, kind: str = "flows", **options: Any) -> None:
        """Write `plot()` as SVG, PDF or PNG, by the path's ending."""
        from trailwise.output import figures

        figures.save(figures.network_spec(self, kind, **options), path, self.files)

    def with_notes(self, *notes: Note) -> Network:
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def with_labels(self, labels: pa.Array) -> tuple[Network, Codes]:
        """The network with these distinct labels among its nodes, and their codes in it."""
        (old, new), united = unite([self.labels, labels])
        return self if len(united) == self.size else self._recoded(old, united), new

    def _keeping(self, steps: Steps, counts: Csr, singletons: Steps | None) -> Network:
        directed = self.directed or not np.array_equal(counts.at(counts.columns, counts.rows), counts.values)
        whole = self.unfiltered_counts or self.counts
        return replace(
            self,
            counts=counts,
            stored_steps=steps,
            singletons=singletons,
            directed=directed,
            unfiltered_counts=whole,
        )

    def _singleton_network(self, condition: Any) -> Network | None:
        """The singletons rows as steps, if there are any and the condition can be put to them."""
        conditions = condition.values() if isinstance(condition, Mapping) else [condition]
        if (
            self.singletons is None
            or not self.singletons.size
            or not all(isinstance(c, str) for c in conditions)
        ):
            return None
        return replace(self, stored_steps=self.singletons)

    def _own_nodes(self) -> Network:
        own = self.counts.lengths > 0
        own[self.counts.columns] = True
        for part in self.singletons.parts if self.singletons else ():
            own[codes_in(part, "source")] = True
        codes = np.where(own, np.cumsum(own, dtype=np.int32) - 1, -1)
        (order,), labels = unite([self.labels.filter(own)])  # the rest may be all integers, and sort as such
        recoded = self._recoded(np.append(order, np.int32(-1))[codes], labels)
        return replace(recoded, complete=self.complete and bool(own.all()))

    def _recoded(self, codes: Codes, labels: pa.Array) -> Network:
        origin = np.full(len(labels), -1)
        origin[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
        return replace(
            self,
            labels=labels,
            counts=self.counts.recode(codes, len(labels)),
            stored_steps=self.stored_steps.recode(codes),
            singletons=self.singletons and self.singletons.recode(codes),
            attributes={name: attribute.take(origin) for name, attribute in self.attributes.items()},
            links=self.links and self.links.recode(codes, len(labels)),
            unfiltered_counts=None,
        )

    def __repr__(self) -> str:
        facts = [counted(self.size, "node"), counted(self.counts.size, "edge"), counted(self.total, "step")]
        if self.links is not None:
            facts.append(counted(self.links.size, "link"))
        if self.attributes:
            facts.append(f"attributes {examples(self.attributes, 8)}")
        return f"<Network: {', '.join(facts)}>"


def check_network(network: object, name: str = "The network") -> Network:
    """The network, if it is one and has steps."""
    if isinstance(network, Mapping) and any(isinstance(part, Network) for part in network.values()):
        raise TrailwiseError(f"{name} is a dict of networks. Take them one at a time, or use compare.")
    if not isinstance(network, Network):
        raise TrailwiseError(
            f"{name} is a {type(network).__name__}, not a Network. Make one with a reader, like read_edges."
        )
    if not network.counts.size:
        raise TrailwiseError(f"{name} has no steps. Check the conditions that made it, and its notes.")
    return network
