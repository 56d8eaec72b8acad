"""The source's side of every transfer."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from actors.data.dispatches import DispatchState
from actors.data.outlet import Outlet
from actors.data.storage import SiteStorage
from actors.data.transfer_queue import TransferQueue
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from director import Priority, not_after
from director.actor import port_of
from tokens import Abort, Address, Endpoint, Message, Outcome, StartTransfer, Transfer, TransferEnded

# An empty file's way to the cache and its way from there to the worker may be reserved for one instant.
_READING = Priority.FOLLOWING + 1


class FlowDue(Message, frozen=True):
    """The reserved time of a transfer has come."""

    transfer: Transfer


@dataclass
class _TaskData:
    """This has the tasks of one workflow that have finished at the site, and the requests that wait for the others."""

    made: dict[tuple[str, Address | None], Endpoint] = field(default_factory=dict)
    requests: dict[tuple[str, Address | None], dict[str, Transfer]] = field(default_factory=dict)


class Sender:
    """The sender starts a transfer when its file is there and any reserved time has come. It locks what it reads."""

    def __init__(self, nic: GridActor, storage: SiteStorage) -> None:
        self._nic = nic
        self._port = port_of(nic)
        self._storage = storage
        self._masters, self._tapes = nic.grid.masters, nic.grid.tapes
        self._workflows: defaultdict[str, _TaskData] = defaultdict(_TaskData)
        self.outputs: dict[tuple[str, Endpoint], DispatchState] = {}
        """The files that finished jobs keep at their workers until they are written, each with its job."""
        self.outlet = Outlet(nic, storage, self._is_still_there)
        self._called_off: set[str] = set()
        self.queue = TransferQueue(nic, self.outlet) if nic.grid.rules.transfers.has_effect else None
        self.relay: Callable[[Transfer], None] = self.start
        """This gets the transfers whose files must first come to one of the site's disks."""

    def serve(self, transfer: Transfer) -> None:
        """Take a request for a transfer: relay it, start it now, or wait for its reserved time."""
        if transfer.origins or (transfer.source.element in self._tapes and transfer.purpose != "probe"):
            self.relay(transfer)
        elif transfer.flow is None:
            self.start(transfer)
        else:
            priority = _READING if transfer.purpose == "read" else Priority.FOLLOWING
            self._nic.set_timer(FlowDue(transfer), at=max(transfer.flow.start, self._nic.now), priority=priority)

    def start(self, transfer: Transfer) -> None:
        """Lock a transfer's file and send it, or answer why it cannot be sent. An edge waits until it is made."""
        nic, element = self._nic, transfer.source.element
        store = self._storage.stores.get(element or "")
        is_locked = False
        if transfer.flow is not None and not not_after(nic.now, transfer.flow.start):
            return self.answer(transfer, "late")
        if transfer.maker is not None:
            workflow, task = transfer.maker
            data = self._workflows[workflow]
            if (task, element) not in data.made:
                data.requests.setdefault((task, element), {})[transfer.name] = transfer
                return None
            if transfer.destination == transfer.source:
                return self.answer(transfer, "arrived")
            transfer = replace(transfer, source=data.made[task, element])
        elif store is not None and store.is_down:
            ended = TransferEnded(transfer, "unreachable", (store.address,))
            return nic.send(transfer.requester, ended, delay=nic.grid.rules.timeout)
        elif store and transfer.purpose != "probe" and element in self._masters[transfer.file.name]:
            if transfer.file.name in store.deleted_masters and transfer.flow is None:
                return self.answer(transfer, "absent")
        elif store and transfer.purpose != "probe":
            replica = store.replicas.get(transfer.file.name)
            # A reservation has counted its use already, and a job has counted the use of what its worker reads.
            is_new_read = transfer.flow is None and transfer.purpose != "read"
            if replica is None or replica.state != "stored" or (replica.is_expired and is_new_read):
                return self.answer(transfer, "absent")
            if is_new_read:
                self._storage.use(replica, None, is_use=True)
            self._storage.lock(replica, transfer.name)
            is_locked = True
        return self.launch(transfer, is_locked)

    def launch(self, transfer: Transfer, is_locked: bool) -> None:
        """Send a file that is at hand, once it is the transfer's turn."""
        own, requester, queue = self._nic.address, transfer.requester, self.queue
        if queue is not None and not queue.takes(transfer):
            queue = None
        if queue is None and transfer.purpose == "write" and not self._is_still_there(transfer):
            self.answer(transfer, "absent")
            return
        tells_itself = (is_locked or transfer.flow is not None or queue is not None) and requester != own
        start = StartTransfer(
            transfer, (own, requester) if tells_itself else (requester,), transfer.part, transfer.rate
        )
        if queue is not None:
            queue.add(start)
        elif transfer.origins or (self._tapes and self.outlet.library_of(transfer)):
            self.outlet.send(start)
        else:
            self._port.send(NETWORK, start)

    def keep_edges(self, workflow: str, task: str, worker: Endpoint) -> None:
        """Note that a task has finished at this worker, and send the data of its edges to whoever has asked for it."""
        data = self._workflows[workflow]
        data.made[task, worker.element] = worker
        for transfer in data.requests.pop((task, worker.element), {}).values():
            self.start(transfer)

    def call_off(self, transfer: Transfer) -> None:
        """Stop a transfer that is no longer wanted. An edge is dropped only if it is still waiting to be made."""
        if transfer.purpose != "edge":
            self._called_off.add(transfer.name)
            self._port.send(NETWORK, Abort(transfer.name))
        elif transfer.maker is not None and (data := self._workflows.get(transfer.maker[0])):
            data.requests.get((transfer.maker[1], transfer.source.element), {}).pop(transfer.name, None)

    def forget_workflow(self, workflow: str) -> None:
        self._workflows.pop(workflow, None)

    def lose_element(self, element: Address) -> None:
        """Forget the edges that a compute element kept, since it has died."""
        for data in self._workflows.values():
            data.made = {key: worker for key, worker in data.made.items() if worker.element != element}

    def _is_still_there(self, transfer: Transfer) -> bool:
        """Say whether a transfer can still be sent. A failure may have taken its file while it waited for its turn."""
        file, source = transfer.file, transfer.source
        if transfer.name in self._called_off:
            return False
        if transfer.maker is not None:
            data = self._workflows.get(transfer.maker[0])
            return data is not None and (transfer.maker[1], source.element) in data.made
        if transfer.purpose in ("write", "output") and source.element is not None:
            return (file.name, source) in self.outputs and self.outputs[file.name, source].is_open
        store = self._storage.stores.get(source.element or "")
        if store is None or store.is_down or transfer.purpose == "probe" or transfer.flow is not None:
            return True
        if (replica := store.replicas.get(file.name)) is None:
            return self._storage.master_at(store, file) is not None
        # It may be another replica than the one that was locked.
        self._storage.lock(replica, transfer.name)
        return replica.state == "stored" or bool(transfer.origins)

    def answer(self, transfer: Transfer, outcome: Outcome) -> None:
        """End a transfer that moves no bytes: lift its locks, and tell its requester the outcome."""
        self._storage.release(transfer.name)
        self._port.send(transfer.requester, TransferEnded(transfer, outcome))
