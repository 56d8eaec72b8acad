"""Follows the life of each file, from its first copy to its deletion."""

from collections.abc import Callable
from functools import partial

from actors.data.managing.choosing import InputChooser
from actors.data.managing.plan import DataPlan
from actors.data.managing.protection import CopyClaim, CopyKeeper
from actors.data.managing.recalls import Recalls
from actors.data.managing.register import CatalogEntry, Register
from actors.data.managing.rule_engine import RuleEngine, RuleExpires
from actors.data.storage import DELETED
from actors.platform.actor import GridActor
from actors.records import FileRow
from tokens import (
    AbandonFiles,
    Address,
    AwaitFiles,
    DataAppeared,
    DataFile,
    DeleteFile,
    FilesThere,
    FileWritten,
    Message,
)

_FILES_TO_COME = "the files that are still to be written"
_ROOM_TO_COME = "the rules that wait for room"


class KeepEnds(Message, frozen=True):
    """This timer ends the protection that a written copy has for the time given by `keep`."""

    file: str
    element: Address


class LifetimeEnds(Message, frozen=True):
    """This timer has all copies of a file deleted."""

    file: str


class ChoiceOverdue(Message, frozen=True):
    """This timer checks on a job that still waits for enough files to choose its inputs from."""

    give_up: Callable[[], None]

    def __repr__(self) -> str:
        return "ChoiceOverdue()"


class DataManager:
    """This part of the grid's catalog protects and deletes copies, and tells jobs when their files exist."""

    def __init__(self, catalog: GridActor, register: Register) -> None:
        self.keeper = CopyKeeper(catalog, register)
        self.rules = RuleEngine(catalog, register, self.keeper, self._expect_room)
        self.recalls = Recalls(catalog.grid, self.keeper)
        self._catalog = catalog
        self._grid = catalog.grid
        self._register = register
        self._choosers: list[InputChooser] = []
        self._planned: set[CatalogEntry] = set()
        """These are the scenario's files that have yet to be written."""
        self._keeps: dict[tuple[str, Address], CopyClaim] = {}
        self._expiries = 0
        """This counts the protections and lifetimes that have yet to end. Each end may free room."""
        self._is_open_for_room = False

    def follow_plan(self, plan: DataPlan, source: Address) -> None:
        """Take on the scenario's coming files, lifetimes and rules. `source` is told when each trigger appears."""
        catalog, register = self._catalog, self._register
        for file in plan.coming:
            register[file.name].file = file
            self._planned.add(register[file.name])
        if self._planned:
            catalog.hold(_FILES_TO_COME)
        for name, lifetime in plan.lifetimes:
            self._limit_life(register[name], lifetime)
        self._choosers = [InputChooser(pool, register) for pool in plan.pools]
        for rule in plan.rules:
            self.rules.add(rule)
        for unit in plan.triggers:
            register.when_there(unit.files, partial(self._announce, source, unit.name))
        self.keep_open_for_room()

    def on_written(self, news: FileWritten) -> None:
        """Register a copy that has been written, and protect it for as long as its `keep` says.

        A file that is written to tape passes through the library's buffer. Without a `keep`, it is protected there only
        until it is on the tape.
        """
        entry, tape = self._register[news.file.name], self._grid.storage[news.element].tape
        element, is_new = news.element if tape is None else tape.buffer, not entry.exists and not entry.is_deleted
        self.keeper.look_after(entry)
        if is_new:
            entry.file, entry.exists, entry.gone, entry.appeared = news.file, True, "", self._catalog.now
            self._limit_life(entry, news.lifetime)
        if element in entry.replicas:
            entry.replicas[element] = True
        if (news.keep is not None or tape is None) and (news.file.name, element) not in self._keeps:
            self._keeps[news.file.name, element] = CopyClaim(entry, element, False)
            self.keeper.claim(self._keeps[news.file.name, element])
            if news.keep is not None:
                self._expect_room(KeepEnds(news.file.name, element), news.keep)
        self._register.changed(entry)
        if tape is not None:
            self.rules.keep_on_tape(entry, news.element)
        if is_new:
            self._settle(entry)

    def on_copy_changed(self, entry: CatalogEntry, element: Address) -> None:
        """Update whether a file exists, after its copy at `element` has been added or removed.

        A copy that turns up after the file was deleted is deleted too.
        """
        if entry.is_deleted:
            if element in entry.replicas:
                self._delete_at(entry, element)
        elif entry.exists and not entry.replicas and not entry.masters:
            entry.exists, entry.gone = False, f"the last copy of {entry.file.name} was lost at {element}"
        elif entry.replicas and entry.gone and entry.appeared is not None:
            # The news of this copy was slower than that of the loss.
            entry.exists, entry.gone = True, ""
        if element not in entry.replicas and (keep := self._keeps.pop((entry.file.name, element), None)):
            self.keeper.drop(keep)

    def on_expiry(self, due: KeepEnds | LifetimeEnds | RuleExpires) -> None:
        """End the rule, the file or the protection whose time is up."""
        self._expiries -= 1
        if isinstance(due, RuleExpires):
            self.rules.on_expiry(due.duty)
        elif isinstance(due, LifetimeEnds):
            self._delete(self._register[due.file])
        elif keep := self._keeps.pop((due.file, due.element), None):
            self.keeper.drop(keep)

    def abandon(self, news: AbandonFiles) -> None:
        """Record that some awaited files will never be written, and tell whoever waits for them."""
        for entry in (each for each in map(self._register.__getitem__, news.files) if each.is_coming):
            entry.gone = f"{entry.file.name} will never exist: {news.reason}"
            self._record(entry, "abandoned", news.reason)
            self._register.changed(entry)
            self._settle(entry)

    def await_files(self, request: AwaitFiles, answer: Callable[[FilesThere], None]) -> None:
        """Call `answer` once all of a job's inputs exist, or with the reason why one never will.

        Inputs that the job draws from a pool are chosen first. If the request wants the files on disk, the answer also
        waits for their recall from tape.
        """

        def on_chosen(chosen: list[DataFile], refusal: str) -> None:
            files = list({file.name: file for file in (*request.files, *chosen)}.values())
            self._register.when_there([] if refusal else files, lambda gone: on_there(files, refusal or gone))

        def on_there(files: list[DataFile], refusal: str) -> None:
            entries = [self._register[file.name] for file in files]
            refusal = refusal or next((each.gone for each in entries if each.gone), "")
            there = partial(FilesThere, tuple(files if refusal else [each.file for each in entries]))
            if refusal or not request.wants_disk:
                answer(there(refusal))
            else:
                self.recalls.ask(request.job, entries, lambda failure: answer(there(failure)))

        for file in request.files:
            if self._register[file.name].is_coming and self._register[file.name] not in self._planned:
                unheard_of = AbandonFiles((file.name,), f"nothing wrote it within {self._grid.rules.give_up:g} s")
                self._catalog.set_timer(unheard_of, delay=self._grid.rules.give_up)
        if request.choice is None:
            on_chosen([], "")
            return
        chooser = self._choosers[request.choice.pool]
        chooser.choose(request.choice.draws, on_chosen)
        if request.is_maker and chooser.keeps_waiting(on_chosen):
            self._limit_wait(chooser, on_chosen, chooser.coming)

    def _limit_wait(self, chooser: InputChooser, then: Callable[[list[DataFile], str], None], coming: int) -> None:
        """Refuse a choice if none of its pool's files appears or is abandoned within the time `give_up`.

        Otherwise jobs that choose among each other's outputs could wait for ever, once their first files are gone.
        """
        give_up = self._grid.rules.give_up

        def look() -> None:
            if chooser.keeps_waiting(then) and chooser.coming != coming:
                self._limit_wait(chooser, then, chooser.coming)
            else:
                chooser.turn_away(then, f"none of the files that it chooses among has come to exist for {give_up:g} s")

        self._catalog.set_timer(ChoiceOverdue(look), delay=give_up)

    def keep_open_for_room(self) -> None:
        """Keep the run going for a rule that lacks room, but only while something that takes room will expire."""
        is_open = bool(self._expiries) and self.rules.waits_for_room
        if is_open != self._is_open_for_room:
            self._is_open_for_room = is_open
            (self._catalog.hold if is_open else self._catalog.release)(_ROOM_TO_COME)

    def _announce(self, source: Address, name: str, refusal: str) -> None:
        self._catalog.send(source, DataAppeared(name, refusal))

    def _settle(self, entry: CatalogEntry) -> None:
        """Tell those who wait for a file that it has appeared or never will, and stop expecting it."""
        self._register.settle(entry)
        if entry in self._planned:
            self._planned.remove(entry)
            if not self._planned:
                self._catalog.release(_FILES_TO_COME)

    def _expect_room(self, expiry: KeepEnds | LifetimeEnds | RuleExpires, delay: float) -> None:
        """Set the timer for an expiry, and count it among those that may free room."""
        self._expiries += 1
        self._catalog.set_timer(expiry, delay=delay)

    def _limit_life(self, entry: CatalogEntry, lifetime: float | None) -> None:
        if lifetime is not None and not entry.has_lifetime:
            entry.has_lifetime = True
            self._expect_room(LifetimeEnds(entry.file.name), lifetime)

    def _delete(self, entry: CatalogEntry) -> None:
        entry.is_deleted, entry.exists = True, False
        entry.gone = DELETED.format(entry.file.name)
        self._record(entry, "deleted", "")
        for element in (*entry.masters, *entry.replicas):
            self._delete_at(entry, element)
        self._register.changed(entry)

    def _delete_at(self, entry: CatalogEntry, element: Address) -> None:
        self._catalog.send(self._grid.nics[self._grid.storage[element].site], DeleteFile(entry.file, element))

    def _record(self, entry: CatalogEntry, event: str, reason: str) -> None:
        file = entry.file
        self._catalog.record("files", FileRow(file.name, file.size, self._catalog.now, None, event, None, reason))
