"""Frozen, typed messages and the values they carry.

The names in `__all__` are public, and the manual lists them. The others are the built-in actors' own, and may change.
"""

# ruff: noqa: F401

from tokens.base import Address, Message, ServiceMessage, ServiceToken, Token
from tokens.catalog import (
    AbandonFiles,
    AwaitFiles,
    Choice,
    DataAppeared,
    DataFile,
    FilesResolved,
    FilesThere,
    FileWritten,
    InputsUsed,
    Locations,
    Ping,
    ReplicaAdded,
    ReplicaRemoved,
    ResolveFiles,
)
from tokens.failures import (
    Alive,
    BeginWatching,
    Checkpointed,
    Condition,
    Entrusted,
    Outage,
    Poll,
    Probe,
    Revoke,
    StopFlows,
    Suspicion,
    Unwatch,
    WorkersDown,
)
from tokens.information import Claim, ComputeStatus, DescribeLoad, ListResources, LoadDescribed, Notice, Resources
from tokens.jobs import (
    Ending,
    Feed,
    Job,
    JobComputed,
    JobDispatched,
    JobEnded,
    JobsDue,
    JobStarted,
    JobSubmitted,
    RunJob,
    SubmitJob,
    Task,
)
from tokens.orders import MoveJob, Receipt, Resize
from tokens.pilots import Disown, PilotStatus, RunPilot
from tokens.replication import RemoteRequest, Replicate
from tokens.reservations import (
    Cancel,
    FreeStorage,
    HoldStorage,
    Lock,
    Query,
    Reservation,
    Reserve,
    Reserved,
    Slot,
    Space,
    StorageHeld,
    Supply,
    Tables,
    Vacate,
)
from tokens.scheduling import (
    Befriend,
    Booking,
    DataVerdict,
    Dispatch,
    FetchRequests,
    LoadLevel,
    Order,
    PlaceJob,
    Queued,
    RequestData,
    Requests,
    RequestsWaiting,
    Settled,
)
from tokens.staging import (
    DataAvailable,
    DataAwaited,
    DataLost,
    GatherData,
    InputsReady,
    KeepResults,
    OutputDelivered,
    PartRead,
    Prefetch,
    ReadPart,
    Release,
    StageInputs,
)
from tokens.storage import (
    CreateFile,
    DeleteFile,
    Fetch,
    NewFile,
    Protect,
    ProtectionChanged,
    RoomWanted,
    Unprotect,
)
from tokens.tags import NO_TAGS, Tags
from tokens.transfers import (
    Abort,
    CallOff,
    Endpoint,
    Hurry,
    LetThrough,
    Outcome,
    Pause,
    Purpose,
    ReservedFlow,
    Resource,
    SetBandwidth,
    StartTransfer,
    Transfer,
    TransferBegan,
    TransferEnded,
)
from tokens.workflows import (
    Edge,
    ForgetWorkflow,
    Holdings,
    PlanWorkflow,
    Recall,
    Step,
    Workflow,
    WorkflowPlan,
    WorkflowsDue,
)

__all__ = [
    "Address",
    "ComputeStatus",
    "CreateFile",
    "DataFile",
    "Fetch",
    "FilesResolved",
    "Job",
    "JobDispatched",
    "JobEnded",
    "JobStarted",
    "JobSubmitted",
    "Locations",
    "MoveJob",
    "Notice",
    "Outage",
    "PilotStatus",
    "Receipt",
    "RemoteRequest",
    "ReplicaAdded",
    "ReplicaRemoved",
    "Resize",
    "ResolveFiles",
    "RunPilot",
    "ServiceToken",
    "SubmitJob",
    "Suspicion",
    "Tags",
    "Token",
]
