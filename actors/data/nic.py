"""The NIC, which handles all the transfers and the storage of one site."""

from collections.abc import Callable
from functools import partial
from typing import Any

from actors.data.dispatches import DispatchState
from actors.data.fetching import Fetcher
from actors.data.handoff import Handoff
from actors.data.mover import Mover, ProbeDue
from actors.data.prefetching import AheadPrefetcher, EagerPrefetcher
from actors.data.relaying import Relay
from actors.data.result_delivery import ResultDelivery
from actors.data.room import RoomOverdue, RoomQueue
from actors.data.sending import FlowDue, Sender
from actors.data.staging import Staging
from actors.data.storage import ALREADY_THERE, DELETED, SiteStorage
from actors.data.storage_orders import StorageOrders
from actors.data.streaming import StreamedPart
from actors.data.transfer_queue import SetupOver
from actors.platform.actor import GridActor
from actors.platform.grid import PRODUCTION
from actors.plugin.registry import register
from actors.records import OrderRow
from director import Question, Timer, Unacknowledged, handles
from director.actor import port_of
from tokens import (
    Address,
    Booking,
    CallOff,
    Condition,
    CreateFile,
    DataFile,
    DataVerdict,
    DeleteFile,
    Endpoint,
    Fetch,
    ForgetWorkflow,
    FreeStorage,
    GatherData,
    HoldStorage,
    Hurry,
    KeepResults,
    Message,
    Ping,
    Prefetch,
    Protect,
    ProtectionChanged,
    ReadPart,
    Receipt,
    Release,
    Replicate,
    ResolveFiles,
    RunJob,
    StageInputs,
    StartTransfer,
    StorageHeld,
    Token,
    Transfer,
    TransferBegan,
    TransferEnded,
    Unprotect,
)


class StorageTimedOut(Message, frozen=True):
    """The NIC's connection to a dead storage element has timed out."""

    element: Address


@register
class NIC(GridActor):
    """Tracks every transfer in and out of its site, and keeps account of what the site's storage elements hold.

    It has a connection to each of the site's elements. When one dies, the NIC hangs on it until the timeout.
    """

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._port = port_of(self)
        self._tapes = self.grid.tapes
        self._storage = SiteStorage(self)
        self._sender = Sender(self, self._storage)
        self._mover = Mover(self, self._sender)
        self._fetcher = Fetcher(self, self._storage, self._mover)
        self._staging = Staging(self, self._storage, self._mover, self._fetcher)
        self._prefetcher = (EagerPrefetcher if self.grid.rules.prefetch == "eager" else AheadPrefetcher)(self._staging)
        self._handoff = Handoff(self._mover)
        self._room = RoomQueue(self, self._storage)
        self._relay = Relay(self, self._storage, self._room, self._sender, self._fetcher)
        self._orders = StorageOrders(self, self._storage, self._room, self._mover, self._fetcher)
        self._sender.relay, self._room.free_up = self._relay.serve, self._prefetcher.free_up
        self._dispatches: dict[str, DispatchState] = {}
        self._timeouts: dict[Address, Timer] = {}

    @handles(GatherData)
    def on_gather_data(self, request: GatherData) -> None:
        """Get what a job needs before it can have cores. If it has just given its cores back, release its data."""
        order, dispatch = request.order, self._state_of(request.order)
        if dispatch.worker is not None:  # it has given its cores back
            dispatch.worker, dispatch.round, dispatch.ready = None, dispatch.round + 1, []
            dispatch.streamed.clear()
            self._storage.release(order.dispatch_id)
            self._call_off_moves(dispatch)
            self._prefetcher.drop(dispatch)
            dispatch.say_if_available()
            return
        if order.slot is not None:
            self._staging.expect(dispatch, order.slot)
        if order.job.task is not None:
            self._handoff.gather(dispatch, order.job.task)

    @handles(Prefetch)
    def on_prefetch(self, request: Prefetch) -> None:
        if request.order.job.access == "stream":
            return
        dispatch = self._state_of(request.order)
        self._unless_hung(
            lambda: (
                self._prefetcher.add(dispatch, request.rank) if dispatch.is_open and dispatch.worker is None else None
            )
        )

    @handles(StageInputs)
    def on_stage_inputs(self, request: StageInputs) -> None:
        """Bring the inputs of a job that has its cores to its worker."""
        order, worker = request.order, request.worker
        dispatch = self._state_of(order)
        if order.slot is not None:
            self._staging.hand_over_reserved(dispatch, order.slot)
            return
        dispatch.worker = worker
        if self._prefetcher.jobs:
            self._prefetcher.drop(dispatch)
        if order.job.task is not None:
            self._handoff.read(dispatch, worker)
        if self._storage.has_deleted and (expired := self._storage.first_expired(order.job.inputs)):
            dispatch.lose("failed", DELETED.format(expired.name))
        elif order.job.access == "stream":  # it asks for each part when it needs it, once its edges have been read
            self._staging.look_for(dispatch, worker, order.dispatch_id, [])
            dispatch.hand_over()
        elif self._staging.hung is None:
            self._staging.stage(dispatch, worker)
        else:
            dispatch.inputs_missing = len(order.job.inputs)
            self._staging.hung.append(partial(self._stage_if_open, dispatch, worker))

    @handles(ReadPart)
    def on_read_part(self, request: ReadPart) -> None:
        if (dispatch := self._dispatches.get(request.dispatch_id)) and dispatch.worker is not None:
            StreamedPart(dispatch, request, self._staging).begin()

    @handles(Release)
    def on_release(self, release: Release) -> None:
        """Lift a job's locks, and stop whatever is being fetched for it alone."""
        self._storage.release(release.dispatch_id)
        if dispatch := self._dispatches.pop(release.dispatch_id, None):
            dispatch.is_open = False
            if self._prefetcher.jobs:
                self._prefetcher.drop(dispatch)
            if dispatch.moves:
                self._call_off_moves(dispatch)
            if dispatch.order.job.task is not None:
                self._handoff.drop(dispatch)

    @handles(KeepResults)
    def on_keep_results(self, request: KeepResults) -> None:
        job = request.order.job
        if job.task is not None:
            self._sender.keep_edges(job.task.workflow, job.name, request.worker)
        if job.output or job.outputs:
            ResultDelivery(self._state_of(request.order), request.worker, self._mover, self._sender)

    @handles(ForgetWorkflow)
    def on_forget_workflow(self, request: ForgetWorkflow) -> None:
        self._sender.forget_workflow(request.workflow)
        self._handoff.forget_workflow(request.workflow)

    @handles(Replicate)
    def on_replicate(self, request: Replicate) -> None:
        if request.transfers:
            self._fetcher.expect(request.transfers, ())
        else:
            self._unless_hung(partial(self._reply, self.defer(), partial(self._replicate, request)))

    @handles(CreateFile)
    def on_create_file(self, order: CreateFile) -> None:
        is_own = bool(order.job) or self.sender == PRODUCTION
        self._orders.create(order, self._later_receipt(order, is_recorded=not is_own))

    @handles(Fetch)
    async def on_fetch(self, order: Fetch) -> None:
        if not isinstance(order.file, DataFile) or self.grid.catalog is None:
            raise ValueError(f"Fetch needs a DataFile and a model with a catalog, but got {order.file!r}")
        answer = self._later_receipt(order, is_recorded=True)
        (where,) = (await self.ask(self.grid.catalog, ResolveFiles((order.file,)))).locations
        self._orders.fetch(order.file, where, answer)

    @handles(Protect)
    def on_protect(self, order: Protect) -> None:
        self._orders.protect(order, self.sender or "")

    @handles(Unprotect)
    def on_unprotect(self, order: Unprotect) -> ProtectionChanged:
        if replica := self._storage.stores[order.element].replicas.get(order.file):
            self._storage.protect(replica, False)
        return ProtectionChanged(order.file, order.element, False)

    @handles(DeleteFile)
    def on_delete_file(self, order: DeleteFile) -> None:
        self._prefetcher.let_go_of(order.file)
        self._storage.delete(order.file, self._storage.stores[order.element])

    @handles(RoomOverdue)
    def on_room_overdue(self, news: RoomOverdue) -> None:
        self._room.on_overdue(news.request)

    @handles(Ping)
    def on_ping(self, ping: Ping) -> Ping:
        return ping

    @handles(HoldStorage)
    def on_hold_storage(self, request: HoldStorage) -> None:
        self._unless_hung(
            partial(self._reply, self.defer(), partial(self._storage.hold, request.locks, request.spaces))
        )

    @handles(FreeStorage)
    def on_free_storage(self, request: FreeStorage) -> StorageHeld:
        return self._storage.free(request.locks, request.spaces)

    @handles(Transfer)
    def on_transfer(self, transfer: Transfer) -> None:
        self._sender.serve(transfer)

    @handles(FlowDue)
    def on_flow_due(self, due: FlowDue) -> None:
        self._sender.start(due.transfer)

    @handles(CallOff)
    def on_call_off(self, request: CallOff) -> None:
        self._sender.call_off(request.transfer)

    @handles(TransferEnded)
    def on_transfer_ended(self, ended: TransferEnded) -> None:
        """Take in the end of a transfer, from a tape library or the network, unless the transfer queue retries it."""
        if self.sender in self._tapes:
            self._sender.outlet.pass_on(ended)
        elif self._sender.queue is None or not self._sender.queue.will_try_again(ended):
            self._storage.release(ended.transfer.name)
            self._mover.on_ended(ended)

    @handles(StartTransfer)
    def on_drive_ready(self, start: StartTransfer) -> None:
        """Start a transfer for which a tape library has a drive ready."""
        self._sender.outlet.let_out(start)

    @handles(TransferBegan)
    def on_transfer_began(self, news: TransferBegan) -> None:
        self._mover.on_began(news.transfer)

    @handles(Hurry)
    def on_hurry(self, hurry: Hurry) -> None:
        self._relay.hurry(hurry.name)
        if self._sender.queue is not None:
            self._sender.queue.hurry(hurry.name)

    @handles(SetupOver)
    def on_setup_over(self, news: SetupOver) -> None:
        assert self._sender.queue is not None
        self._sender.queue.on_setup_over(news.transfer)

    @handles(Unacknowledged)
    def on_unacknowledged(self, silence: Unacknowledged) -> None:
        assert isinstance(silence.token, Transfer)
        self._mover.end(TransferEnded(silence.token, "unreachable"))

    @handles(ProbeDue)
    def on_probe_due(self, due: ProbeDue) -> None:
        self._mover.on_probe_due(due)

    @handles(Condition)
    def on_condition(self, condition: Condition) -> None:
        """React to the failure or the repair of one of the site's elements."""
        element, store = condition.target, self._storage.stores.get(condition.target)
        if store is None:
            if condition.dead:
                self._lose_compute_element(element)
            return
        if condition.dead and store.spec.tape:
            self._sender.outlet.lose_library(element)
        elif condition.dead and not store.is_down:
            self._timeouts[element] = self.set_timer(StorageTimedOut(element), delay=self.grid.rules.timeout)
            self._staging.hung = self._staging.hung or []
        self._storage.follow(condition)
        if not condition.dead:
            self.on_storage_timed_out(StorageTimedOut(element))
            self._mover.reopen(store.endpoint, self.site)

    @handles(StorageTimedOut)
    def on_storage_timed_out(self, news: StorageTimedOut) -> None:
        """Stop hanging on a storage element. Once the NIC hangs on none, do the work that was put off."""
        if news.element in self._timeouts:
            self._timeouts.pop(news.element).cancel()
        if not self._timeouts:
            hung, self._staging.hung = self._staging.hung, None
            for work in hung or ():
                work()

    def _state_of(self, order: RunJob) -> DispatchState:
        """Return the state of a dispatch, and create it at first use."""
        if (dispatch := self._dispatches.get(order.dispatch_id)) is None:
            dispatch = self._dispatches[order.dispatch_id] = DispatchState(self, self._port, order, self.sender or "")
        return dispatch

    def _stage_if_open(self, dispatch: DispatchState, worker: Endpoint) -> None:
        if dispatch.is_open:
            self._staging.stage(dispatch, worker)

    def _later_receipt(self, order: CreateFile | Fetch, *, is_recorded: bool) -> Callable[[str], None]:
        """Return a function that answers the order being handled later on. It takes the refusal, if any."""
        sender, question = self.sender, self.defer()

        def answer(refusal: str) -> None:
            if is_recorded:
                what = type(order).__name__, sender, self.address, order.file.name, self.site
                self.record("orders", OrderRow(self.now, *what, "refused" if refusal else "done", refusal))
            self._reply(question, partial(Receipt, refusal))

        return answer

    def _call_off_moves(self, dispatch: DispatchState) -> None:
        """Stop the transfers to a worker that the job has left, since they would only take bandwidth from others."""
        moves, dispatch.moves = dispatch.moves, ()
        for move in moves:
            self._mover.call_off(move)

    def _unless_hung(self, work: Callable[[], None]) -> None:
        """Do some work now or, while the NIC hangs on a dead storage element, when that is over."""
        if self._staging.hung is None:
            work()
        else:
            self._staging.hung.append(work)

    def _reply(self, question: Question | None, answer: Callable[[], Token]) -> None:
        """Call `answer`, and send its result as the reply if the order came by `ask`."""
        token = answer()
        if question is not None:
            self.answer(question, token)

    def _replicate(self, request: Replicate) -> DataVerdict:
        """Begin to copy a file to the site's cache, and return the verdict on whether that could be done."""
        file, fetcher = request.file, self._fetcher
        if self._storage.find(file, Endpoint(self.site)):
            return DataVerdict(None, ALREADY_THERE)
        if not (sources := fetcher.reachable(fetcher.holders(request.locations))):
            return DataVerdict(None, "no path: no holder can be reached")
        if (replica := self._storage.admit(file)) is None:
            return DataVerdict(None, "no space")
        fetcher.fetch(file, sources, replica, "")
        return DataVerdict(Booking())

    def _lose_compute_element(self, element: Address) -> None:
        """Drop what a dead compute element kept. Its jobs' locks stay until their connections have timed out."""
        self._sender.lose_element(element)
        self._handoff.lose_element(element)
        for dispatch_id, dispatch in self._dispatches.items():
            if dispatch.element == element:
                dispatch.is_open = False
                self.set_timer(Release(dispatch_id), delay=self.grid.rules.timeout)
