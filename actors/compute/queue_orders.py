"""The handling of the orders that a plug-in can give a compute element."""

from collections.abc import Callable

from actors.compute.admission import Admission
from actors.compute.executor import Executor
from actors.compute.pilots import Pilots
from actors.compute.queue import Queue
from actors.failures.quiet import JobMoves
from actors.platform.actor import GridActor
from actors.platform.grid import FAILURES
from tokens import Address, Ending, Entrusted, Job, JobEnded, MoveJob, Resize, RunJob


def move_job(
    move: MoveJob, element: GridActor, admission: Admission, take_off: Callable[[RunJob, Ending, str], JobEnded]
) -> str:
    """Send a waiting job to another element's queue. Return why that is refused, or an empty string if it is done."""
    if not isinstance(admission, Queue):
        return "its cores are reserved, so it waits in no queue"
    if (order := admission.waiting_order(move.job)) is None:
        return f"it is not waiting at {element.address}"
    if refusal := _why_not_move(order.job, element, move.to):
        return refusal
    attempt = take_off(order, "recalled", "").attempt
    if element.grid.rules.detection is not None:
        element.send(FAILURES, JobMoves())
        due = element.now + element.grid.latency(element.address, move.to)
        element.send(order.report_to, Entrusted(move.job, attempt, move.to, element.now, due, is_move=True))
    names = order.report_to, f"{order.dispatch_id}>", attempt
    element.send(move.to, RunJob(order.job, order.locations, *names, suspects=order.suspects))
    return ""


def _why_not_move(job: Job, element: GridActor, to: Address) -> str:
    if job.worker_group is not None:
        return "it is a pilot"
    if job.task is not None and job.task.is_deployed:
        return "its workflow's plan counts on its running here"
    if to == element.address or to not in element.grid.compute:
        return f"{to} is no other compute element"
    return "" if any(each.address == to for each, _ in element.grid.fitting.able(job)) else f"{to} cannot run it"


def resize(order: Resize, executor: Executor, admission: Admission, pilots: Pilots) -> str:
    """Change how many workers are in service. Return why that is refused, or an empty string if it is done."""
    if not isinstance(admission, Queue):
        return "its cores are reserved ahead, so its workers must stay in service"
    if executor.spec.time_shared:
        return "with time sharing every job uses all its workers, so none can be drained"
    if order.workers not in range(executor.spec.workers + 1):
        return f"it can have from 0 to {executor.spec.workers} workers in service"
    before = len(executor.pool.retired)
    executor.resize(int(order.workers))
    pilots.drain(executor.pool.retired)
    admission.resized(has_shrunk=len(executor.pool.retired) > before)
    return ""
