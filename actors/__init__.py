"""Grid entities and their policies, and all that a plug-in needs to add its own.

The names in `__all__` are public, and the manual lists them. The others are Gridstage's own, and may change.
"""

# ruff: noqa: F401

from actors.compute.cluster import Cluster, RunningJob
from actors.compute.element import ComputeElement
from actors.compute.line import QueueEntry
from actors.compute.ordering import WaitingJobs
from actors.compute.queue_policies import QueuePolicy
from actors.data.catalog import ReplicaCatalog
from actors.data.element import StorageElement
from actors.data.eviction import CachedFile, EvictionPolicy
from actors.data.nic import NIC
from actors.data.replication import ReplicationService
from actors.data.replication_policies import Copy, ReplicationPolicy
from actors.data.tape import TapeLibrary
from actors.failures.detectors import Detector
from actors.failures.injector import FailureInjector
from actors.information.service import InformationService
from actors.jobs.interface import UserInterface
from actors.network.network import Network
from actors.platform.actor import GridActor
from actors.platform.grid import FAILURES, NETWORK, Platform
from actors.platform.hardware import ComputeSpec, StorageSpec, WorkerGroup
from actors.platform.links import Hop, Link, Route
from actors.platform.rules import GridRules
from actors.platform.topology import Topology
from actors.plugin.policy import Chosen, JobPolicy, Mismatch, Policy
from actors.plugin.quantities import Bandwidth, Count, Duration, Length, Number, Period, Size, Speed
from actors.plugin.registry import PluginError, register
from actors.plugin.settings import InputFile, Name, Peer, Settings
from actors.scheduling.pilots.central_queue import PilotQueue
from actors.scheduling.pilots.factory import PilotFactory
from actors.scheduling.pilots.policies import PilotPolicy
from actors.scheduling.queued.base import Broker, JobRequest
from actors.scheduling.queued.broker import ResourceBroker
from actors.scheduling.queued.offers import Offer, Offers
from actors.scheduling.queued.policies import BrokerPolicy
from actors.scheduling.reserved.best_fit import BestFit
from actors.scheduling.reserved.choices import Choices
from actors.scheduling.reserved.cores import Window
from actors.scheduling.reserved.data_policies import DataPolicy
from actors.scheduling.reserved.data_scheduler import DataScheduler
from actors.scheduling.reserved.job_router import JobRouter
from actors.scheduling.reserved.job_scheduler import JobScheduler
from actors.scheduling.reserved.paths import Flow, Need, Paths
from actors.scheduling.reserved.service import ReservationService
from actors.scheduling.reserved.site_offers import SiteOffers
from actors.scheduling.reserved.site_policies import BookingBrokerPolicy
from actors.scheduling.reserved.submission import DispatchService, SubmissionService
from actors.scheduling.reserved.window_policies import BuddySchedulerPolicy, CoreBrokerPolicy, SiteSchedulerPolicy
from actors.scheduling.workflows.board import Board, Fit
from actors.scheduling.workflows.link_aware import LinkAware
from actors.scheduling.workflows.manager import WorkflowManager
from actors.scheduling.workflows.policies import Planner, upward_ranks
from actors.scheduling.workflows.workflow_booker import WorkflowBooker
from actors.scheduling.workflows.workflow_planner import WorkflowPlanner

__all__ = [
    "FAILURES",
    "Bandwidth",
    "Board",
    "BookingBrokerPolicy",
    "Broker",
    "BrokerPolicy",
    "BuddySchedulerPolicy",
    "CachedFile",
    "Choices",
    "Chosen",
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
    "GridActor",
    "InformationService",
    "InputFile",
    "JobPolicy",
    "JobRequest",
    "JobRouter",
    "JobScheduler",
    "Length",
    "Mismatch",
    "Name",
    "Need",
    "Number",
    "Offer",
    "Offers",
    "Paths",
    "Peer",
    "Period",
    "PilotFactory",
    "PilotPolicy",
    "PilotQueue",
    "Planner",
    "Platform",
    "PluginError",
    "Policy",
    "QueueEntry",
    "QueuePolicy",
    "ReplicaCatalog",
    "ReplicationPolicy",
    "ReservationService",
    "ResourceBroker",
    "RunningJob",
    "Settings",
    "SiteOffers",
    "SiteSchedulerPolicy",
    "Size",
    "Speed",
    "StorageElement",
    "SubmissionService",
    "TapeLibrary",
    "UserInterface",
    "WaitingJobs",
    "Window",
    "WorkflowBooker",
    "WorkflowManager",
    "WorkflowPlanner",
    "register",
    "upward_ranks",
]
