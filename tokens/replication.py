"""Replication."""

from tokens.base import ServiceMessage
from tokens.catalog import DataFile, Locations
from tokens.transfers import Transfer


class RemoteRequest(ServiceMessage, frozen=True):
    """A job at `site` wanted a file that the site lacks, and whose quickest holder is at the site `holder`."""

    file: DataFile
    site: str
    holder: str


class Replicate(ServiceMessage, frozen=True):
    """Asks a NIC to cache a file. One who asks gets a `DataVerdict`."""

    file: DataFile
    locations: Locations
    transfers: tuple[Transfer, ...] = ()
    """With reservations, those that are booked to bring it."""
