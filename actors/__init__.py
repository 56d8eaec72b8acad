"""Grid entities and their policies, and all that a plug-in needs to add its own."""

from actors.brokering.broker import ResourceBroker
from actors.brokering.offers import Offer, Offers
from actors.brokering.policies import BrokerPolicy
from actors.compute.element import ComputeElement
from actors.compute.hardware import ComputeSpec, WorkerGroup
from actors.compute.queues import Cluster, QueuePolicy
from actors.failures.detectors import Detector
from actors.failures.injector import FailureInjector
from actors.grid import FAILURES, NETWORK, Grid, GridActor, Rules, StorageSpec
from actors.information.catalog import ReplicaCatalog
from actors.information.service import InformationService
from actors.network.links import Hop, Link, Route
from actors.network.network import Network
from actors.network.nic import NIC
from actors.network.topology import Topology
from actors.policy import Policy
from actors.quantities import Bandwidth, Count, Duration, Length, Number, Period, Size, Speed
from actors.registry import PluginError, register
from actors.replication.policies import Copy, ReplicationPolicy
from actors.replication.service import ReplicationService
from actors.reservation.best_fit import BestFit
from actors.reservation.choices import Choices
from actors.reservation.cores import Window
from actors.reservation.data_policies import DataPolicy
from actors.reservation.data_scheduler import DataScheduler
from actors.reservation.job_router import JobRouter
from actors.reservation.job_scheduler import JobScheduler
from actors.reservation.paths import Flow, Need, Paths
from actors.reservation.service import ReservationService
from actors.reservation.site_offers import SiteOffers
from actors.reservation.site_policies import BookingBrokerPolicy
from actors.reservation.steps import DispatchService, SubmissionService
from actors.reservation.window_policies import BuddySchedulerPolicy, CoreBrokerPolicy, SiteSchedulerPolicy
from actors.settings import Name, Peer, Settings
from actors.storage.element import StorageElement
from actors.storage.eviction import CachedFile, EvictionPolicy
from actors.workflows.board import Board, Fit
from actors.workflows.booking import WorkflowBooker
from actors.workflows.link_aware import LinkAware
from actors.workflows.manager import WorkflowManager
from actors.workflows.planners import Planner, upward_ranks
from actors.workflows.planning import WorkflowPlanner
from actors.workload.interface import UserInterface

__all__ = [
    "FAILURES",
    "NETWORK",
    "NIC",
    "Bandwidth",
    "BestFit",
    "Board",
    "BookingBrokerPolicy",
    "BrokerPolicy",
    "BuddySchedulerPolicy",
    "CachedFile",
    "Choices",
    "Cluster",
    "ComputeElement",
    "ComputeSpec",
    "Copy",
    "CoreBrokerPolicy",
    "Count",
    "DataPolicy",
    "DataScheduler",
    "Detector",
    "DispatchService",
    "Duration",
    "EvictionPolicy",
    "FailureInjector",
    "Fit",
    "Flow",
    "Grid",
    "GridActor",
    "Hop",
    "InformationService",
    "JobRouter",
    "JobScheduler",
    "Length",
    "Link",
    "LinkAware",
    "Name",
    "Need",
    "Network",
    "Number",
    "Offer",
    "Offers",
    "Paths",
    "Peer",
    "Period",
    "Planner",
    "PluginError",
    "Policy",
    "QueuePolicy",
    "ReplicaCatalog",
    "ReplicationPolicy",
    "ReplicationService",
    "ReservationService",
    "ResourceBroker",
    "Route",
    "Rules",
    "Settings",
    "SiteOffers",
    "SiteSchedulerPolicy",
    "Size",
    "Speed",
    "StorageElement",
    "StorageSpec",
    "SubmissionService",
    "Topology",
    "UserInterface",
    "Window",
    "WorkerGroup",
    "WorkflowBooker",
    "WorkflowManager",
    "WorkflowPlanner",
    "register",
    "upward_ranks",
]
