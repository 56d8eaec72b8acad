"""A way to wait for an answer that may rightly take any time."""

from contextlib import suppress
from typing import Any

from actors.platform.actor import GridActor
from director import AskTimeout
from tokens import Address, Ping, Token


async def ask_while_reachable(asker: GridActor, other: Address, question: Token) -> Any:
    """Ask a catalog or a NIC, and return the answer, or None once it has been out of reach for `give_up`.

    The question is repeated for as long as the other answers a `Ping`, so it must be safe to ask twice.
    """
    timeout = asker.grid.rules.timeout and asker.grid.rules.give_up
    while True:
        with suppress(AskTimeout):
            return await asker.ask(other, question, timeout=timeout)
        try:
            await asker.ask(other, Ping(), timeout=timeout)
        except AskTimeout:
            return None
