"""Lets one import of a library serve several checks, with no state passing between them.

The worker that imported the library becomes a template, which is never asked a question. Each check is
served by a fork of it.
"""

from __future__ import annotations

import mmap
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from bncheck.backends.import_inputs import ImportInputs

FORK_SAFE_THREADS = {"jemalloc_bg_thd"}
"""PyArrow's allocator has a thread, and handlers that make it safe to fork."""


def is_possible() -> bool:
    """A fork would lose the library's threads and share its child processes. Only Linux lists both."""
    if sys.platform != "linux":
        return False
    own = Path("/proc/self/task", str(os.getpid()))
    try:
        others = {(task / "comm").read_text().strip() for task in own.parent.iterdir() if task != own}
        return others <= FORK_SAFE_THREADS and not (own / "children").read_text()
    except OSError:
        return False


class Template:
    def __init__(self, inputs: ImportInputs) -> None:
        self._inputs = inputs
        self._fork_retired = mmap.mmap(-1, 1)  # Shared with each fork.

    def fork(self) -> None:
        """Return in a fork, and in a new one each time that one retires. The template itself never returns."""
        while True:
            self._fork_retired[0] = False
            child = os.fork()
            if child == 0:
                return
            _, status = os.waitpid(child, 0)
            if not self._fork_retired[0]:
                _end_with(os.waitstatus_to_exitcode(status))
            if self._is_stale():
                os._exit(0)

    def retire(self) -> NoReturn:
        """End this fork, for the next to take its place."""
        self._fork_retired[0] = True
        os._exit(0)

    def _is_stale(self) -> bool:
        """Whether a new import could differ from this one, or the scratch folder has been deleted."""
        return self._inputs.have_changed() or not os.path.isdir(tempfile.gettempdir())


def _end_with(status: int) -> NoReturn:
    """End as the fork did, so that the supervisor sees the library's crash."""
    if status < 0:
        if -status != signal.SIGKILL:  # That one cannot be given a handler.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
