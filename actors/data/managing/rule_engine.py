"""Carries out replication rules, as Rucio does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from math import inf

from msgspec import Struct
from sortedcontainers import SortedList

from actors.data.managing.plan import ReplicationRule, Unit
from actors.data.managing.protection import CopyClaim, CopyKeeper
from actors.data.managing.register import CatalogEntry, Register
from actors.platform.actor import GridActor
from actors.records import RuleRow
from tokens import Address, Message

_Place = tuple[Address, ...]
_ENDLESS = 10**30
_LOOKING = "the search for room for rules"
_NO_ROOM = "too few of its places have room"


class _Duty(Struct, eq=False):
    """A duty is one rule applied to one file or dataset, with how far it has been met."""

    rule: ReplicationRule
    unit: Unit
    entries: list[CatalogEntry]
    due: float
    met: float | None = None
    reason: str = ""
    claims: dict[_Place, list[CopyClaim]] = {}
    unmet: set[CopyClaim] = set()
    by_file: dict[CatalogEntry, list[CopyClaim]] = {}
    refused: dict[_Place, None] = {}
    """These places have failed to make a copy. The latest to do so is last."""
    progressed: float = 0.0
    """This is when the duty began, or when the number of its missing copies last changed."""
    is_held: bool = False
    """This says whether the duty keeps the run from ending."""
    in_line: dict[_Place, tuple[int, int, _Duty]] = {}
    """While the duty lacks room, this holds its entry in the waiting line of each place."""
    is_over: bool = False

    def __repr__(self) -> str:
        return f"<rule {self.rule.name} for {self.unit.name}>"


class RuleExpires(Message, frozen=True):
    """This timer ends a rule for one file or dataset, so that its copies are no longer protected by it."""

    duty: _Duty


class RuleEngine:
    """The engine chooses places for each file or dataset as it appears, and claims copies until the rule expires."""

    def __init__(
        self, catalog: GridActor, register: Register, keeper: CopyKeeper, expire: Callable[[RuleExpires, float], None]
    ) -> None:
        """Begin with no duties. `expire` is given a timer and its delay for each duty whose rule has a lifetime."""
        self._catalog = catalog
        self._expire = expire
        self._storage = catalog.grid.storage
        self._register = register
        self._keeper = keeper
        self._duties: list[_Duty] = []
        self._lacking_room: set[_Duty] = set()
        self._lines: defaultdict[_Place, SortedList[tuple[int, int, _Duty]]] = defaultdict(SortedList)
        """The duties that lack room wait here for each place, in order of the bytes that they need there."""
        self._places_of: defaultdict[Address, dict[_Place, None]] = defaultdict(dict)
        self._freed: dict[_Place, None] = {}
        self._numbers = count()
        self._on_tape: set[tuple[CatalogEntry, Address]] = set()
        keeper.on_more_room = self._look_for_room_soon

    @property
    def waits_for_room(self) -> bool:
        return bool(self._lacking_room)

    def add(self, rule: ReplicationRule) -> None:
        """Apply a rule to each of its files and datasets as soon as that exists."""
        for unit in rule.units:
            self._register.when_there(unit.files, partial(self._begin, rule, unit))

    def keep_on_tape(self, entry: CatalogEntry, tape: Address) -> None:
        """Give a file that is written to a tape library a rule of its own, which is named after the library."""
        if (entry, tape) not in self._on_tape:
            self._on_tape.add((entry, tape))
            self._begin(ReplicationRule(tape, (), 1, ((tape,),), None), Unit(entry.file.name, (entry.file,)), "")

    def on_expiry(self, duty: _Duty) -> None:
        self._end(duty, duty.reason or "it expired first")
        for claim in (claim for claims in duty.claims.values() for claim in claims):
            self._keeper.drop(claim)

    def record(self) -> None:
        """Write a row of the table `rules` for each duty. This is done once, at the end of the run."""
        for duty in self._duties:
            size, reason = sum(file.size for file in duty.unit.files), "" if duty.met is not None else duty.reason
            self._catalog.record("rules", RuleRow(duty.rule.name, duty.unit.name, size, duty.due, duty.met, reason))

    def _begin(self, rule: ReplicationRule, unit: Unit, refusal: str) -> None:
        duty = _Duty(rule, unit, [self._register[file.name] for file in unit.files], self._catalog.now, None, refusal)
        self._duties.append(duty)
        if refusal:
            return
        if rule.lifetime is not None:
            self._expire(RuleExpires(duty), rule.lifetime)
        for entry in duty.entries:
            self._keeper.look_after(entry)
            entry.observers += (partial(self._follow, duty),)
        duty.progressed = duty.due
        self._choose_places(duty, next((entry.gone for entry in duty.entries if entry.gone), ""))

    def _choose_places(self, duty: _Duty, missing: str = "") -> None:
        """Claim copies at as many more places as the rule asks for. With a file `missing`, it cannot be met."""
        self._stop_waiting(duty)
        refused = list(duty.refused)
        ranked = sorted(
            (place for place in duty.rule.places if place not in duty.claims),
            key=lambda place: (refused.index(place) if place in refused else -1, *self._merit(duty, place)),
        )
        for place in ranked:
            if len(duty.claims) < duty.rule.copies and (elements := self._elements_at(duty, place)) is not None:
                self._claim(duty, place, elements)
        if missing:
            self._end(duty, missing)
            return
        if len(duty.claims) < duty.rule.copies:
            self._wait_for_room(duty, [place for place in ranked if place not in duty.claims])
        duty.reason = _NO_ROOM if duty.in_line else "" if duty.reason == _NO_ROOM else duty.reason
        self._take_stock(duty)

    def _wait_for_room(self, duty: _Duty, places: list[_Place]) -> None:
        """Put the duty in the waiting line of each of these places, to be tried again when one has more room."""
        self._lacking_room.add(duty)
        for place in places:
            lacking = (each for each in duty.entries if not any(self._keeper.is_counted(each, at) for at in place))
            # If the bytes would fit but the files do not divide among the elements, any more room is worth a try.
            needed = max(sum(each.file.size for each in lacking if each.exists), self._room_at(place) + 1)
            duty.in_line[place] = needed, next(self._numbers), duty
            self._lines[place].add(duty.in_line[place])
            for element in place:
                self._places_of[element][place] = None

    def _stop_waiting(self, duty: _Duty) -> None:
        self._lacking_room.discard(duty)
        while duty.in_line:
            place, entry = duty.in_line.popitem()
            self._lines[place].remove(entry)

    def _room_at(self, place: _Place) -> int:
        return sum(self._storage[each].capacity - self._keeper.committed[each] for each in place)

    def _merit(self, duty: _Duty, place: _Place) -> tuple[float, float]:
        """Return a place's sort key. One that has more of the data comes first, and then one that is less full."""
        held = sum(
            max(entry.file.size, 1)
            for entry in duty.entries
            if any(each in entry.replicas or each in entry.masters for each in place)
        )
        capacity = sum(_ENDLESS if self._storage[each].tape else self._storage[each].capacity for each in place)
        return -held, sum(self._keeper.committed[each] for each in place) / max(capacity, 1)

    def _elements_at(self, duty: _Duty, place: _Place) -> dict[CatalogEntry, Address] | None:
        """Choose an element of the place for each file, or return None if the files do not fit.

        A file goes to the element that has it already, or else to the one with the most room.
        """
        keeper, elements = self._keeper, {}
        room = {
            each: inf if self._storage[each].tape else self._storage[each].capacity - keeper.committed[each]
            for each in place
        }
        for entry in (each for each in duty.entries if each.exists):
            holders = (each for each in place if keeper.is_counted(entry, each) or each in entry.replicas)
            element = elements[entry] = next(holders, None) or max(room, key=room.__getitem__)
            if not keeper.is_counted(entry, element):
                room[element] -= entry.file.size
                if room[element] < 0:
                    return None
        return elements

    def _claim(self, duty: _Duty, place: _Place, elements: dict[CatalogEntry, Address]) -> None:
        claims = duty.claims[place] = []
        for entry, element in elements.items():
            is_permanent = duty.rule.lifetime is None and not entry.has_lifetime
            claims.append(claim := CopyClaim(entry, element, is_permanent, partial(self._on_refused, duty, place)))
            duty.by_file.setdefault(entry, []).append(claim)
            duty.unmet.update(() if _is_met(claim) else (claim,))
            self._keeper.claim(claim)

    def _on_refused(self, duty: _Duty, place: _Place, reason: str) -> None:
        """Move a failed copy to another place, if there is one. Otherwise the keeper simply orders it again."""
        if duty.is_over:
            return
        duty.reason = reason
        if len(duty.rule.places) > duty.rule.copies and place in duty.claims:
            self._leave(duty, place)
        # Its copies are still tried for, but the run no longer lasts for them.
        if self._catalog.now - duty.progressed >= self._catalog.grid.rules.give_up:
            self._keep_open(duty, False)

    def _leave(self, duty: _Duty, place: _Place) -> None:
        """Withdraw the duty's claims at a place that has failed it, and choose anew with that place ranked last."""
        duty.refused.pop(place, None)
        duty.refused[place] = None
        for claim in duty.claims.pop(place):
            duty.unmet.discard(claim)
            duty.by_file[claim.entry].remove(claim)
            self._keeper.drop(claim)
        self._choose_places(duty)

    def _follow(self, duty: _Duty, entry: CatalogEntry) -> None:
        """Update which of the duty's claims are met, after the copies of one of its files have changed."""
        if duty.is_over:
            return
        before = len(duty.unmet)
        for claim in duty.by_file.get(entry, ()):
            (duty.unmet.discard if entry.gone or _is_met(claim) else duty.unmet.add)(claim)
        if entry.gone and (duty.met is None or not any(each.exists for each in duty.entries)):
            self._end(duty, entry.gone)
        elif len(duty.unmet) != before:
            duty.progressed = self._catalog.now
            self._take_stock(duty)

    def _take_stock(self, duty: _Duty) -> None:
        """Note the time at which the duty is first met, and keep the run going while a claimed copy is missing."""
        if duty.met is None and not duty.unmet and len(duty.claims) == duty.rule.copies:
            duty.met = self._catalog.now
        self._keep_open(duty, bool(duty.unmet))

    def _keep_open(self, duty: _Duty, is_held: bool) -> None:
        if is_held != duty.is_held:
            duty.is_held, catalog = is_held, self._catalog
            (catalog.hold if is_held else catalog.release)(f"the rule {duty.rule.name} for {duty.unit.name}")

    def _end(self, duty: _Duty, reason: str) -> None:
        if not duty.is_over:
            duty.is_over, duty.reason = True, reason
            self._stop_waiting(duty)
            self._keep_open(duty, False)

    def _look_for_room_soon(self, element: Address) -> None:
        if places := [place for place in self._places_of[element] if self._lines[place]]:
            if not self._freed:
                self._catalog.hold(_LOOKING)
                self._catalog.when_settled(self._look_for_room)
            self._freed.update(dict.fromkeys(places))

    def _look_for_room(self) -> None:
        """Retry the duties that wait at places with more room.

        Those that need least come first, so that one which cannot fit holds up no other.
        """
        while self._freed:
            line = self._lines[place := next(iter(self._freed))]
            if line and line[0][0] <= self._room_at(place):
                self._choose_places(line[0][2])
            else:
                del self._freed[place]
        self._catalog.release(_LOOKING)


def _is_met(claim: CopyClaim) -> bool:
    return bool(claim.entry.replicas.get(claim.element)) or claim.element in claim.entry.masters
