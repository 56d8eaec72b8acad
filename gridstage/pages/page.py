"""Sections of figures and tables, rendered as one file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gridstage.pages.figures import Figure


@dataclass(frozen=True)
class Panel:
    """A figure, or several to choose among by name, or a table whose first row is its header."""

    title: str
    caption: str = ""
    figure: Figure | None = None
    choices: Mapping[str, Figure] = field(default_factory=dict)
    table: Sequence[Sequence[object]] = ()
    wide: bool = True

    @property
    def figures(self) -> list[Figure]:
        return [self.figure] if self.figure else list(self.choices.values())


def render(template: str, sections: Mapping[str, Iterable[Panel]], **values: Any) -> str:
    """A section without panels is left out."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("gridstage.pages", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    shown = {title: listed for title, panels in sections.items() if (listed := list(panels))}
    return environment.get_template(template).render(sections=shown, plotly=_plotly_script(), **values)


def _plotly_script() -> str:
    """Found without importing plotly, which is slow."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("reports need plotly; install it")
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
