"""What a scheduler has learnt from the refusals of one request."""

from collections.abc import Iterable

from msgspec import Struct, field

from actors.platform.rules import widened
from tokens import Address, Reserved


class RetryHints(Struct):
    """These hints say what the next try of a request should do differently."""

    margin: float = 0.0
    """Extra seconds to leave for tokens, which take longer than usual on a detour."""
    unavailable: set[tuple[Address, str]] = field(default_factory=set)
    """Each element that lacks a file or the room for it, with the file's name. A silent service has an empty name."""

    def learn(self, answers: Iterable[Reserved]) -> tuple[str, bool]:
        """Take note of the refusals, and return the first one's reason and whether another try could do better."""
        refusals = [answer for answer in answers if answer.refusal]
        news = {answer.unavailable for answer in refusals if answer.unavailable} - self.unavailable
        self.unavailable |= news
        was_late = any(answer.was_late for answer in refusals)
        self.margin = widened(self.margin) if was_late else self.margin
        return refusals[0].refusal, bool(news) or was_late
