"""A benchmark's run.sqlite. It takes each result as it comes, so a killed run loses none."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bncheck.errors import InputError
from bncheck.results import store
from bncheck.results.comparison import between_releases
from bncheck.results.details import Details
from bncheck.results.ranking import recommend
from bncheck.results.report import Report
from bncheck.results.result import BenchResult
from bncheck.results.rows import read_row_as

VERSION = 1
BUSY_SECONDS = 30
"""How long to wait for a run that is writing."""
PRIMARY_CODE = 0xFF
"""The bits of an extended SQLite error code that give its kind."""
# `results` keeps every result ever measured. `jobs` and `details` describe the latest command.
# In `jobs`, `contest` numbers the benchmark cases, and `place` the jobs of each.
_SCHEMA = f"""
BEGIN;
CREATE TABLE results (key TEXT PRIMARY KEY, result TEXT NOT NULL);
CREATE TABLE jobs (contest INTEGER, place INTEGER, key TEXT NOT NULL, PRIMARY KEY (contest, place));
CREATE TABLE details (one INTEGER PRIMARY KEY, details TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db, self.folder = connection, folder
        self._unstored: dict[str, BenchResult] = {}

    def get(self, key: str) -> BenchResult | None:
        if key in self._unstored:
            return self._unstored[key]
        row = self._db.execute("SELECT result FROM results WHERE key = ?", [key]).fetchone()
        return read_row_as(BenchResult, json.loads(row[0]), str(self.folder)) if row else None

    def begin(self, details: Details, keys: Sequence[Sequence[str]], stale: Iterable[str]) -> None:
        """Start a command, with the keys of each case's jobs. Those in `stale` will be measured again."""
        with self._db:
            self._db.execute("DELETE FROM jobs")
            self._db.executemany("DELETE FROM results WHERE key = ?", ([key] for key in stale))
            self._describe(details)
            for case, its_keys in enumerate(keys):
                self._assign(case, its_keys)

    def add(
        self, case: int, keys: Sequence[str], results: Mapping[str, BenchResult], details: Details
    ) -> None:
        """Store results of a case, whose jobs have these keys on the machine that ran it.

        If that fails, `report` still has them.
        """
        self._unstored = dict(results)
        with _explained(self.folder), self._db:
            rows = [(key, json.dumps(store.plain(result.to_json()))) for key, result in results.items()]
            self._db.executemany("REPLACE INTO results VALUES (?, ?)", rows)
            self._assign(case, keys)
            self._describe(details)
        self._unstored = {}

    def report(self) -> Report[BenchResult]:
        """The latest command's results so far. Only a case with all of its jobs done is ranked."""
        cases: dict[int, list[BenchResult | None]] = {}
        with self._db:
            self._db.execute("BEGIN")  # One view of a run that may still be going.
            described = self._db.execute("SELECT details FROM details").fetchone()
            for case, key in self._db.execute("SELECT contest, key FROM jobs ORDER BY contest, place"):
                cases.setdefault(case, []).append(self.get(key))
        results = [result for jobs in cases.values() for result in jobs if result]
        finished = [result for jobs in cases.values() if all(jobs) for result in jobs if result]
        details: Details = json.loads(described[0]) if described else {}
        # With no details, the command stopped before it could list its jobs.
        details["unfinished"] = sum(map(len, cases.values())) - len(results) if described else 1
        details["recommendation"] = recommend(finished, details.get("settings", {}).get("tolerance"))
        details["changes"] = between_releases(results)
        return Report(results, details)

    def _describe(self, details: Details) -> None:
        self._db.execute("REPLACE INTO details VALUES (1, ?)", [json.dumps(store.plain(details))])

    def _assign(self, case: int, keys: Sequence[str]) -> None:
        rows = [(case, place, key) for place, key in enumerate(keys)]
        self._db.executemany("REPLACE INTO jobs VALUES (?, ?, ?)", rows)


@contextlib.contextmanager
def opened(folder: Path, create: bool = False) -> Iterator[Database]:
    path = folder / store.DATABASE_FILE
    with _explained(folder), contextlib.closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if create and not version and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            connection.executescript(_SCHEMA)
        elif version != VERSION:
            raise InputError(f"{path} has the format version {version}; this release reads {VERSION}.")
        yield Database(connection, folder)


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    path = folder / store.DATABASE_FILE
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"The run in {folder} is damaged: {error}.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)  # An error of Python's own module has none.
        if code & PRIMARY_CODE in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            advice = "Free some space and run the same command to resume."
            raise InputError(
                f"Cannot write {path}: the disk is full or failing ({error}). {advice}"
            ) from error
        raise InputError(f"Cannot use {path} as a stored run: {error}.") from error
