"""Frozen, typed messages and the values they carry."""

from tokens.base import Address, Token
from tokens.catalog import DataFile, FilesResolved, Locations, ReplicaAdded, ReplicaRemoved, ResolveFiles
from tokens.information import ComputeStatus, Notice
from tokens.jobs import Job, JobEnded, RunJob, SubmitJob
from tokens.staging import Admission, Admit, Claim, Claimed, InputReady, Release, ReplicaArrived, StageInputs
from tokens.transfers import Delivery, Endpoint, FileMissing, SendFile, StartTransfer

__all__ = [
    "Address",
    "Admission",
    "Admit",
    "Claim",
    "Claimed",
    "ComputeStatus",
    "DataFile",
    "Delivery",
    "Endpoint",
    "FileMissing",
    "FilesResolved",
    "InputReady",
    "Job",
    "JobEnded",
    "Locations",
    "Notice",
    "Release",
    "ReplicaAdded",
    "ReplicaArrived",
    "ReplicaRemoved",
    "ResolveFiles",
    "RunJob",
    "SendFile",
    "StageInputs",
    "StartTransfer",
    "SubmitJob",
    "Token",
]
