"""The source's side of every transfer."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from actors.data.storage import SiteStorage
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from director import Priority, not_after
from tokens import Address, Endpoint, Message, Outcome, StartTransfer, Transfer, TransferEnded

# An empty file's way to the cache and its way from there to the worker may be reserved for one instant.
_READING = Priority.FOLLOWING + 1


class FlowDue(Message, frozen=True):
    transfer: Transfer


@dataclass
class _TaskData:
    """What the site's compute elements have made for one workflow, by task and element, and who waits for the rest."""

    made: dict[tuple[str, Address | None], Endpoint] = field(default_factory=dict)
    requests: dict[tuple[str, Address | None], dict[str, Transfer]] = field(default_factory=dict)


class Sender:
    """Starts a transfer when its file is there and, if it is reserved, its time has come. It locks what it reads."""

    def __init__(self, nic: GridActor, storage: SiteStorage) -> None:
        self._nic = nic
        self._storage = storage
        self._workflows: defaultdict[str, _TaskData] = defaultdict(_TaskData)

    def serve(self, transfer: Transfer) -> None:
        if transfer.flow is None:
            self.start(transfer)
        else:
            priority = _READING if transfer.purpose == "read" else Priority.FOLLOWING
            self._nic.set_timer(FlowDue(transfer), at=max(transfer.flow.start, self._nic.now), priority=priority)

    def start(self, transfer: Transfer) -> None:
        nic, element = self._nic, transfer.source.element
        store = self._storage.stores.get(element or "")
        is_locked = False
        if transfer.flow is not None and not not_after(nic.now, transfer.flow.start):
            return self._answer(transfer, "late")
        if transfer.maker is not None:
            workflow, task = transfer.maker
            data = self._workflows[workflow]
            if (task, element) not in data.made:
                data.requests.setdefault((task, element), {})[transfer.name] = transfer
                return None
            if transfer.destination == transfer.source:
                return self._answer(transfer, "arrived")
            transfer = replace(transfer, source=data.made[task, element])
        elif store is not None and store.is_down:
            ended = TransferEnded(transfer, "unreachable", (store.address,))
            return nic.send(transfer.requester, ended, delay=nic.grid.rules.timeout)
        elif store and transfer.purpose != "probe" and element not in nic.grid.masters[transfer.file.name]:
            replica = store.replicas.get(transfer.file.name)
            if replica is None or replica.state != "stored":
                return self._answer(transfer, "absent")
            # A reservation has counted its use already, and a job has counted the use of what its worker reads.
            if transfer.flow is None and transfer.purpose != "read":
                self._storage.use(replica, None, is_use=True)
            self._storage.lock(replica, transfer.name)
            is_locked = True
        tells_itself = (is_locked or transfer.flow is not None) and transfer.requester != nic.address
        ends = (nic.address, transfer.requester) if tells_itself else (transfer.requester,)
        return nic.send(NETWORK, StartTransfer(transfer, ends))

    def keep_edges(self, workflow: str, task: str, worker: Endpoint) -> None:
        """A task has finished at this worker, so the data of its edges can go to whoever has asked for it."""
        data = self._workflows[workflow]
        data.made[task, worker.element] = worker
        for transfer in data.requests.pop((task, worker.element), {}).values():
            self.start(transfer)

    def call_off(self, transfer: Transfer) -> None:
        if transfer.maker is not None and (data := self._workflows.get(transfer.maker[0])):
            data.requests.get((transfer.maker[1], transfer.source.element), {}).pop(transfer.name, None)

    def forget_workflow(self, workflow: str) -> None:
        self._workflows.pop(workflow, None)

    def lose_element(self, element: Address) -> None:
        for data in self._workflows.values():
            data.made = {key: worker for key, worker in data.made.items() if worker.element != element}

    def _answer(self, transfer: Transfer, outcome: Outcome) -> None:
        self._storage.release(transfer.name)
        self._nic.send(transfer.requester, TransferEnded(transfer, outcome))
