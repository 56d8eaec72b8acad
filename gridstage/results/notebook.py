"""Results as a few small tables, which a notebook shows in place of their `repr`."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any

_MOST_ROWS = 60


def html_table(title: str, header: Sequence[object], rows: Iterable[Sequence[Any]], notes: Iterable[str] = ()) -> str:
    """Return the HTML with which a notebook shows the first rows of a table, and some notes under it."""
    shown = list(islice(rows, _MOST_ROWS + 1))
    remarks = [f"Only the first {_MOST_ROWS} rows are shown."] * (len(shown) > _MOST_ROWS) + list(
        islice(notes, _MOST_ROWS)
    )
    body = "".join(_row("td", row) for row in shown[:_MOST_ROWS])
    table = f"<table><thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>"
    return f"<div><p><b>{escape(title)}</b></p>{table}{''.join(f'<p>{escape(each)}</p>' for each in remarks)}</div>"


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
