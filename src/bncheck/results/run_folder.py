"""A run's folder: held by one run at a time, and replaced as a whole or not at all."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bncheck.errors import InputError
from bncheck.paths import writing_to
from bncheck.results import journal, store
from bncheck.results.ownership import Folder, Move, Standing, Writer, move_all
from bncheck.results.result import Result

if TYPE_CHECKING:
    from bncheck.results.report import Report

LOCK_FILE = ".bncheck-lock"
RUN_FILES = (store.RESULTS_FILE, store.CASES_FILE, store.TABLE_FILE, store.PAGE_FILE, "junit.xml")
"""The files that speak for a folder's run, and so go when another run starts there."""
PREVIOUS = "previous-"
"""Starts the names of a finished run's files for as long as the run that replaces it is unfinished."""


@contextlib.contextmanager
def held(path: Path, command: str) -> Iterator["RunFolder"]:
    """Create the folder, and keep other runs out. The system frees the lock of a process that is killed.

    The thread that holds a folder may hold it again.
    """
    from filelock import FileLock, Timeout

    store.prepare(path, command)
    lock = FileLock(path.resolve() / LOCK_FILE, is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        other = "benchmark" if command == "bench" else "command"
        raise InputError(f"Another {other} is running in {path}. Wait, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {path}: {error.strerror}.") from error
    try:
        folder = RunFolder(path)
        folder.require_replaceable(store.RESULTS_FILE, "run")
        folder.require_replaceable(journal.FILE, "run")
        yield folder
    finally:
        lock.release()


def save(report: "Report[Result]", path: Path) -> None:
    with held(path, report.details.get("command", "check")) as folder:
        folder.replace_run(report)


class RunFolder(Folder):
    def standing(self, name: str) -> Standing:
        """A journal grows, so it has no checksum. It is known by its lines, and by the unfinished run here."""
        standing = super().standing(name)
        if name != journal.FILE or standing == "absent":
            return standing
        with writing_to(self.path / name):
            if not journal.is_journal(self.path / name):
                return "foreign"
        return "run" if self._is_unfinished() else "unrecorded"

    def replace_run(self, report: "Report[Result]", *, continuing: bool = False) -> list[Move]:
        """Put a run in place of the one here, which is its own earlier state if it is `continuing`.

        Returns the moves that set a finished run aside.
        """
        for network in report.networks.values():
            store.save_network(network, self.path)
        files, had_run = _files(report), (self.path / store.RESULTS_FILE).exists()
        is_unfinished = self._is_unfinished()
        with self.staged(files, "run") as scratch, writing_to(self.path):
            old_journal = [] if continuing else self._outdated([journal.FILE], warn=False)
            outdated = self._outdated(RUN_FILES, warn=not continuing) if had_run else []
            aside = [] if is_unfinished else [self._aside(name) for name in outdated]
            # An unfinished results.json is never absent: it is what leads a reader to the journal.
            dropped = [name for name in outdated if is_unfinished and name != store.RESULTS_FILE]
            out = [(self.path / name, scratch / f"{PREVIOUS}{name}") for name in (*dropped, *old_journal)]
            move_all([*aside, *out, *((scratch / name, self.path / name) for name in files)])
        self._tidy(report)
        return aside

    def withdraw(self, aside: list[Move]) -> None:
        """Take back a run that has only begun, and restore the one that it set aside."""
        with writing_to(self.path):
            (self.path / store.RESULTS_FILE).unlink(missing_ok=True)
        move_all([(new, old) for old, new in reversed(aside)])

    def _is_unfinished(self) -> bool:
        return self.is_ours(store.RESULTS_FILE) and bool(store.read_document(self.path).get("unfinished"))

    def _outdated(self, names: Iterable[str], *, warn: bool) -> list[str]:
        """Our own files of the run that is here. Those that may hold the user's edits are kept."""
        ours = []
        for name in names:
            standing = self.standing(name)
            if standing in ("run", "export"):
                ours.append(name)
            elif standing == "unrecorded":
                self.back_up(name)
            elif standing == "edited" and warn:
                warnings.warn(
                    f"{self.path / name} has been edited, so it stays. It is about an earlier run.",
                    stacklevel=2,
                )
        return ours

    def _aside(self, name: str) -> Move:
        previous = f"{PREVIOUS}{name}"
        self.require_replaceable(previous, "run")
        if self.standing(previous) == "unrecorded":
            self.back_up(previous)
        self.record(previous, self.path / name, "run")
        return self.path / name, self.path / previous

    def _tidy(self, report: "Report[Result]") -> None:
        """Remove what the stored run has made needless. It is whole even if that fails."""
        with contextlib.suppress(OSError, InputError):
            if journal.is_journal(self.path / journal.FILE):
                (self.path / journal.FILE).unlink()
            if report.unfinished:
                return
            for name in RUN_FILES:
                if self.standing(f"{PREVIOUS}{name}") == "run":
                    (self.path / f"{PREVIOUS}{name}").unlink()


def _files(report: "Report[Result]") -> dict[str, Writer]:
    """results.json comes last, so that a run reads as finished only when its other files are in place."""
    files: dict[str, Writer] = {}
    # Half of the backends' verdicts would make a table that passes cases which the others fail.
    if report.cases and not report.unfinished:
        files[store.CASES_FILE] = partial(store.write_table, report.cases.to_frame(report.results))
    if report.details.get("command") == "bench" and report.results:
        files[store.TABLE_FILE] = partial(store.write_table, report.to_flat_frame())
    files[store.RESULTS_FILE] = partial(store.write_json, report.to_json())
    return files
