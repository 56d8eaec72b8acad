"""Replication."""

from dataclasses import dataclass

from tokens.base import Address, ServiceToken
from tokens.catalog import DataFile


@dataclass(frozen=True, slots=True)
class RemoteRequest(ServiceToken):
    """A job at `site` wanted a file that the site lacks, and whose nearest holder is another site."""

    file: DataFile
    site: str
    holder: str


@dataclass(frozen=True, slots=True)
class Replicate(ServiceToken):
    """Asks a NIC to cache a file, without a reservation. Answered by `DataVerdict`."""

    file: DataFile
    sources: tuple[Address, ...]
