"""Reads lines from a pipe, and never waits longer than it is told to."""

import os
import queue
import sys
import threading
from collections import deque
from typing import IO

CHUNK_BYTES = 2**16
"""What a pipe holds on Linux."""
CROWDED_BYTES = 2**11 if sys.platform == "win32" else CHUNK_BYTES // 2
"""Half of what a pipe holds."""


class LineReader:
    """Windows cannot wait on a pipe with a time limit, so a thread makes the reads, one each time it is asked.

    It does not read ahead: a reader that wakes for each answer takes the processor from the next timed call.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self.lines: deque[bytes] = deque()
        """The whole lines that have arrived, for the caller to take."""
        self.ended = False
        self.was_crowded = False
        """Whether the last line or read was so long that the writer may have had to wait."""
        self._unfinished = bytearray()
        self._reading = False
        self._wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read_on_demand, args=[pipe], daemon=True).start()

    @property
    def within_a_line(self) -> bool:
        return bool(self._unfinished)

    def read(self, seconds: float) -> bool:
        """Take in what has arrived. False if nothing does in that time."""
        if not self._reading:
            self._reading = True
            self._wanted.put(True)
        try:
            chunk = self._chunks.get(timeout=seconds)
        except queue.Empty:
            return False
        self._reading = False
        self.ended = not chunk
        self._unfinished += chunk
        self.was_crowded = len(self._unfinished) >= CROWDED_BYTES
        if b"\n" in chunk:
            *whole, rest = bytes(self._unfinished).split(b"\n")
            self.lines.extend(whole)
            self._unfinished = bytearray(rest)
        return True

    def close(self) -> None:
        """Have the thread close the pipe. On Windows, closing it from here would wait for a read under way."""
        self._wanted.put(False)

    def _read_on_demand(self, pipe: IO[bytes]) -> None:
        with pipe:
            while self._wanted.get():
                self._chunks.put(os.read(pipe.fileno(), CHUNK_BYTES))
        self._chunks.put(b"")
