"""Puts requests to an adapter in a worker process, and replaces the process after a failure."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bncheck.backends import idle, worker
from bncheck.backends.driver import Outcome, Request
from bncheck.backends.limits import Limits
from bncheck.backends.process import WorkerProcess
from bncheck.errors import InputError

IMPORT_SECONDS = 90
"""The least time allowed for an import, since torch takes long on a cold disk."""


@dataclass
class Reply:
    """The outcome of building the engine, then one for each call up to the first that ended the worker."""

    built: Outcome
    outcomes: list[Outcome] = field(default_factory=list)
    peak_memory: int = 0
    """For a timed request, the most resident bytes seen during it, the imported library included."""

    @property
    def seconds(self) -> float:
        """The library's own time."""
        return self.built.seconds + sum(outcome.seconds for outcome in self.outcomes)


class Worker:
    """One adapter in a child process, started on demand. Use it as a context manager.

    Whatever the library does becomes an outcome. A worker that cannot get as far as the library raises
    `InputError`, since that says nothing about the library.
    """

    def __init__(self, adapter: Path, distribution: str, python: str | None, limits: Limits) -> None:
        self._python = python or sys.executable
        self._command = [self._python, worker.__file__, str(adapter), distribution]
        self.limits = limits
        self._process: WorkerProcess | None = None
        self._hello: Outcome | None = None
        self._closed = False
        self._origin: idle.Origin | None = None
        """Set while the process is to be kept for a later check."""
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def reusing_import(self) -> Iterator[None]:
        """Take over an earlier check's import of the library, and if all goes well leave it for the next."""
        self._origin = origin = idle.Origin.now(self._command)
        if earlier := idle.take(origin):
            earlier.process.memory_limit = self.limits.memory
            with self._lock:
                self._process, self._hello = earlier.process, earlier.hello
            self._renew()
        yield
        hello = self._hello
        if hello and self._is_fork():
            self._renew()
        with self._lock:
            if hello and self._process and self._process.is_fork:
                idle.keep(idle.IdleWorker(origin, self._process, hello))
                self._process = None

    def start(self) -> WorkerProcess:
        """Begin importing the library, without waiting for it."""
        with self._lock:
            self._require_open()
            try:
                self._process = self._process or WorkerProcess(self._command, self.limits.memory)
            except OSError as error:
                raise InputError(f"Cannot start a worker in {self._python}: {error.strerror}.") from error
            return self._process

    def hello(self) -> Outcome:
        """Wait for the import. The outcome has its `seconds`, and the `version` and `python` as its value."""
        if self._hello is None:
            self._hello = self._await_import(self.start())
            if self._origin and self._hello.status == "ok":
                self.start().renew()
        return self._hello

    def version(self) -> str:
        """The library's version, which is known even if it fails to import."""
        return str(self.hello().value["version"])

    def run(self, request: Request) -> Reply:
        hello = self.hello()
        if hello.status != "ok":
            message = f"{hello.message} (while importing)"
            return Reply(Outcome(hello.status, message=message, place="import"))
        process, timed = self.start(), bool(request.pace.budget)
        if timed:
            process.reset_peak()
        process.send([vars(request), self.limits.interrupt])
        built, *outcomes = self._await_outcomes(process, timed)
        peak = process.peak() if timed else 0
        if not process.alive or any(outcome.status == "memory" for outcome in (built, *outcomes)):
            self.restart()
        return Reply(built, outcomes, peak)

    def resident(self) -> int:
        """The bytes that the worker holds now, or 0 if none is running."""
        return self._process.resident() if self._process else 0

    def restart(self) -> None:
        """End the process. The next request gets a new one."""
        self._stop()
        self._hello = None

    def close(self) -> None:
        """End the process for good. Safe to call from another thread, whose request then ends."""
        self._closed = True
        self._stop()

    def _is_fork(self) -> bool:
        process = self._process
        return process is not None and process.is_fork

    def _renew(self) -> None:
        """Replace a fork. Its template ends instead if anything that the import read has changed."""
        self.start().renew()
        if not self._is_fork():
            self.restart()

    def _await_import(self, process: WorkerProcess) -> Outcome:
        timeout = max(self.limits.timeout, IMPORT_SECONDS)
        started = process.receive(timeout)
        if started.status == "ok":
            return process.receive(timeout)._replace(value=started.value)
        if started.status == "memory":  # No library could be imported within this limit.
            return started._replace(value={"version": "", "python": ""})
        self._require_open()
        self._stop()
        reason = started.message
        raise InputError(f"Cannot start a worker in {self._python}: {reason}. A worker needs {worker.NEEDS}.")

    def _await_outcomes(self, process: WorkerProcess, timed: bool) -> list[Outcome]:
        outcomes: list[Outcome] = []
        while True:
            outcome = process.receive(self.limits.timeout, timed)
            if outcome.status == "done":
                return outcomes
            outcomes.append(outcome)
            if not process.alive:
                return outcomes

    def _require_open(self) -> None:
        """Another thread closes a worker to stop the run, and this one must then stop too."""
        if self._closed:
            raise KeyboardInterrupt

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.end()
