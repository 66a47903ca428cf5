"""What people call the nodes, where their labels are mere ids."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Index
from trailwise.network.attribute import Attribute
from trailwise.network.labels import locate
from trailwise.network.network import Network

_NAME = re.compile(r"(?i:(.*[\W_])?(name|title))|.*[a-z](Name|Title)")
_DISTINCT = 0.8  # of the named nodes; an attribute with fewer values, such as country_name, is a category


def name_attribute(network: Network) -> Attribute | None:
    """The attribute that names the nodes, called as in name, title, stop_name or poiName."""
    for name in sorted(filter(_NAME.fullmatch, network.attributes), key=len):
        attribute = network.attributes[name]
        if len(np.unique(attribute.members.columns)) >= _DISTINCT * np.count_nonzero(attribute.known) > 0:
            return attribute
    return None


def node_names(network: Network, codes: Index, attribute: str | None = None) -> list[str]:
    """The name of each of these distinct nodes, or else its label. Namesakes get their label too."""
    labels = [str(label) for label in network.labels.take(codes).to_pylist()]
    found = name_attribute(network) if attribute is None else network.attribute(attribute)
    if found is None:
        return labels
    names = [
        _text(value) or label for value, label in zip(found.take(codes).to_series(), labels, strict=True)
    ]
    times = Counter(names)
    return [
        f"{name} ({label})" if times[name] > 1 and name != label else name
        for name, label in zip(names, labels, strict=True)
    ]


def names_of_labels(networks: Iterable[Network], labels: Iterable[Any]) -> dict[str, str]:
    """The names of those of these nodes that have one in any network, by their label as text."""
    wanted = [label for label in dict.fromkeys(labels) if not pd.isna(label)]
    found: dict[str, str] = {}
    for network in networks:
        if wanted and name_attribute(network):
            codes = locate(wanted, network.labels)
            known = [str(label) for label, code in zip(wanted, codes, strict=True) if code >= 0]
            names = zip(known, node_names(network, codes[codes >= 0]), strict=True)
            found |= {label: name for label, name in names if name != label}
            wanted = [label for label in wanted if str(label) not in found]
    return found


def _text(value: Any) -> str:
    if isinstance(value, tuple | np.ndarray):
        return ", ".join(map(str, value))
    return "" if pd.isna(value) else str(value)
