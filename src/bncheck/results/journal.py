"""The results of a run that is still going, a line for each, so that a kill loses none."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from bncheck.results import json_lines, store
from bncheck.results.details import Details
from bncheck.results.result import Json, Result

FILE = "bncheck-journal.jsonl"
LINE_START = b'{"results": {'


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._written: dict[int, Json] = {}
        self._waiting: dict[int, Json] = {}
        self._bytes: int | None = None
        """The file's size after the last line that was added."""

    def add(self, results: Mapping[int, Result], details: Details) -> None:
        """Note results by their place in the report, and the details that have changed."""
        for place, result in results.items():
            row = store.plain(result.to_json())
            if row != self._written.get(place):
                self._waiting[place] = row
        # A full disk does not stop the work: these rows go with the next ones, and the run's end reports it.
        with contextlib.suppress(OSError):
            if not self._may_append():
                return
            json_lines.append(self._path, {"results": self._waiting, "details": store.plain(details)})
            self._bytes = self._path.stat().st_size
            self._written |= self._waiting
            self._waiting = {}

    def _may_append(self) -> bool:
        """The user may have put a file here during the run. One that is as it was left is not read again."""
        if not os.path.lexists(self._path):
            return True
        return self._path.stat().st_size == self._bytes or is_journal(self._path)


def is_journal(path: Path) -> bool:
    """Whether every line of a file is one of a journal's. A kill or a full disk may have cut any short."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return all(LINE_START.startswith(line[: len(LINE_START)].rstrip(b"\n")) for line in file)


def replayed(document: Json, folder: Path) -> Json:
    """An unfinished run's results.json, with all that its journal adds."""
    rows: dict[str, Json] = {}
    for record in json_lines.read(folder / FILE):
        match record:
            case {"results": dict(results), "details": dict(details)}:
                rows |= results
                document = document | details
    if len(rows) <= len(document["results"]):
        return document
    return document | {"results": [rows[place] for place in sorted(rows, key=int)]}
