"""Grid entities and their policies, and all that a plug-in needs to add its own."""

from actors.brokering.broker import ResourceBroker
from actors.brokering.offers import Offer, Offers
from actors.brokering.policies import BrokerPolicy
from actors.compute.element import ComputeElement
from actors.compute.hardware import ComputeSpec, WorkerGroup
from actors.compute.queues import Cluster, QueuePolicy
from actors.grid import NETWORK, Grid, GridActor, Rules, StorageSpec
from actors.information.catalog import ReplicaCatalog
from actors.information.service import InformationService
from actors.network.links import Hop, Link, Route
from actors.network.network import Network
from actors.network.nic import NIC
from actors.network.topology import Topology
from actors.network.transport import GridTransport
from actors.policy import Policy
from actors.quantities import Bandwidth, Count, Duration, Length, Number, Period, Size, Speed
from actors.registry import PluginError, register
from actors.settings import Name, Peer, Settings
from actors.storage.element import StorageElement
from actors.storage.eviction import CachedFile, EvictionPolicy
from actors.workload.interface import UserInterface

__all__ = [
    "NETWORK",
    "NIC",
    "Bandwidth",
    "BrokerPolicy",
    "CachedFile",
    "Cluster",
    "ComputeElement",
    "ComputeSpec",
    "Count",
    "Duration",
    "EvictionPolicy",
    "Grid",
    "GridActor",
    "GridTransport",
    "Hop",
    "InformationService",
    "Length",
    "Link",
    "Name",
    "Network",
    "Number",
    "Offer",
    "Offers",
    "Peer",
    "Period",
    "PluginError",
    "Policy",
    "QueuePolicy",
    "ReplicaCatalog",
    "ResourceBroker",
    "Route",
    "Rules",
    "Settings",
    "Size",
    "Speed",
    "StorageElement",
    "StorageSpec",
    "Topology",
    "UserInterface",
    "WorkerGroup",
    "register",
]
