"""Sections of figures and tables, rendered as one file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gridstage.pages.figures import Figure

_MOST_BYTES_OF_CHOICES = 650_000


class JobName(str):
    """This marks a job's name in a table, so that it can be clicked for the job's story."""


@dataclass(frozen=True)
class Panel:
    """A panel shows a figure, or several to choose among by name, or a table whose first row is its header."""

    title: str
    caption: str = ""
    figure: Figure | None = None
    choices: Sequence[tuple[str, Figure]] = ()
    table: Sequence[Sequence[object]] = ()
    wide: bool = True
    has_log_axes: bool = False
    """Whether the reader may switch its axes to a logarithmic scale."""

    @property
    def figures(self) -> list[Figure]:
        return [self.figure] if self.figure else [figure for _, figure in self.choices]


def choice(title: str, caption: str, names: Sequence[str], draw: Callable[[int], Figure], wide: bool = True) -> Panel:
    """Return a panel with a menu of figures, one for each name, for as many as keep the page small."""
    from jinja2.utils import htmlsafe_json_dumps

    choices, room = [], _MOST_BYTES_OF_CHOICES
    for index, name in enumerate(names):
        choices.append((name, draw(index)))
        if (room := room - len(htmlsafe_json_dumps(choices[-1], separators=(",", ":")))) < 0:
            break
    caption += f" The menu has only the first {len(choices):,} of {len(names):,} entries." * (len(choices) < len(names))
    return Panel(title, caption, choices=choices, wide=wide)


def first_of(shown: int, total: int, which: str = "first") -> str:
    """Return a sentence for a caption if some entries are left out, and else an empty text."""
    return f"Only the {which} {shown:,} of {total:,} are shown." if shown < total else ""


def render(template: str, sections: Mapping[str, Iterable[Panel]], **values: Any) -> str:
    """Fill a template with these sections and values. A section without panels is left out."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("gridstage.pages", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["job"] = lambda cell: isinstance(cell, JobName)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    shown = {title: listed for title, panels in sections.items() if (listed := list(panels))}
    return environment.get_template(template).render(sections=shown, plotly=_plotly_script(), **values)


def _plotly_script() -> str:
    """Read plotly's script without importing plotly, which is slow."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("reports need plotly; install it")
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
