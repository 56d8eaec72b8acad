"""What a plug-in can ask the grid to do with jobs and workers, and the answer that it gets."""

from tokens.base import Address, Message, ServiceMessage


class Receipt(ServiceMessage, frozen=True):
    """A receipt answers an order. It is true if the order was carried out, and otherwise `refusal` says why not."""

    refusal: str = ""

    def __bool__(self) -> bool:
        return not self.refusal


class MoveJob(Message, frozen=True):
    """This orders the compute element in whose queue the job named `job` waits to pass it on to the element `to`.

    The job joins the end of the queue there. It is refused if the job no longer waits, or could not run there.
    """

    job: str
    to: Address


class Resize(Message, frozen=True):
    """This orders a compute element to keep this many of its `workers` in service, from none to all that it has.

    A worker that is taken out gets no new job, and goes off when its running jobs have ended. Idle workers go first.
    """

    workers: int
