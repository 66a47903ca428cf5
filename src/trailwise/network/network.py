"""Labelled nodes, the steps between them and, optionally, the links that steps could have taken."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Mask
from trailwise.core.errors import TrailwiseError, check_choice, counted, examples, unknown
from trailwise.core.interface import Public
from trailwise.core.notes import Note
from trailwise.network import abstraction, query
from trailwise.network.attribute import Attribute
from trailwise.network.labels import locate, recoded, unite
from trailwise.network.steps import Cells, Steps, codes_in
from trailwise.network.visits import NO_TRAILS, Visits, in_parts, meeting, with_exits

MAX_SPLIT = 500_000_000  # parts times nodes

NetworkFigure = Literal["flows", "matrix", "lift", "map", "exits"]


class Attacher(Protocol):
    """Reads node tables and link tables. `trailwise.io` provides it, since this package reads no files."""

    def with_nodes(
        self, network: Network, data: Any, *, id: str | int | None, on: str, complete: bool, missing: Any
    ) -> Network: ...

    def with_links(self, network: Network, data: Any, *, directed: bool | None) -> Network: ...


@dataclass(frozen=True, eq=False, repr=False)
class Network(Public):
    """Labelled nodes and the steps between them, as every reader returns them.

    A network never changes: each method gives a new one.

    Attributes
    ----------
    notes : tuple of str
        What was dropped, merged, unmatched or chosen on the way, with counts.

    Examples
    --------
    >>> network = tw.read_paths([["a", "b", "b", "c"], ["a", "b"]])
    >>> network
    <Network: 3 nodes, 3 edges, 4 steps>
    >>> network.without_loops().notes
    ('Dropped 1 self-step.',)
    """

    _interface = (
        *("nodes", "edges", "exits", "steps", "step_table", "size", "total", "notes", "plot", "save_plot"),
        *("with_nodes", "with_links", "without_loops", "where", "where_nodes", "split", "abstract"),
    )
    attacher: ClassVar[Attacher]

    labels: pa.Array  # sorted; a node's code is its place here
    counts: Csr
    stored_steps: Steps
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    links: Csr | None = None
    singletons: Steps | None = None  # rows that show a node but make no step, such as a sole author
    visits: Visits = NO_TRAILS
    loops: bool = True
    directed: bool = True
    complete: bool = False  # the nodes are all that there are, not just those that were seen
    abstracted: bool = False
    unfiltered_counts: Csr | None = None  # before `where` or `split`; tells how well the nodes were sampled
    chosen_by: frozenset[tuple[query.Outcome, str]] = frozenset()  # conditions on what steps went on to do
    by_source: bool = False  # whether some `where` or `split` chose its steps by their source
    conditions: tuple[str, ...] = ()  # of each `where` and `split` that made it, in words
    part_of: tuple[Any, Any] | None = None  # the column or expression of the last `split`, and its value here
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
        """The number of nodes.

        Returns
        -------
        int

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).size
        3
        """
        return len(self.labels)

    @property
    def total(self) -> float:
        """The number of steps.

        Returns
        -------
        int or float
            An integer, unless the counts are fractional.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).total
        3
        """
        total = float(self.counts.values.sum())
        return int(total) if total.is_integer() else total

    @property
    def nodes(self) -> pd.DataFrame:
        """The nodes and their attributes.

        Returns
        -------
        pandas.DataFrame
            One column an attribute, indexed by `label`.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).nodes.index.tolist()
        ['a', 'b', 'c']
        """
        columns = {name: attribute.to_series() for name, attribute in self.attributes.items()}
        table = pd.DataFrame(columns, index=pd.RangeIndex(self.size))
        return table.set_axis(pd.Index(self.labels.to_pandas(), name="label"))

    @property
    def edges(self) -> pd.DataFrame:
        """The pairs of nodes that have a step.

        Returns
        -------
        pandas.DataFrame
            `source`, `target` and `count`.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).edges.to_numpy().tolist()
        [['a', 'b', 2], ['b', 'c', 1]]
        """
        return Network.from_counts(self.labels, self.counts).steps

    @property
    def exits(self) -> pd.DataFrame:
        """Where trails end, for the nodes with the most exits first.

        An exit is a trail's last visit, or its only one. A trail that was cut off has none.

        Returns
        -------
        pandas.DataFrame
            `node`, its `visits` with a known outcome, its `exits`, their ratio `rate`, and `low` and `high`:
            a 95% interval over persons, or else trails. `attrs["notes"]` says what was left out.

        Notes
        -----
        A node with fewer than 5 units has no interval. Simulated walks and networks on Spark have no endings.
        All visits are held in memory.

        - A pause of more than `gap` is an exit. A visit within `gap` of the log's last time counts as
          nothing, whether or not it went on: counting only those that did would lower the rate.
        - Without `gap`, every trail ends at its last row. A note warns if trails are long beside the log.
        - A trail is cut off by an empty cell, unless that only pads a path or follows a pause, and by the
          last column of a wide table or array.
        - A back click is a visit that goes on, and one more visit to the node that it returns to.
        - A path with a `count` is that many trails. Rows dropped by a reader's `where` or `skip` were never
          there.
        - Under `where` and `split`, an exit goes by the columns of its own row, at the `position` after the
          last step. A trail of one visit has `length` 0. Choosing by the target, an array or a window makes
          endings unknown. A split has a part only for the values that some step has.
        - Under `without_loops`, a run of visits to one node is one visit.
        - Under `where_nodes` and `abstract`, a step to a dropped node is a visit that goes on. A visit counts
          once in each category of its node.

        Examples
        --------
        >>> exits = tw.read_paths([["a", "b"], ["a", "b"], ["a", "b"], ["a"]]).exits
        >>> exits[["node", "visits", "exits", "rate"]].to_numpy().tolist()
        [['b', 3, 3, 1.0], ['a', 4, 1, 0.25]]
        """
        from trailwise.methods.exits import exits

        result = exits(self)
        result.table.attrs["notes"] = tuple(note for note in result.notes if note not in self.notes)
        return result.table

    @property
    def steps(self) -> pd.DataFrame:
        """One row a step.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `count` and the input's other columns. Steps of trails also have `trail`,
            `position`, `length`, `first` and `last`.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).steps["position"].tolist()
        [1, 2, 1]
        """
        return self.step_table(self.stored_steps.columns)

    def step_table(self, columns: Sequence[str]) -> pd.DataFrame:
        """Chosen columns of the steps.

        Parameters
        ----------
        columns : list of str
            Columns of `steps`, node attributes of either end such as `target_topic`; `distance`, in km, if
            the nodes have coordinates; or `shortest`, the fewest links from a trail's first node to its last.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> network = tw.read_paths([["a", "b", "c"], ["a", "b"]])
        >>> network.step_table(["target", "length"]).to_numpy().tolist()
        [['b', 2], ['c', 2], ['b', 1]]
        """
        if not isinstance(columns, Iterable):
            raise TrailwiseError(f"columns must be a list of names, not {columns!r}.")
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
        by_key = {known.casefold(): attribute for known, attribute in self.attributes.items()}
        found = self.attributes.get(name) or by_key.get(key)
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
        """Attach node attributes from a table.

        Parameters
        ----------
        data : table, file name or dict
            One row a node. Repeated ids make an attribute a set. A dict of single values gives the
            attribute `value`.
        id : str or int, optional
            The column of ids. By default an index, a column called `id`, or the first.
        on : str, default "label"
            The attribute that the ids match.
        complete : bool, default False
            Whether every row becomes a node, visited or not.
        missing : value or list of values, optional
            What stands for no value, such as "Unknown".
        **table
            How to read the table, as in `read_edges`.

        Returns
        -------
        Network

        Notes
        -----
        Failing those, the ids are the column whose text names the nodes. A cell may hold a list, which is a
        set, or a vector of floats. Where one number is needed of a set, its median serves.

        Examples
        --------
        >>> pages = {"id": ["a", "b", "c"], "topic": ["art", "art", "law"]}
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).with_nodes(pages).nodes["topic"].tolist()
        ['art', 'art', 'law']
        """
        return self.attacher.with_nodes(self, data, id=id, on=on, complete=complete, missing=missing, **table)

    def with_links(self, data: Any, *, directed: bool | None = None, **table: Any) -> Network:
        """Attach the links: the edges that steps could have taken.

        Parameters
        ----------
        data : table, file name, NetworkX graph, matrix or Network
            A table has one row a link. A matrix is labelled from 0. The ends of links become nodes.
        directed : bool, optional
            With False, each link runs both ways. True by default, unless the file declares otherwise.
        **table
            `source` and `target`, and how to read the table, as in `read_edges`.

        Returns
        -------
        Network

        Notes
        -----
        For a labelled matrix, give `read_matrix(file)`. Repeated links count once, and a row with a `weight`
        or `count` of 0 is no link.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).with_links([("a", "b"), ("b", "c"), ("c", "a")])
        <Network: 3 nodes, 2 edges, 3 steps, 3 links>
        """
        return self.attacher.with_links(self, data, directed=directed, **table)

    def without_loops(self) -> Network:
        """Drop the self-steps, and rule out a step's source as its target.

        Returns
        -------
        Network

        Notes
        -----
        Self-steps also leave the past of each step, but `position` and `length` stay as they were read.

        Examples
        --------
        >>> tw.read_paths([["a", "a", "b"]]).without_loops()
        <Network: 2 nodes, 1 edge, 1 step>
        """
        counts = self.counts.without_loops()
        result = replace(self, counts=counts, stored_steps=self.stored_steps.without_loops(), loops=False)
        result = replace(result, visits=self.visits.then(Steps.without_loops))
        dropped = self.total - result.total
        return result.with_notes(Note("self_steps_dropped", steps=dropped)) if dropped else result

    def where(self, condition: Any) -> Network:
        """Keep the steps that meet a condition. All nodes stay.

        Parameters
        ----------
        condition : str or array of bool
            A DuckDB SQL expression over the columns of `step_table`, or one value for each row of `steps`.

        Returns
        -------
        Network

        Notes
        -----
        An expression cannot read or write files. It may have 100,000 characters, and `range`, `repeat` and
        the like need fixed sizes, 1,000 at most when multiplied. Times count in the zone of their column: the
        first one's if several differ, and on Spark the session's. An attribute that is a set is a list here,
        or its median if it holds floats or is used as a number. An input column called `distance` takes the
        place of the computed one.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).where("position = 1")
        <Network: 3 nodes, 1 edge, 2 steps>
        """
        singletons = self._split_singletons({"kept": condition}).get("kept")
        chosen = query.mask(self, condition)
        counts = self.stored_steps.count_each([chosen], self.size)[0]
        steps = self.stored_steps.take(chosen)
        network = self._with_steps(steps, counts, singletons, meeting(self, condition)).chosen(condition)
        columns = query.cuts_trails(self, condition, chosen)
        return network.with_notes(Note("steps_by_source_row", columns=columns)) if columns else network

    def where_nodes(self, condition: Any) -> Network:
        """Keep some nodes, with the steps and links among them. No step is made across a dropped node.

        Parameters
        ----------
        condition : str, list of labels or array of bool
            A DuckDB SQL expression over `label` and the node attributes, the nodes themselves, or one value
            for each row of `nodes`.

        Returns
        -------
        Network

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).where_nodes("label <> 'c'")
        <Network: 2 nodes, 1 edge, 2 steps>
        """
        kept = query.node_mask(self, condition)
        if not kept.any():
            raise TrailwiseError(f"No node meets the condition {str(condition)[:200]!r}. Check `nodes`.")
        steps, singletons = self.stored_steps.among(kept), self.singletons and self.singletons.among(kept)
        network = replace(self, stored_steps=steps, singletons=singletons)._only_nodes(kept)
        note = Note("nodes_dropped", nodes=self.size - network.size, steps=self.total - network.total)
        return network if kept.all() else network.with_notes(note)

    def split(self, by: Any, *, nodes: Literal["all", "own"] = "all") -> dict[Any, Network]:
        """Divide the steps into several networks.

        Parameters
        ----------
        by : str, list of str, array or dict
            A column or a DuckDB SQL expression, a list of them, one value for each row of `steps`, or
            `{name: condition}`.
        nodes : {"all", "own"}, default "all"
            Whether each part keeps all nodes or, for separate populations, only those in its rows.

        Returns
        -------
        dict of Network
            One for each value or name, or for each tuple of values.

        Notes
        -----
        There may be 10,000 parts, and 500,000,000 parts times nodes.

        Examples
        --------
        >>> parts = tw.read_paths([["a", "b", "c"], ["a", "b"]]).split("length")
        >>> {length: part.total for length, part in parts.items()}
        {1: 1, 2: 2}
        """
        check_choice("nodes", nodes, ["all", "own"])
        by = query.as_keys(self, by)
        members = query.members(self, by)
        if not members:
            raise TrailwiseError(f"No step has a value of {str(by)[:60]!r} to split by. Choose another.")
        if len(members) * self.size > MAX_SPLIT:
            raise TrailwiseError(
                f"{counted(len(members), 'part')} of {counted(self.size, 'node')} each are too many: "
                f"the limit on their product is {MAX_SPLIT:,}. Split into fewer parts."
            )
        steps = {name: self.stored_steps.take(rows) for name, rows in members.items()}
        left = query.left_out(members, self.stored_steps.size)
        if len(members) <= 4 and len(self.stored_steps.parts) > 1:
            members.clear()  # the steps are many: free the masks, and hold one sum at a time
            counts = [one.count(self.size) for one in steps.values()]
        else:
            counts = self.stored_steps.count_each(list(members.values()), self.size)
        singletons = self._split_singletons(by)
        visits = in_parts(self, by, steps)
        parts = {
            name: self._with_steps(one, own, singletons.get(name), visits[name]).chosen(by, name)
            for (name, one), own in zip(steps.items(), counts, strict=True)
        }
        if left:
            note = Note("steps_in_no_part", rows=left)
            parts = {name: part.with_notes(note) for name, part in parts.items()}
        return parts if nodes == "all" else {name: part._own_nodes() for name, part in parts.items()}

    def abstract(self, attribute: str) -> Network:
        """Merge the nodes into the categories of an attribute.

        Parameters
        ----------
        attribute : str
            A node in several categories counts in each. Steps from or to a node in none are dropped.

        Returns
        -------
        Network
            With loops, without links, and with the attributes that are constant within each category.

        Examples
        --------
        >>> topics = {"a": "art", "b": "art", "c": "law"}
        >>> network = tw.read_paths([["a", "b", "c"], ["a", "b"]]).with_nodes(topics)
        >>> network.abstract("value").edges.to_numpy().tolist()
        [['art', 'art', 2], ['art', 'law', 1]]
        """
        return abstraction.abstract(self, attribute)

    def plot(self, kind: NetworkFigure = "flows", **options: Any) -> Any:
        """Draw the heaviest flows, or where trails end.

        Parameters
        ----------
        kind : {"flows", "matrix", "lift", "map", "exits"}, default "flows"
            "lift" is the matrix as observed over expected, and "map" needs the nodes' coordinates.
        **options
            `top` (how many to show), `label` (the attribute that names nodes), `loops`, `width`, `title`.

        Returns
        -------
        altair.TopLevelMixin
            An Altair chart.

        Notes
        -----
        "flows" draws the 25 heaviest edges as ribbons, and "map" on a map. "matrix" has the steps among the
        busiest nodes, and "lift" those over what popularity alone would give; links play no part in it. An
        undirected pair stands once. By default only a network of categories shows self-steps. Nodes are named
        by an attribute such as `name`, `title` or `stop_name`, if it has at least four values for every five
        nodes; `label="label"` gives their ids.

        A map is true to scale at its middle latitude, and may span the date line. A node more than five times
        as far from the middle as three quarters of those drawn stands hollow at the edge, with its distance.

        Examples
        --------
        >>> chart = tw.read_paths([["a", "b", "c"], ["a", "b"]]).plot("matrix", top=10)
        >>> "vega-lite" in chart.to_dict()["$schema"]
        True
        """
        from trailwise.output import figures

        return figures.chart(figures.network_spec(self, kind, **options))

    def save_plot(self, path: Any, kind: NetworkFigure = "flows", **options: Any) -> None:
        """Write `plot()` to a file.

        Parameters
        ----------
        path : str or path
            Its ending chooses SVG, PDF or PNG.
        kind : {"flows", "matrix", "lift", "map", "exits"}, default "flows"
            "lift" is the matrix as observed over expected, and "map" needs the nodes' coordinates.
        **options
            `top` (how many to show), `label` (the attribute that names nodes), `loops`, `width`, `title`.

        Examples
        --------
        >>> tw.read_paths([["a", "b", "c"], ["a", "b"]]).save_plot("flows.svg")
        """
        from trailwise.output import figures

        figures.save(figures.network_spec(self, kind, **options), path, self.files)

    def with_exits(self) -> Network | None:
        """All steps and exits, as a network with one step for each visit whose outcome is known.

        It has the same step columns and units, no links, and two more nodes, whose labels are null. The one
        with the code `self.size` is the end of a trail. The next is the target of moves that are no steps: a
        back click, or one to a dropped node. An exit has the columns of its own visit, and the `position`
        after its trail's last step. The result is for counting, not for hypotheses.

        None if endings are unknown, and `visits.notes` then says why. Near the end of a log no outcome is
        known, so the result may have no steps.
        """
        return None if self.visits.origin is None else with_exits(self)

    def distinct_edges(self, counts: Csr) -> Csr:
        """Some of its counts, with each pair of an undirected network once and not both ways."""
        return counts if self.directed else counts.select(counts.rows <= counts.columns)

    def with_notes(self, *notes: Note) -> Network:
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def chosen(self, by: Any, part: Any = None) -> Network:
        """With a record of the part of a `split`, and of any condition that rests on the steps' outcome."""
        network = (
            replace(self, part_of=(by, part))
            if isinstance(by, str | query.Keys) and part is not None
            else self
        )
        condition = by[part] if isinstance(by, Mapping) else by
        words = query.in_words(condition, None if isinstance(by, Mapping) else part)
        by_source = self.by_source or query.reads_source(self, condition)
        network = replace(network, conditions=(*self.conditions, words), by_source=by_source)
        if (outcome := query.outcome_read(self, condition)) is None:
            return network
        text = condition if part is None or isinstance(by, Mapping) else f"{condition}: {part}"
        return replace(network, chosen_by=self.chosen_by | {(outcome, text)})

    def with_files(self, *files: str) -> Network:
        return replace(self, files=tuple(dict.fromkeys((*self.files, *files))))

    def with_labels(self, labels: pa.Array) -> tuple[Network, Codes]:
        """The network with these distinct labels among its nodes, and their codes in it."""
        (old, new), united = unite([self.labels, labels])
        return self if len(united) == self.size else self._recoded(old, united), new

    def with_some_steps(self, kept: Mask) -> Network:
        """A sample of the steps, for a model. It is otherwise the same network."""
        steps = self.stored_steps.take(kept)
        return replace(self, counts=steps.count(self.size), stored_steps=steps)

    def _with_steps(self, steps: Steps, counts: Csr, singletons: Steps | None, visits: Visits) -> Network:
        directed = self.directed or not np.array_equal(counts.at(counts.columns, counts.rows), counts.values)
        whole = self.unfiltered_counts or self.counts
        return replace(
            self,
            counts=counts,
            stored_steps=steps,
            singletons=singletons,
            visits=visits,
            directed=directed,
            unfiltered_counts=whole,
            by_source=self.by_source or self._has_whole_rows(counts),
        )

    @cached_property
    def _departures(self) -> Floats:
        return self.counts.row_sums()

    def _has_whole_rows(self, part: Csr) -> bool:
        """Whether it has all the steps of some nodes, and none of the others."""
        kept = part.row_sums()
        return bool(((kept == 0) | (kept == self._departures)).all() and (kept < self._departures).any())

    def _split_singletons(self, by: Any) -> dict[Any, Steps]:
        """The singletons of each part. An array has one value a step, and so says nothing of them."""
        conditions = by.values() if isinstance(by, Mapping) else by if isinstance(by, query.Keys) else [by]
        if not (self.singletons and self.singletons.size and all(isinstance(c, str) for c in conditions)):
            return {}
        members = query.members(replace(self, stored_steps=self.singletons), by)
        return {name: self.singletons.take(rows) for name, rows in members.items()}

    def _own_nodes(self) -> Network:
        own = self.counts.lengths > 0
        own[self.counts.columns] = True
        for part in self.singletons.parts if self.singletons else ():
            own[codes_in(part, "source")] = True
        return replace(self._only_nodes(own), complete=self.complete and bool(own.all()))

    def _only_nodes(self, kept: Mask) -> Network:
        codes = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
        (order,), labels = unite([self.labels.filter(kept)])  # the rest may be all integers, and sort as such
        return self._recoded(recoded(codes, order), labels)

    def _recoded(self, codes: Codes, labels: pa.Array) -> Network:
        origin = np.full(len(labels), -1)
        origin[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
        return replace(
            self,
            labels=labels,
            counts=self.counts.recode(codes, len(labels)),
            stored_steps=self.stored_steps.recode(codes),
            singletons=self.singletons and self.singletons.recode(codes),
            visits=self.visits.recode(codes),
            attributes={name: attribute.take(origin) for name, attribute in self.attributes.items()},
            links=self.links and self.links.recode(codes, len(labels)),
            unfiltered_counts=None,
        )

    def __repr__(self) -> str:
        sizes = [counted(self.size, "node"), counted(self.counts.size, "edge"), counted(self.total, "step")]
        if self.links is not None:
            sizes.append(counted(self.links.size, "link"))
        if self.attributes:
            sizes.append(f"attributes {examples(self.attributes, 8)}")
        return f"<Network: {', '.join(sizes)}>"

    def _repr_html_(self) -> str:
        from trailwise.output.report import network_html

        return network_html(self)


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
