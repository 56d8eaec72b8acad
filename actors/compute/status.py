"""What a compute element tells the information service."""

from actors.compute.executor import Executor
from actors.platform.actor import GridActor
from director.actor import port_of
from tokens import Address, Claim, ClaimsSnapshot, ComputeStatus


class StatusReporter:
    """The reporter puts a compute element's status together, and sends it to the information service."""

    def __init__(self, element: GridActor, executor: Executor) -> None:
        self._element = element
        self._port = port_of(element)
        self._executor = executor
        self._workers = executor.spec.workers
        self._information: Address = element.settings.information
        self.is_followed = element.subscribers(ComputeStatus)
        self.up_since = 0.0
        self.received: dict[Address, int] = {}
        """The number of each sender's last dispatch to have arrived."""

    def push(self, next_up: tuple[Claim, ...] = (), backlog: float = 0.0, cores: int = 0, memory: int = 0) -> None:
        """Send the element's status to the information service, and to any subscribers.

        `next_up` has the jobs at the front of the queue, and `backlog` the seconds of work behind them. `cores` and
        `memory` are what all the waiting jobs want.
        """
        status = self.describe(next_up, backlog, cores, memory)
        self._port.send(self._information, status)
        if self.is_followed:
            self._element.publish(status)

    def describe(self, next_up: tuple[Claim, ...], backlog: float, cores: int, memory: int) -> ComputeStatus:
        """Return the element's status. The arguments describe its queue, as for `push`."""
        executor, pool = self._executor, self._executor.pool
        if executor.spec.time_shared:
            free, running, excess = self._as_if_queued()
        else:
            free, running, excess = pool.free_cores, executor.claims.snapshot(), 0
        return ComputeStatus(
            element=self._port.address,
            time=self._port.clock.now,
            received=tuple(self.received.items()),
            up_since=self.up_since,
            workers_down=pool.down,
            cores=pool.cores,
            free_cores=free,
            running=running,
            next_up=next_up,
            backlog=backlog,
            waiting_cores=cores + excess,
            wanted_memory=memory + executor.memory,
            workers=self._workers - len(pool.retired),
        )

    def _as_if_queued(self) -> tuple[int, ClaimsSnapshot, int]:
        """Describe a time-shared element as if it had a queue.

        Return its free cores, one claim for all the busy ones, and the cores that are wanted beyond all that it has.
        """
        executor, clock = self._executor, self._executor.pace.now
        assert executor.expected_work is not None
        wanted, work = executor.cores, executor.expected_work.total(clock)
        busy = min(wanted, executor.pool.cores)
        claims = {"": (self._element.now + work / busy, busy, executor.memory)} if busy else {}
        return executor.pool.cores - busy, ClaimsSnapshot(claims), wanted - busy
