"""Finds a scenario's model, and takes defaults from it."""

from pathlib import Path

from actors.plugin.settings import fold
from topologies.documents.files import is_document, read_document
from topologies.documents.shapes import KEYS, merged
from topologies.documents.tree import Map, find_key, place_of, text_of
from topologies.expansion.sites import section
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.sites import ModelSpec
from topologies.schema.validation import validate
from topologies.shipped import find_shipped, models


def read_model(document: Map) -> Map:
    """Read and validate the model that a scenario names, whether shipped or a file. Raises `ScenarioError`."""
    name = text_of(document.get("model", ScenarioSpec.model_fields["model"].default))
    path = Path(name) if is_document(Path(name)) else find_shipped("model", name, models(), place_of(document, "model"))
    model = read_document(path, "model")
    validate(ModelSpec, model, "", model.place)
    return model


def with_defaults(document: Map, model: Map) -> Map:
    """Return a copy of the scenario in which the model fills in what `policies` and `information` leave out."""
    result = document.without()
    for key in ("policies", "information"):
        defaults, own = section(model, key).without(), section(document, key)
        if key == "policies" and fold(_name_of(own.get("replication", defaults.get("replication")))) != "none":
            defaults = merged(defaults, section(model, "replicating"), KEYS)
        for name, value in defaults.items():
            # Settings for a policy that is not named are for the model's.
            if isinstance(own.get(name), Map) and not isinstance(value, Map) and not find_key(own[name], "name"):
                defaults[name] = Map(defaults.places[name])
                defaults[name].put("name", value, defaults.places[name])
        result.put(key, merged(defaults, own, KEYS), document.places.get(key, model.place))
    return result


def _name_of(policy: object) -> object:
    return policy.get(find_key(policy, "name") or "") if isinstance(policy, Map) else policy
