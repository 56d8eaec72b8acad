"""The finished runs of a study, each on disk as soon as it is known."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from gridstage.results.folders import OutputError
from gridstage.results.study import JOURNAL
from gridstage.studies.worker import Outcome

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS fingerprints (thing TEXT PRIMARY KEY, fingerprint TEXT);
    CREATE TABLE IF NOT EXISTS runs (scenario TEXT, seed INTEGER, outcome TEXT, PRIMARY KEY (scenario, seed));
    COMMIT;
"""


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def changed(self, fingerprints: Mapping[str, str]) -> list[str]:
        """The things that are no longer as they were for the stored runs."""
        if self._database.execute("SELECT 1 FROM runs").fetchone() is None:
            return []
        stored = dict(self._database.execute("SELECT * FROM fingerprints"))
        return [thing for thing, now in fingerprints.items() if stored.get(thing, now) != now]

    def begin(self, fingerprints: Mapping[str, str], *, afresh: bool) -> None:
        with self._database:
            for table in ("runs", "fingerprints") if afresh else ():
                self._database.execute(f"DELETE FROM {table}")
            self._database.executemany("REPLACE INTO fingerprints VALUES (?, ?)", fingerprints.items())

    def outcomes(self, scenario: str) -> dict[int, Outcome]:
        rows = self._database.execute("SELECT seed, outcome FROM runs WHERE scenario = ?", [scenario])
        return {seed: Outcome(**json.loads(text)) for seed, text in rows}

    def add(self, scenario: str, seed: int, outcome: Outcome) -> None:
        with self._database:
            self._database.execute(
                "REPLACE INTO runs VALUES (?, ?, ?)", [scenario, seed, json.dumps(outcome._asdict())]
            )


@contextmanager
def open_journal(folder: Path | None) -> Iterator[Journal]:
    """It stays locked meanwhile, so that two studies cannot write one folder."""
    if folder is not None:
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not is_free and not (folder / JOURNAL).is_file():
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
