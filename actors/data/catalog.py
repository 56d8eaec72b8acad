"""The ReplicaCatalog."""

from collections import deque
from functools import cached_property
from operator import attrgetter
from typing import Any

from pydantic import Field

from actors.data.managing.manager import ChoiceOverdue, DataManager, KeepEnds, LifetimeEnds
from actors.data.managing.plan import DataPlan
from actors.data.managing.protection import OrderAgain
from actors.data.managing.register import Register
from actors.data.managing.rule_engine import RuleExpires
from actors.platform.actor import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from director import Question, Unacknowledged, handles
from tokens import (
    AbandonFiles,
    Address,
    AwaitFiles,
    FilesResolved,
    FileWritten,
    InputsUsed,
    Ping,
    Protect,
    ProtectionChanged,
    ReplicaAdded,
    ReplicaRemoved,
    ResolveFiles,
    RoomWanted,
)

_NAME_OF = attrgetter("name")


@register
class ReplicaCatalog(GridActor):
    """Knows which elements hold each file, as far as it has been told.

    The grid's own catalog also manages the files: it follows the rules, protects copies and deletes them.
    """

    class Settings(GridActor.Settings):
        parent: Peer | None = Field(
            None, description="A site's own catalog keeps this catalog of the whole grid informed."
        )

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._parent: Address | None = self.settings.parent
        self._register = Register(self.grid)
        self._locate = self._register.locations.__getitem__
        self._passed_on: deque[tuple[Address, Question | None]] = deque()
        self._subscribers = {kind: self.subscribers(kind) for kind in (ReplicaAdded, ReplicaRemoved)}

    @cached_property
    def _manager(self) -> DataManager:
        return DataManager(self, self._register)

    def on_stop(self) -> None:
        self._manager.rules.record()

    @handles(ResolveFiles)
    def on_resolve(self, request: ResolveFiles) -> FilesResolved | None:
        """Say where files are, and keep the answers in the order of the questions.

        A site's catalog passes a question on to the grid's if it concerns files that come and go.
        """
        if self._parent is None or (not self._passed_on and self.grid.are_lasting(request.files)):
            return FilesResolved(tuple(map(self._locate, map(_NAME_OF, request.files))))
        self._passed_on.append((self.sender or "", self.defer()))
        self.send(self._parent, request)
        return None

    @handles(FilesResolved)
    def on_parents_answer(self, resolved: FilesResolved) -> None:
        """Pass the answer of the grid's catalog on to the actor that has waited longest."""
        asker, question = self._passed_on.popleft()
        if question is None:
            self.send(asker, resolved)
        else:
            self.answer(question, resolved)

    @handles(ReplicaAdded, ReplicaRemoved)
    def on_change(self, news: ReplicaAdded | ReplicaRemoved) -> None:
        """Register a replica that has come or gone, and tell the parent catalog or the subscribers."""
        entry = self._register.note_copy(news.file, news.element, type(news) is ReplicaAdded)
        if self._parent is not None:
            self.send(self._parent, news)
        else:
            if entry is not None and (entry.observers or entry.has_lifetime):
                self._manager.on_copy_changed(entry, news.element)
            if self._subscribers[type(news)]:
                self.publish(news)
        if entry is not None:
            self._register.changed(entry)

    @handles(FileWritten)
    def on_file_written(self, news: FileWritten) -> None:
        if self._parent is not None:
            self.send(self._parent, news)
        else:
            self._manager.on_written(news)
            self._manager.keep_open_for_room()

    @handles(DataPlan)
    def on_data_plan(self, plan: DataPlan) -> None:
        self._manager.follow_plan(plan, self.sender or "")

    @handles(AwaitFiles)
    def on_await_files(self, request: AwaitFiles) -> None:
        question = self.defer()
        assert question is not None
        self._manager.await_files(request, lambda there: self.answer(question, there))

    @handles(AbandonFiles)
    def on_abandon_files(self, news: AbandonFiles) -> None:
        self._manager.abandon(news)

    @handles(ChoiceOverdue)
    def on_choice_overdue(self, due: ChoiceOverdue) -> None:
        due.give_up()

    @handles(InputsUsed)
    def on_inputs_used(self, news: InputsUsed) -> None:
        self._manager.recalls.release(news.job)

    @handles(ProtectionChanged)
    def on_protection_changed(self, news: ProtectionChanged) -> None:
        self._manager.keeper.on_changed(news)
        self._manager.keep_open_for_room()

    @handles(Unacknowledged)
    def on_unacknowledged(self, silence: Unacknowledged) -> None:
        """Take a `Protect` order that did not arrive as refused."""
        order = silence.token
        assert isinstance(order, Protect)
        refusal = f"{order.element} cannot be reached"
        self.on_protection_changed(ProtectionChanged(order.file.name, order.element, False, refusal))

    @handles(OrderAgain)
    def on_order_again(self, due: OrderAgain) -> None:
        self._manager.keeper.on_order_again(due)

    @handles(RoomWanted)
    def on_room_wanted(self, news: RoomWanted) -> None:
        self._manager.keeper.on_room_wanted(news.element, news.size)

    @handles(KeepEnds, LifetimeEnds, RuleExpires)
    def on_expiry(self, due: KeepEnds | LifetimeEnds | RuleExpires) -> None:
        self._manager.on_expiry(due)
        self._manager.keep_open_for_room()

    @handles(Ping)
    def on_ping(self, ping: Ping) -> Ping:
        return ping
