"""Turns a pandas DataFrame into the entries of a section such as `workload.jobs` or `files`."""

from typing import Any

from topologies.documents.graphs import with_unit


def frame_entries(frame: Any) -> dict[str, dict[str, Any]]:
    """Return an entry for each row, with a key for each column. A missing value is left out, to take its default.

    Entries are named by the column `name`, or else by the index. Plain numbers are seconds and bytes, as in results.
    Raises `ValueError` if a name is missing, or if a name or a column is there twice.
    """
    if frame.columns.has_duplicates:
        raise ValueError(f"the column {frame.columns[frame.columns.duplicated()][0]} is there twice")
    named = next((frame.set_index(key) for key in frame.columns if str(key).strip().lower() == "name"), frame)
    if named.index.hasnans:
        raise ValueError("a row has no name")
    if named.index.has_duplicates:
        raise ValueError(f"the name {named.index[named.index.duplicated()][0]} is used twice; rename one")
    rows = zip(named.index, named.to_dict("records"), named.notna().to_numpy().tolist(), strict=True)
    return {
        str(name): {
            key: _value(key, cell) for (key, cell), is_there in zip(row.items(), present, strict=True) if is_there
        }
        for name, row, present in rows
    }


def _value(key: object, cell: Any) -> Any:
    if hasattr(cell, "total_seconds"):
        return cell.total_seconds()
    if isinstance(cell, str) and str(key).lower() == "inputs":
        return cell.replace(",", " ").split()
    return with_unit(str(key).lower(), cell)
