"""What the rest of trailwise knows of a network whose steps lie in a cluster."""

from abc import abstractmethod
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.core.interface import Public
from trailwise.network.network import Network


class Distributed(Public):
    outline: Network  # its nodes, attributes and links, without steps

    @abstractmethod
    def blocks(self, attributes: frozenset[str], *, collect: bool) -> Any:
        """Its steps as `methods.blocks.Blocks`, for hypotheses that read these incomplete attributes."""

    @abstractmethod
    def refusal(self, what: str) -> TrailwiseError:
        """The error for work that needs the steps in one place."""
