"""The part of SimGrid's platform format that Gridstage can model. All else is refused by name."""

from collections.abc import Mapping
from typing import TypeVar

from topologies.documents.safe_xml import Element, attributes

T = TypeVar("T")

_IN_ZONE = "zone AS host cluster router link route zoneRoute ASroute prop"
_ROUTE = "src dst symmetrical"
# Each element's attributes, and the elements that it may hold.
_ALLOWED = {
    "platform": ("version", "config zone AS cluster"),
    "config": ("id", "prop"),
    "prop": ("id value", ""),
    "zone": ("id routing", f"{_IN_ZONE} host_link backbone cabinet"),
    "host": ("id speed core pstate coordinates", "prop disk"),
    "disk": ("id read_bw write_bw", "prop"),
    "cluster": (
        "id prefix suffix radical speed core bw lat sharing_policy bb_bw bb_lat bb_sharing_policy router_id topology "
        "loopback_bw loopback_lat limiter_link",
        "prop",
    ),
    "cabinet": ("id prefix suffix radical speed bw lat", ""),
    "router": ("id coordinates", ""),
    "link": ("id bandwidth latency sharing_policy", "prop"),
    "backbone": ("id bandwidth latency", ""),
    "host_link": ("id up down", ""),
    "route": (_ROUTE, "link_ctn"),
    "zoneRoute": (f"{_ROUTE} gw_src gw_dst", "link_ctn"),
    "link_ctn": ("id direction", ""),
}
_OLDER_NAMES = {"AS": "zone", "ASroute": "zoneRoute"}


def tag_of(element: Element) -> str:
    return _OLDER_NAMES.get(element.tag, element.tag)


def require_modelled(element: Element) -> None:
    """Raise ValueError if the element or one of its attributes is not one that Gridstage can model."""
    parent = element.getparent()
    if parent is not None and element.tag not in _ALLOWED[tag_of(parent)][1].split():
        raise ValueError(f"Gridstage cannot model <{element.tag}> inside <{parent.tag}>; remove it")
    if tag_of(element) not in _ALLOWED:
        raise ValueError("SimGrid's tags are case-sensitive")
    if tag_of(element) == "cluster":
        keyword(element, "topology", "FLAT", {"FLAT": None})
    for key, value in attributes(element):
        if value and key not in _ALLOWED[tag_of(element)][0].split():
            raise ValueError(f"Gridstage cannot model the attribute {key}; remove it")


def required(element: Element, key: str) -> str:
    """Return an attribute. Raises ValueError if it is missing."""
    value = element.get(key)
    if value is None:
        raise ValueError(f"the attribute {key} is missing")
    return value


def keyword(element: Element, key: str, default: str, meanings: Mapping[str, T]) -> T:
    """Return the meaning of an attribute's word, in any letter case. Raises ValueError for an unknown word."""
    value = element.get(key, default)
    for word, meaning in meanings.items():
        if word.lower() == value.strip().lower():
            return meaning
    raise ValueError(f'Gridstage cannot model {key}="{value}"; it takes {", ".join(meanings)}')
