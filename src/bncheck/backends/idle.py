"""Workers that have served a check, and wait for the next one in this process. See `forking.py`."""

import atexit
import os
import threading
from collections.abc import Sequence
from typing import NamedTuple

from bncheck.backends.driver import Outcome
from bncheck.backends.process import WorkerProcess

MOST = 5
"""Enough for every bundled library. One that has imported torch holds some hundreds of megabytes."""


class Origin(NamedTuple):
    """All that a worker inherits when it starts."""

    parent: int
    command: tuple[str, ...]
    folder: tuple[int, int]
    """The device and inode of the working folder, which tell it from a new one of the same name."""
    environment: dict[str, str]

    @classmethod
    def now(cls, command: Sequence[str]) -> "Origin":
        environment = dict(os.environ)
        environment.pop("PYTEST_CURRENT_TEST", None)  # pytest changes it for each test.
        folder = os.stat(os.curdir)
        return cls(os.getpid(), tuple(command), (folder.st_dev, folder.st_ino), environment)


class IdleWorker(NamedTuple):
    origin: Origin
    process: WorkerProcess
    hello: Outcome


_waiting: list[IdleWorker] = []
"""The one that has waited longest comes first."""
_lock = threading.Lock()


def keep(worker: IdleWorker) -> None:
    with _lock:
        _waiting.append(worker)
        # The handler that was registered last runs first. This must come before tempfile's own clean-up.
        atexit.unregister(end_all_but)
        atexit.register(end_all_but, 0)
    end_all_but(MOST)


def take(origin: Origin) -> IdleWorker | None:
    with _lock:
        for position, worker in enumerate(_waiting):
            if worker.origin == origin:
                return _waiting.pop(position)
    return None


def end_all_but(count: int) -> None:
    """End those that have waited longest. A fork of this process leaves its parent's workers alone."""
    with _lock:
        own = [worker for worker in _waiting if worker.origin.parent == os.getpid()]
        surplus = own[: max(0, len(own) - count)]
        for worker in surplus:
            _waiting.remove(worker)
    for worker in surplus:
        worker.process.end()
