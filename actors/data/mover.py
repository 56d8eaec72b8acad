"""The requester's side of every transfer: asking a source, waiting for it, and trying again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from actors.data.errands import Errand
from actors.data.sending import Sender
from actors.platform.actor import GridActor
from actors.platform.memo import Memo
from actors.platform.rules import pause_after
from director import LAST, Timer, not_after
from director.actor import port_of
from tokens import CallOff, DataFile, Ending, Endpoint, Message, Outcome, Suspicion, Transfer, TransferEnded

_NOTHING = DataFile("", 0)


class Move(Struct, eq=False):
    """A move is a transfer that this NIC waits for. Whoever wants the same file there too joins its `errands`."""

    transfer: Transfer
    errands: list[Errand]
    settle: Callable[[bool], bool] | None = None
    """This is told whether the bytes have arrived, before the errands are. It returns whether they could be kept."""
    others: Sequence[Endpoint] = ()
    """The sources to ask in turn if this one fails to begin."""
    unreachable: tuple[Endpoint, ...] = ()
    timer: Timer | None = None
    followers: tuple[Callable[[], None], ...] | None = ()
    """The functions to call when the first byte of a watched transfer arrives. It is None once that has happened."""


@dataclass(eq=False)
class _Blockage:
    """A source cannot be reached from a site. It is probed for as long as any errand waits for it."""

    since: float
    timer: Timer
    waiting: dict[Errand, None] = field(default_factory=dict)


class ProbeDue(Message, frozen=True):
    """It is time to test again whether a source can be reached from a site."""

    source: Endpoint
    site: str


class Mover:
    """The mover requests transfers, turns to other sources when one fails, and probes those that are out of reach."""

    def __init__(self, nic: GridActor, sender: Sender) -> None:
        self._nic = nic
        self._grid = nic.grid
        self._port = port_of(nic)
        self._patience = Memo(nic.patience)
        self._sender = sender
        self._moves: dict[str, Move] = {}
        self._blockages: dict[tuple[Endpoint, str], _Blockage] = {}
        self._count = 0

    @property
    def has_blockages(self) -> bool:
        """Whether any source is known to be out of reach."""
        return bool(self._blockages)

    def new_name(self) -> str:
        """Return a name for a transfer that is unique in the run."""
        self._count += 1
        return f"{self._nic.address}#{self._count}"

    def request(self, move: Move) -> None:
        """Ask the source's NIC for a transfer, and see it through."""
        transfer, port = move.transfer, self._port
        self._moves[transfer.name] = move
        source = self._grid.nics[transfer.source.site]
        if source == port.address:
            self._sender.serve(transfer)
        else:
            port.send_at(source, transfer, port.clock.now, timeout=self._patience[source])

    def expect(self, move: Move, arrival: float) -> None:
        """Wait for a reserved transfer, and take it as too late if it has not come at its time."""
        self._moves[move.transfer.name] = move
        overdue = TransferEnded(move.transfer, "late")
        move.timer = self._nic.set_timer(overdue, at=max(arrival, self._nic.now), priority=LAST)

    def call_off(self, move: Move) -> None:
        """Withdraw the request for a transfer, unless it is over."""
        if move.timer is not None:
            move.timer.cancel()
        if self._moves.pop(move.transfer.name, None) is not None:
            self._nic.send(self._grid.nics[move.transfer.source.site], CallOff(move.transfer))

    def reachable(self, sources: Sequence[Endpoint], site: str) -> Sequence[Endpoint]:
        """Return the sources that are not known to be out of reach of the site."""
        blocked = self._blockages
        return [each for each in sources if (each, site) not in blocked] if blocked else sources

    def wait_for(self, errand: Errand, sources: Sequence[Endpoint], site: str) -> None:
        """Stall an errand until one of these sources answers."""
        errand.failing_since.setdefault(errand.name, self._nic.now)
        for source in sources:
            self._block(source, site, 0.0).waiting[errand] = None
        errand.stall()

    def reopen(self, source: Endpoint, site: str) -> None:
        """Note that a source can be reached again, and resume the errands that wait for it."""
        if blockage := self._blockages.pop((source, site), None):
            blockage.timer.cancel()
            for errand in _still_waiting(blockage):
                errand.resume()

    def on_probe_due(self, due: ProbeDue) -> None:
        """Test a source with an empty transfer, or forget its blockage if nothing waits for it any more."""
        if not _still_waiting(self._blockages[due.source, due.site]):
            del self._blockages[due.source, due.site]
            return
        probe = Transfer(self.new_name(), _NOTHING, due.source, Endpoint(due.site), "probe", "", self._nic.address)
        self.request(Move(probe, [], partial(self._after_probe, due, self._blockages[due.source, due.site])))

    def on_began(self, transfer: Transfer) -> None:
        if move := self._moves.get(transfer.name):
            followers, move.followers = move.followers, None
            for follower in followers or ():
                follower()
            for errand in (each for each in move.errands if each.is_open):
                errand.began(transfer)

    def on_ended(self, ended: TransferEnded) -> None:
        """Take in the end of a transfer. Tell a reservation's planner what was down, and start any next leg."""
        transfer, outcome = ended.transfer, ended.outcome
        if ended.broken_at and transfer.flow is not None:
            since = self._nic.now - (self._grid.rules.timeout or 0.0)
            for name in ended.broken_at:
                self._nic.send(transfer.flow.planner, Suspicion(name, True, since))
        if transfer.requester != self._nic.address:
            return
        if transfer.onward is None:
            self.end(ended)
        elif outcome == "arrived":
            self._sender.serve(transfer.onward)
        else:
            self._nic.send(transfer.onward.requester, TransferEnded(transfer.onward, outcome))

    def end(self, ended: TransferEnded) -> None:
        """Deal with a transfer's outcome: ask the next source if it never began, or else tell those who wait."""
        transfer, has_arrived = ended.transfer, ended.outcome == "arrived"
        if (move := self._moves.pop(transfer.name, None)) is None:
            return
        if has_arrived:
            move.transfer = transfer
        elif self._asks_another(move, ended.outcome):
            return
        if move.timer is not None:
            move.timer.cancel()
        is_kept = move.settle is None or move.settle(has_arrived)
        for errand in move.errands:
            if not errand.is_open:
                continue
            if has_arrived and is_kept:
                errand.arrived(transfer)
            elif transfer.flow is not None:
                status: Ending = "late" if ended.outcome == "late" else "lost"
                errand.fail(status, f"the reserved transfer of {errand.name} did not come")
            else:
                errand.broke_off(ended.sent)
                self._try_again(errand, move, ended)

    def _asks_another(self, move: Move, outcome: Outcome) -> bool:
        """Note that a source has failed. If the transfer never began, ask the next, and say whether there was one."""
        source = move.transfer.source
        if outcome == "unreachable":
            move.unreachable += (source,)
        for errand in move.errands if outcome == "absent" else ():
            errand.lacking |= {source}
        if not move.others or outcome not in ("absent", "unreachable"):
            return False
        move.transfer, move.others = replace(move.transfer, source=move.others[0], origins=()), move.others[1:]
        self.request(move)
        return True

    def _try_again(self, errand: Errand, move: Move, ended: TransferEnded) -> None:
        """Begin an errand again, or give it up once it has failed for `give_up`.

        A first break is tried again at once. After that, a source that fails must answer a probe first.
        """
        source, give_up = move.transfer.source, self._grid.rules.give_up
        waited = self._nic.now - errand.failing_since.setdefault(errand.name, self._nic.now)
        if waited >= give_up:
            errand.give_up(give_up)
            return
        site = (move.transfer.onward or move.transfer).destination.site
        # The source is not to blame if the destination was down.
        is_broken = ended.outcome == "broken" and ended.transfer.destination.element not in ended.broken_at
        for each in (*move.unreachable, *[source] * (is_broken and waited > 0)):
            self._block(each, site, waited)
        errand.last_broken = source
        errand.begin()

    def _block(self, source: Endpoint, site: str, waited: float) -> _Blockage:
        """Mark a source as out of reach of a site, unless it is already, and plan its first probe."""
        if (source, site) not in self._blockages:
            timer = self._nic.set_timer(ProbeDue(source, site), delay=pause_after(waited))
            self._blockages[source, site] = _Blockage(self._nic.now - waited, timer)
        return self._blockages[source, site]

    def _after_probe(self, due: ProbeDue, blockage: _Blockage, has_answered: bool) -> bool:
        """Reopen a source that has answered.

        Otherwise give up the errands that are overdue, and plan the next probe.
        """
        if self._blockages.get((due.source, due.site)) is not blockage:
            return True
        if has_answered:
            self.reopen(due.source, due.site)
            return True
        now, give_up = self._nic.now, self._grid.rules.give_up
        again = now + pause_after(now - blockage.since)
        for errand in _still_waiting(blockage):
            limit = errand.failing_since[errand.name] + give_up
            if not_after(limit, now) and errand.is_open:
                errand.give_up(give_up)
            again = min(again, max(limit, now))
        blockage.timer = self._nic.set_timer(due, at=again)
        return True


def _still_waiting(blockage: _Blockage) -> list[Errand]:
    """Drop the errands that no longer wait for a blocked source, and return the rest."""
    blockage.waiting = {each: None for each in blockage.waiting if each.is_open and each.is_stalled}
    return list(blockage.waiting)
