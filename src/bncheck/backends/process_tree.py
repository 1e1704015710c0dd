"""A worker and all that it has started: how much memory they hold, and how they are killed."""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from bncheck.backends import launching, watchdog

SURVEY_SECONDS = 0.25
"""How often new descendants are looked for."""


class ProcessTree:
    """It remembers each descendant, which stays its to kill after the descendant's own parent has died."""

    def __init__(self, worker_id: int, scratch: str) -> None:
        self._worker_id = worker_id
        self.has_template = False
        """Whether the worker only waits for its fork, with which it shares its memory."""
        self._members: set[psutil.Process] = set()
        self._surveyed = time.monotonic()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, str(worker_id), scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **launching.SHIELDED,
        )
        with contextlib.suppress(psutil.NoSuchProcess):
            self._add({psutil.Process(worker_id)})

    def resident(self) -> int:
        """The bytes that they hold now."""
        if time.monotonic() - self._surveyed >= SURVEY_SECONDS:
            self._surveyed = time.monotonic()
            if self._may_have_changed():
                self.survey()
        total = 0
        for process in self._descendants() if self.has_template else self._members:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def descendants(self) -> list[psutil.Process]:
        self.survey()
        return self._descendants()

    def reset_high_water(self) -> None:
        with contextlib.suppress(OSError):
            Path(f"/proc/{self._worker_id}/clear_refs").write_text("5")  # See proc_pid_clear_refs(5).

    def high_water(self) -> int:
        """The worker's most resident bytes since the reset, which polling may miss. It is 0 except on Linux."""
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self._worker_id}/status").read_bytes()
            if found := re.search(rb"VmHWM:\s*(\d+) kB", status):
                return int(found[1]) * 1024
        return 0

    def kill(self) -> None:
        self.survey()
        watchdog.kill_group(self._worker_id)
        watchdog.kill_each(list(self._members))
        self._watchdog.communicate(watchdog.DISMISSED.encode())

    def survey(self) -> None:
        """Take note of new descendants, and forget those that have gone."""
        self._surveyed = time.monotonic()
        with contextlib.suppress(psutil.Error, OSError):
            new = set(psutil.Process(self._worker_id).children(recursive=True)) - self._members
            self._members = {process for process in self._members if process.is_running()}
            self._add(new)

    def _descendants(self) -> list[psutil.Process]:
        return [process for process in self._members if process.pid != self._worker_id]

    def _may_have_changed(self) -> bool:
        """A survey reads the entry of every process on the machine. Linux can tell sooner that none is needed."""
        try:
            children = {child for process in self._members for child in _children(process.pid)}
        except OSError:
            return True
        return children != {process.pid for process in self._descendants()}

    def _add(self, processes: set[psutil.Process]) -> None:
        self._members = self._members | processes  # A new set, since another thread may be reading the old.
        assert self._watchdog.stdin
        for process in processes:
            with contextlib.suppress(psutil.Error, OSError, ValueError):  # It or the watchdog has gone.
                self._watchdog.stdin.write(f"{process.pid} {process.create_time()}\n".encode())


def _children(process_id: int) -> list[int]:
    """Those of each of its threads. It raises except on Linux."""
    threads = f"/proc/{process_id}/task"
    listed = [Path(threads, thread, "children").read_bytes() for thread in os.listdir(threads)]
    return [int(child) for children in listed for child in children.split()]
