"""Writing out the users."""

from collections.abc import Mapping

from actors.plugin.settings import suggest
from topologies import limits
from topologies.documents.tree import Map, place_of
from topologies.errors import blaming
from topologies.expansion.names import Namespace
from topologies.schema.workload import UserSpec


class UserExpansion:
    """This names every user, and finds each one's site, virtual organisations and share."""

    def __init__(
        self, specs: Mapping[str, UserSpec], document: Map, sites: Namespace, services: str, vos: Mapping[str, str]
    ):
        self.names = Namespace("user")
        self.sites: dict[str, str] = {}
        self.vos: dict[str, list[str]] = {}
        self.shares: dict[str, float] = {}
        known = dict.fromkeys(vos.values())
        for name, spec in specs.items():
            place = place_of(document, "workload", "users", name)
            limits.within(limits.USERS, len(self.sites) + (spec.count or 1), "users", place)
            with blaming(place, f"workload.users.{name}"):
                for vo in (vo for vo in spec.vo if vo not in known):
                    raise ValueError(f"no site is in the VO {vo!r}; {suggest(vo, known)}")
                users = self.names.define(name, spec.count, place)
                self.sites |= dict.fromkeys(users, sites.one(spec.site or services))
                self.vos |= dict.fromkeys(users if spec.vo else (), spec.vo)
                self.shares |= dict.fromkeys(users if spec.share != 1 else (), spec.share)
