"""Following replication rules, as Rucio does."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from math import inf

from msgspec import Struct

from actors.data.managing.plan import Rule, Unit
from actors.data.managing.protection import Claim, Keeper
from actors.data.managing.register import Entry, Register
from actors.platform.actor import GridActor
from actors.records import RuleRow
from director import Timer
from tokens import Address, Message

_Place = tuple[Address, ...]
_ENDLESS = 10**30
_LOOKING = "the search for room for rules"
_NO_ROOM = "too few of its places have room"


class _Duty(Struct, eq=False):
    """What one rule demands for one file or dataset."""

    rule: Rule
    unit: Unit
    entries: list[Entry]
    due: float
    met: float | None = None
    reason: str = ""
    claims: dict[_Place, list[Claim]] = {}
    unmet: set[Claim] = set()
    by_file: dict[Entry, list[Claim]] = {}
    refused: dict[_Place, None] = {}
    """The places that have failed it, the latest last."""
    overdue: Timer | None = None
    """While it keeps the run open."""
    is_over: bool = False

    def __repr__(self) -> str:
        return f"<rule {self.rule.name} for {self.unit.name}>"


class RuleExpires(Message, frozen=True):
    duty: _Duty


class RuleOverdue(Message, frozen=True):
    duty: _Duty


class Rules:
    """Chooses the places for each file or dataset as it appears, and claims copies there until the rule expires."""

    def __init__(
        self, catalog: GridActor, register: Register, keeper: Keeper, expire: Callable[[RuleExpires, float], None]
    ) -> None:
        self._catalog = catalog
        self._expire = expire
        self._storage = catalog.grid.storage
        self._register = register
        self._keeper = keeper
        self._duties: list[_Duty] = []
        self._lacking_room: dict[str, OrderedDict[_Duty, None]] = {}
        """By rule."""
        self._on_tape: set[tuple[Entry, Address]] = set()
        self._will_look = False
        keeper.on_more_room = self._look_for_room_soon

    @property
    def waits_for_room(self) -> bool:
        return any(self._lacking_room.values())

    def add(self, rule: Rule) -> None:
        self._lacking_room[rule.name] = OrderedDict()
        for unit in rule.units:
            self._register.when_there(unit.files, partial(self._begin, rule, unit))

    def keep_on_tape(self, entry: Entry, tape: Address) -> None:
        """A file that is written to a tape library has a rule of its own, which is named after the library."""
        if (entry, tape) not in self._on_tape:
            self._on_tape.add((entry, tape))
            self._lacking_room.setdefault(tape, OrderedDict())
            self._begin(Rule(tape, (), 1, ((tape,),), None), Unit(entry.file.name, (entry.file,)), "")

    def on_expiry(self, duty: _Duty) -> None:
        self._end(duty, duty.reason or "it expired first")
        for claim in (claim for claims in duty.claims.values() for claim in claims):
            self._keeper.drop(claim)

    def on_overdue(self, duty: _Duty) -> None:
        """Its copies are still tried for, but the run no longer lasts for them."""
        duty.reason = duty.reason or f"no copy was made for {self._catalog.grid.rules.give_up:g} s"
        self._keep_open(duty, False)

    def record(self) -> None:
        for duty in self._duties:
            size, reason = sum(file.size for file in duty.unit.files), "" if duty.met is not None else duty.reason
            self._catalog.record("rules", RuleRow(duty.rule.name, duty.unit.name, size, duty.due, duty.met, reason))

    def _begin(self, rule: Rule, unit: Unit, refusal: str) -> None:
        duty = _Duty(rule, unit, [self._register[file.name] for file in unit.files], self._catalog.now, None, refusal)
        self._duties.append(duty)
        if refusal:
            return
        if rule.lifetime is not None:
            self._expire(RuleExpires(duty), rule.lifetime)
        for entry in duty.entries:
            self._keeper.look_after(entry)
            entry.observers += (partial(self._follow, duty),)
        self._choose_places(duty)

    def _choose_places(self, duty: _Duty) -> bool:
        """Claim copies at as many more places as the rule asks for. False if too few have room."""
        refused = list(duty.refused)
        ranked = sorted(
            (place for place in duty.rule.places if place not in duty.claims),
            key=lambda place: (refused.index(place) if place in refused else -1, *self._merit(duty, place)),
        )
        for place in ranked:
            if len(duty.claims) < duty.rule.copies and (elements := self._elements_at(duty, place)) is not None:
                self._claim(duty, place, elements)
        line = self._lacking_room[duty.rule.name]
        if len(duty.claims) < duty.rule.copies:
            line[duty], duty.reason = None, _NO_ROOM
        else:
            line.pop(duty, None)
            duty.reason = "" if duty.reason == _NO_ROOM else duty.reason
        self._take_stock(duty, has_progressed=False)
        return duty not in line

    def _merit(self, duty: _Duty, place: _Place) -> tuple[float, float]:
        """A place that has more of the data comes first, and then one that is less full."""
        held = sum(
            max(entry.file.size, 1)
            for entry in duty.entries
            if any(each in entry.replicas or each in entry.masters for each in place)
        )
        capacity = sum(_ENDLESS if self._storage[each].tape else self._storage[each].capacity for each in place)
        return -held, sum(self._keeper.committed[each] for each in place) / max(capacity, 1)

    def _elements_at(self, duty: _Duty, place: _Place) -> dict[Entry, Address] | None:
        """For each file, the element there that has it, or else the one with most room. None if they do not fit."""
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

    def _claim(self, duty: _Duty, place: _Place, elements: dict[Entry, Address]) -> None:
        claims = duty.claims[place] = []
        for entry, element in elements.items():
            is_permanent = duty.rule.lifetime is None and not entry.has_lifetime
            claims.append(claim := Claim(entry, element, is_permanent, partial(self._on_refused, duty, place)))
            duty.by_file.setdefault(entry, []).append(claim)
            duty.unmet.update(() if _is_met(claim) else (claim,))
            self._keeper.claim(claim)

    def _on_refused(self, duty: _Duty, place: _Place, reason: str) -> None:
        """Go to another place if there is one. Otherwise the copy is simply ordered again."""
        duty.reason = reason
        if len(duty.rule.places) == duty.rule.copies or place not in duty.claims:
            return
        duty.refused.pop(place, None)
        duty.refused[place] = None
        for claim in duty.claims.pop(place):
            duty.unmet.discard(claim)
            duty.by_file[claim.entry].remove(claim)
            self._keeper.drop(claim)
        self._choose_places(duty)

    def _follow(self, duty: _Duty, entry: Entry) -> None:
        if duty.is_over:
            return
        before = len(duty.unmet)
        for claim in duty.by_file.get(entry, ()):
            (duty.unmet.discard if entry.gone or _is_met(claim) else duty.unmet.add)(claim)
        if entry.gone and (duty.met is None or not any(each.exists for each in duty.entries)):
            self._end(duty, entry.gone)
        elif len(duty.unmet) != before:
            self._take_stock(duty, has_progressed=True)

    def _take_stock(self, duty: _Duty, *, has_progressed: bool) -> None:
        if duty.met is None and not duty.unmet and len(duty.claims) == duty.rule.copies:
            duty.met = self._catalog.now
        if has_progressed or not duty.unmet or not duty.refused:
            self._keep_open(duty, bool(duty.unmet))

    def _keep_open(self, duty: _Duty, is_open: bool) -> None:
        """Keep the run open for it, but for no longer than `give_up` without progress."""
        catalog, was_open = self._catalog, duty.overdue is not None
        if duty.overdue is not None:
            duty.overdue.cancel()
        duty.overdue = catalog.set_timer(RuleOverdue(duty), delay=catalog.grid.rules.give_up) if is_open else None
        if is_open != was_open:
            (catalog.hold if is_open else catalog.release)(f"the rule {duty.rule.name} for {duty.unit.name}")

    def _end(self, duty: _Duty, reason: str) -> None:
        if not duty.is_over:
            duty.is_over, duty.reason = True, reason
            self._lacking_room[duty.rule.name].pop(duty, None)
            self._keep_open(duty, False)

    def _look_for_room_soon(self) -> None:
        if self.waits_for_room and not self._will_look:
            self._will_look = True
            self._catalog.hold(_LOOKING)
            self._catalog.when_settled(self._look_for_room)

    def _look_for_room(self) -> None:
        self._will_look = False
        for line in self._lacking_room.values():
            while line and self._choose_places(next(iter(line))):
                pass
        self._catalog.release(_LOOKING)


def _is_met(claim: Claim) -> bool:
    return bool(claim.entry.replicas.get(claim.element)) or claim.element in claim.entry.masters
