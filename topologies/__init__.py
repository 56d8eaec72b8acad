"""Scenario files: reading, validating and writing them, and building the Director that one describes."""

from topologies.building import build
from topologies.documents.overrides import parse_override
from topologies.errors import ScenarioError
from topologies.saving import converted, save_resolved
from topologies.scenario import Scenario, load, load_without_plugins
from topologies.schema.json_schema import json_schema
from topologies.shipped import examples, models

__all__ = [
    "Scenario",
    "ScenarioError",
    "build",
    "converted",
    "examples",
    "json_schema",
    "load",
    "load_without_plugins",
    "models",
    "parse_override",
    "save_resolved",
]
