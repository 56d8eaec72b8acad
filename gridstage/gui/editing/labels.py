"""Holds the words that the GUI uses for a scenario's keys and errors."""

import re

from actors.plugin.settings import fold
from gridstage.gui.editing.keys import KeyPath

_LABELS = {
    "attach": "Attached sites",
    "background": "Background load",
    "between": "Ends",
    "ccr": "Ratio of data time to run time",
    "count": "How many",
    "files.at": "Stored at",
    "failures.at": "Begins at",
    "for": "Lasts for",
    "for_each": "One for each of",
    "of": "Made of",
    "rules.at": "Kept at",
    "workload.at": "Stored at",
    "active": "Active at once",
    "keep": "Protected for",
    "read": "Share that is read",
    "give_up": "Give up after",
    "include": "Included files",
    "length": "Work for each core",
    "max": "Most",
    "min": "Least",
    "nic": "Network interface",
    "p": "Chance (p)",
    "random": "Random network",
    "runtime": "Run time",
    "sd": "Standard deviation",
    "services": "Site of the services",
    "submit": "Submitted at",
    "table": "Table of jobs",
    "use": "Composite",
    "vo": "Virtual organisation",
    "with": "Parameters",
}
_COMMON = {
    *("name", "description", "seed", "use", "count", "type", "workers", "cores", "speed", "capacity"),
    *("length", "runtime", "interval", "inputs", "size", "copies", "files", "target", "at", "for"),
}
_REWORDED = {
    r"^\S+ is missing$": "this needs a value",
    r"; list at least one under sites": "; add one on the canvas",
    r"; add a link under network\.links": "; draw a link",
    r"^unknown key ('.*?');": r"there is no setting \1, so empty this field;",
    r"; add one, as in \w+: ": "; give one, such as ",
    r"^type is missing; .*": "choose a type",
    r"^give either length or runtime$": "give either the work for each core or a run time",
    r" under with$": " among its parameters",
    r"a valid integer(, [^,]*)?, but": "a whole number, but",
    r"a valid number(, [^,]*)?, but": "a number, but",
    r"^List should have at (least|most) (\d+) items? after validation, not \d+, but got .*": r"give at \1 \2",
    r"expected keys with values": "expected a group of settings",
}


def label_of(key: KeyPath) -> str:
    """Return the label of the field at `key`. A key that has no label of its own is shown much as it is written."""
    if key[-2:-1] in (("with",), ("parameters",)):
        return str(key[-1])  # The user has named it.
    own = fold(key[-1])
    return _LABELS.get(f"{key[0]}.{own}") or _LABELS.get(own) or own.replace("_", " ").capitalize()


def is_common(holder: KeyPath, setting: str) -> bool:
    """Say whether a setting is in view even while it is optional and has no value."""
    return setting in _COMMON or (setting == "latency" and holder[:1] == ("network",))


def whereabouts(key: KeyPath, entries: frozenset[KeyPath], known: int) -> str:
    """Return the path to a field as the page shows it, from its site or job down to its own label.

    `entries` are the keys of the draft's named entries, beyond its sites and actors. The first `known` steps are left
    out.
    """
    steps: list[str] = []
    for depth, step in enumerate(key[known:], known + 1):
        section = key[depth - 2] if depth > 1 else None
        is_part = section == "actors" or (depth == 2 and section in ("sites", "composites"))
        if is_part or isinstance(step, int) or key[:depth] in entries:
            noun = label_of(key[: depth - 1]).removesuffix("s")
            steps[-1:] = [f"{noun} {step + 1 if isinstance(step, int) else step}"]
        else:
            steps.append(label_of(key[:depth]))
    return " › ".join(steps[1:] if len(steps) > 1 and steps[0] == "Workload" else steps)  # noqa: RUF001


def reworded(message: str) -> str:
    """Adapt an error message to the GUI, where the field is in view and links are drawn on a canvas."""
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return message
