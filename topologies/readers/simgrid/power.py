"""The properties of SimGrid's energy plug-in, as a compute element's `power`."""

from typing import Any

from actors.plugin.quantities import NUMBER, POWER
from topologies.documents.safe_xml import Element

_STATES, _OFF = "wattage_per_state", "wattage_off"


def gives_power(prop: Element) -> bool:
    owner = prop.getparent()
    is_of_workers = owner is not None and owner.tag in ("host", "cluster")
    return is_of_workers and prop.get("id") in (_STATES, _OFF) and _STATES in _properties(owner)


def power_of(owner: Element, state: int, states: int) -> dict[str, Any]:
    """Return the setting `power` for one power state of a host, or nothing if it gives none.

    Each power state has `idle:all cores` or `idle:least load:all cores`, in watts.
    """
    given = _properties(owner)
    if _STATES not in given:
        return {}
    listed = given[_STATES].split(",")
    if len(listed) <= state:
        raise ValueError(f"{_STATES} has {len(listed)} states, and speed has {states}")
    watts = listed[state].split(":")
    if len(watts) not in (2, 3):
        raise ValueError(f"write a state of {_STATES} as idle:all or idle:least:all, and not {listed[state][:40]!r}")
    power = {"idle": watts[0], "active": watts[-2], "busy": watts[-1], "off": given.get(_OFF, "0")}
    return {"power": {key: POWER.write(NUMBER.read(text)) for key, text in power.items()}}


def _properties(owner: Any) -> dict[str, str]:
    return {each.get("id", ""): each.get("value", "") for each in owner if each.tag == "prop"}
