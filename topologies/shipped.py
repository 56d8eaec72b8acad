"""Finds the models and examples that come with the package."""

from pathlib import Path

from actors.plugin.settings import fold, suggest
from topologies.errors import Place, ScenarioError

_HERE = Path(__file__).parent
EXAMPLE_PREFIX = "example:"


def models() -> dict[str, Path]:
    """Return the file of each shipped model, by its name."""
    return {path.stem: path for path in sorted((_HERE / "models").glob("*.yaml"))}


def examples() -> dict[str, Path]:
    """Return the scenario file of each example, by its name. The other files in its folder belong to it."""
    return {path.parent.name: path for path in sorted((_HERE / "examples").glob("*/scenario.yaml"))}


def find_shipped(kind: str, name: str, known: dict[str, Path], place: Place | None = None) -> Path:
    """Return the file in `known` that has this name, in any letter case. Raises `ScenarioError` if none has."""
    for candidate, path in known.items():
        if fold(candidate) == fold(name):
            return path
    raise ScenarioError(f"there is no {kind} {name!r}; {suggest(name, known)}", place)


def scenario_path(source: str | Path) -> Path:
    """Return the scenario file of `example:NAME`, or any other source as a path."""
    if isinstance(source, str) and source.startswith(EXAMPLE_PREFIX):
        return find_shipped("example", source.removeprefix(EXAMPLE_PREFIX), examples())
    return Path(source)
