"""Stores each finished run of a study on disk as soon as it is known, so that the study can be resumed."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from gridstage.results.folders import OutputError, is_free
from gridstage.results.study import JOURNAL
from gridstage.studies.outcomes import RunOutcome

# A journal of format 1 lacks only the table finished_cells, and gets it here.
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS fingerprints (thing TEXT PRIMARY KEY, fingerprint TEXT);
    CREATE TABLE IF NOT EXISTS runs (scenario TEXT, seed INTEGER, outcome TEXT, PRIMARY KEY (scenario, seed));
    CREATE TABLE IF NOT EXISTS finished_cells (label TEXT PRIMARY KEY, scenario TEXT);
    COMMIT;
"""


class Journal:
    """The journal keeps runs by their scenario's file name and seed, with fingerprints of what they depend on."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def scenarios(self) -> set[str]:
        """Return the scenarios that have a stored run."""
        return {scenario for (scenario,) in self._database.execute("SELECT DISTINCT scenario FROM runs")}

    def finished_cells(self) -> dict[str, str]:
        """Return the scenario of each cell in the study's latest tables, by its label."""
        return dict(self._database.execute("SELECT label, scenario FROM finished_cells"))

    def changed(self, fingerprints: Mapping[str, str]) -> list[str]:
        """Return the things that are no longer as they were for the stored runs."""
        stored = dict(self._database.execute("SELECT thing, fingerprint FROM fingerprints"))
        return [thing for thing, now in fingerprints.items() if stored.get(thing, now) != now]

    def files_read(self) -> set[tuple[str, str]]:
        """Return the path and fingerprint of each file that a plug-in opened by itself in a stored run."""
        rows = self._database.execute("SELECT outcome FROM runs")
        return {file for (text,) in rows for file in _outcome(text).files_read.items()}

    def outcomes(self, scenario: str) -> dict[int, RunOutcome]:
        """Return a scenario's stored runs by their seeds."""
        rows = self._database.execute("SELECT seed, outcome FROM runs WHERE scenario = ?", [scenario])
        return {seed: _outcome(text) for seed, text in rows}

    def begin(self, fingerprints: Mapping[str, str], *, afresh: bool) -> None:
        """Store what the coming runs depend on. With `afresh`, all that was stored is discarded first."""
        with self._database:
            for table in ("runs", "fingerprints", "finished_cells") if afresh else ():
                self._database.execute(f"DELETE FROM {table}")
            self._database.executemany("REPLACE INTO fingerprints VALUES (?, ?)", fingerprints.items())

    def add(self, scenario: str, seed: int, outcome: RunOutcome) -> None:
        """Store a run. If it was repeated for a further metric, it keeps the earlier metrics too."""
        key = [scenario, seed]
        with self._database:
            stored = self._database.execute("SELECT outcome FROM runs WHERE scenario = ? AND seed = ?", key).fetchone()
            if stored is not None and (earlier := _outcome(stored[0])).digest == outcome.digest:
                outcome = replace(
                    outcome,
                    figures={**earlier.figures, **outcome.figures},
                    is_random=earlier.is_random or outcome.is_random,
                    files_read={**outcome.files_read, **earlier.files_read},
                )
            self._database.execute("REPLACE INTO runs VALUES (?, ?, ?)", [*key, json.dumps(asdict(outcome))])

    def finish(self, scenarios: Mapping[str, str]) -> None:
        """Note which cells the study's tables have from now on."""
        with self._database:
            self._database.execute("DELETE FROM finished_cells")
            self._database.executemany("INSERT INTO finished_cells VALUES (?, ?)", scenarios.items())


def _outcome(text: str) -> RunOutcome:
    return RunOutcome(**json.loads(text))


@contextmanager
def open_journal(folder: Path | None) -> Iterator[Journal]:
    """Open the folder's journal, or one in memory. It is locked meanwhile, so two studies cannot write one folder."""
    if folder is not None:
        if not is_free(folder) and not (folder / JOURNAL).is_file():
            raise OutputError(f"{folder} holds something other than a study; choose another folder")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make a folder {folder}: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(":memory:" if folder is None else folder / JOURNAL, timeout=1)) as database:
            database.executescript(_SCHEMA)
            yield Journal(database)
    except sqlite3.DatabaseError as error:
        cause = "another study is running there" if error.sqlite_errorname == "SQLITE_BUSY" else error
        raise OutputError(f"cannot use {folder}/{JOURNAL}: {cause}") from None
