"""One worker process, from its start to its end: messages in and out, within limits of time and memory."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from bncheck.backends import launching, watchdog, wire
from bncheck.backends.driver import Outcome, Status
from bncheck.backends.pipes import LineReader

POLL_SECONDS = 0.05
"""How often the limits are checked."""
GATHERING_SHARE = 0.01
"""Waking for each of many quick answers costs more than judging them, so they are left to gather in the pipe,
for this share of the time that they have been coming."""
SHORTEST_SLEEP = 0.001
"""A system may round a shorter one up."""
EXIT_SECONDS = 5.0
"""How long to wait, on a busy machine, for the last answers and the exit status of a worker that is dying."""
RENEW_SECONDS = 30.0
"""A fork takes milliseconds, unless the machine is short of memory."""
LOG_BYTES = 2**20
"""The log is emptied at this size, so that a library that prints without end does not fill the disk."""
LAST_LINE_BYTES = 300


class WorkerProcess:
    """It has a scratch folder, for its temporary files and a log of what it prints."""

    def __init__(self, command: list[str], memory: int) -> None:
        from bncheck.backends.process_tree import ProcessTree  # It imports psutil, which takes a while.

        self.alive = True
        self.memory_limit = memory
        self._peak = 0
        self._polled = time.monotonic()
        self._trickling_since = time.monotonic()
        """The last time that a message was sent, or that the answers came near to filling the pipe."""
        self._ending = threading.Lock()
        # The steps are undone in reverse order: at once if a later one fails, and otherwise by `end`.
        with contextlib.ExitStack() as undo:
            folder = tempfile.TemporaryDirectory(prefix="bncheck-worker-", ignore_cleanup_errors=True)
            scratch = undo.enter_context(folder)
            self._log = undo.enter_context(Path(scratch, "log").open("a+b", buffering=0))
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=launching.environment(scratch),
                **launching.SHIELDED,
            )
            assert self._process.stdin and self._process.stdout
            self._requests = self._process.stdin
            undo.callback(self._reap)
            self._replies = LineReader(self._process.stdout)
            undo.callback(self._replies.close)
            self._tree = ProcessTree(self._process.pid, scratch)
            undo.callback(self._tree.kill)
            self._undo = undo.pop_all()

    @property
    def is_fork(self) -> bool:
        """Whether a fork serves, which `renew` can replace."""
        return self._tree.has_template

    def send(self, message: object) -> None:
        line = wire.encode(message)
        self._trickling_since = time.monotonic()
        with contextlib.suppress(OSError, ValueError):  # The next receive says how the worker died.
            self._requests.write(line)
            self._requests.flush()

    def receive(self, timeout: float, timed: bool = False) -> Outcome:
        """The next outcome. If the worker dies or passes a limit first, it is ended, and the outcome says so."""
        start, lines = time.monotonic(), self._replies.lines
        if not lines and not timed:
            self._let_answers_gather()
        while not lines:
            overdue = time.monotonic() - start > timeout  # Before reading, in case the delay was ours.
            if not self._read(timed):
                return self._died(start)
            if time.monotonic() - self._polled >= POLL_SECONDS:
                self._trim_log()
                if self.resident() > self.memory_limit:
                    megabytes = self.memory_limit // 2**20
                    return self._fail("memory", f"it passed the limit of {megabytes:,} MB", start)
            if overdue and not lines:
                return self._fail("timeout", f"no answer in {timeout:g} s", start)
        return Outcome(**wire.decode(lines.popleft()))

    def renew(self) -> None:
        """Have a fork that was asked nothing serve from now on, and end all that an earlier one started."""
        earlier = self._tree.descendants() if self._tree.has_template else []
        self._tree.has_template = True  # Already, or the pages that a new fork shares would count twice.
        self.send(wire.RENEW)
        self._tree.has_template = self.receive(RENEW_SECONDS).status == "ok"
        watchdog.kill_each(earlier)
        self._tree.survey()

    def resident(self) -> int:
        """The bytes that the worker and its descendants hold now."""
        self._polled = time.monotonic()
        resident = self._tree.resident()
        self._peak = max(self._peak, resident)
        return resident

    def reset_peak(self) -> None:
        self._peak = self.resident()
        self._tree.reset_high_water()

    def peak(self) -> int:
        """The most resident bytes since `reset_peak`."""
        return max(self._peak, self._tree.high_water()) if self.alive else self._peak

    def end(self) -> None:
        """Kill the worker and everything that it started, and delete its folder."""
        with self._ending:
            self.alive = False
            self._undo.close()

    def _let_answers_gather(self) -> None:
        if self._replies.was_crowded:
            self._trickling_since = time.monotonic()
        pause = GATHERING_SHARE * (time.monotonic() - self._trickling_since)
        if pause >= SHORTEST_SLEEP:
            time.sleep(min(pause, POLL_SECONDS))

    def _read(self, timed: bool) -> bool:
        """Take in what arrives within one poll. False once the worker has gone and has no more to say."""
        replies = self._replies
        if timed and not replies.within_a_line:
            # Waking for each answer would take the processor from the next timed call.
            time.sleep(POLL_SECONDS)
        if replies.read(POLL_SECONDS) or self._process.poll() is None:
            return not replies.ended
        # Its last answers may still be on their way, and the pipe does not end if a child of its holds it.
        return replies.read(EXIT_SECONDS) and not replies.ended

    def _reap(self) -> None:
        self._process.kill()  # It is still running if its watchdog could not be started.
        with contextlib.suppress(OSError):  # Part of a request may be waiting to be written.
            self._requests.close()
        self._process.wait()

    def _trim_log(self) -> None:
        with contextlib.suppress(OSError, ValueError):  # Another thread may have closed it.
            if os.fstat(self._log.fileno()).st_size > LOG_BYTES:
                self._log.seek(0)  # The worker shares this position, and on Windows writes there.
                self._log.truncate(0)

    def _last_line(self) -> str:
        with contextlib.suppress(OSError, ValueError):
            size = os.fstat(self._log.fileno()).st_size
            self._log.seek(max(0, size - LAST_LINE_BYTES))
            if printed := self._log.read().decode(launching.OUTPUT_ENCODING, "replace").strip():
                return printed.splitlines()[-1]
        return ""

    def _died(self, start: float) -> Outcome:
        status = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self._process.wait(EXIT_SECONDS)
        if cause := launching.cause_of_death(status or 0):
            how = f"the process died of {cause}"
            return self._fail("error", how, start, place=how)
        how, printed = f"the process ended with status {status}", self._last_line()
        message = f"{how} after printing {printed!r}" if printed else how
        return self._fail("error", message, start, place=how)

    def _fail(self, status: Status, message: str, start: float, place: str = "") -> Outcome:
        self.end()
        return Outcome(status, seconds=time.monotonic() - start, message=message, place=place)
