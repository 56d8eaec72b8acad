"""The tokens that report demand for a file, and that order a replica of it."""

from tokens.base import ServiceMessage
from tokens.catalog import DataFile, Locations
from tokens.transfers import Transfer


class RemoteRequest(ServiceMessage, frozen=True):
    """A job at `site` wanted a file that the site lacks, and whose quickest holder is at the site `holder`."""

    file: DataFile
    site: str
    holder: str


class Replicate(ServiceMessage, frozen=True):
    """This asks a NIC to cache a file. If it is sent with `ask`, the answer is a `DataVerdict`."""

    file: DataFile
    locations: Locations
    transfers: tuple[Transfer, ...] = ()
    """With reservations, these transfers have been booked to bring the file."""
