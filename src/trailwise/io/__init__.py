"""From files and data frames to a Network."""

from trailwise.io import attach
from trailwise.network.network import Network

Network.attacher = attach
