"""The worker's side of the conversation, in which every message that it sends is an outcome.

It says that it has started, then how the library's import went. It answers each request with the outcome of
building the engine, one for each call, and `done`. Told to `RENEW` itself, it says whether a fresh fork has
taken over.
"""

import importlib.metadata
import math
import os
import platform
import signal
import sys
from types import ModuleType
from typing import Any, BinaryIO

from bncheck.backends import driver, forking, wire
from bncheck.backends.driver import Outcome, Request
from bncheck.backends.import_inputs import ImportInputs, Recording


class Overdue(BaseException):
    """Raised inside a call that ran past a request's `interrupt`; a library's `except` does not stop it."""


def serve(adapter_path: str, distribution: str, requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer requests until there are no more."""
    _prepare_process()
    recording = Recording()
    version = driver.attempt(importlib.metadata.version, distribution).value if distribution else None
    _send(replies, Outcome("ok", {"version": version or "", "python": platform.python_version()}))
    imported = driver.attempt(_import_library, adapter_path)
    recording.stop()
    _send(replies, imported._replace(value=None))
    template = None
    for line in requests:
        message = wire.decode(line)
        if message != wire.RENEW:
            fields, interrupt = message
            _answer(imported.value, _request(fields), interrupt, replies)
            _send(replies, Outcome("done"))
        elif template:
            template.retire()
        elif forking.is_possible():
            template = forking.Template(ImportInputs(recording))
            template.fork()
            _send(replies, Outcome("ok"))
        else:
            _send(replies, Outcome("unsupported"))


def _import_library(adapter_path: str) -> ModuleType:
    adapter = driver.load_adapter(adapter_path)
    if hasattr(adapter, "set_threads"):
        adapter.set_threads(int(os.environ["OMP_NUM_THREADS"]))
    return adapter


def _request(fields: dict[str, Any]) -> Request:
    calls = [driver.Call(*call) for call in fields.pop("calls")]
    pace = driver.Pace(*fields.pop("pace"))
    return Request(calls=calls, pace=pace, **fields)


def _answer(adapter: ModuleType, request: Request, interrupt: float, replies: BinaryIO) -> None:
    try:
        _interrupt_after(interrupt)
        for outcome in driver.drive(adapter, request):
            left = _interrupt_after(0)
            # With no time left, the library caught the interruption or raised something else for it.
            if interrupt and not left:
                raise Overdue
            _send(replies, outcome)
            _interrupt_after(interrupt)
        _interrupt_after(0)
    except Overdue:
        _send(replies, Outcome("timeout", seconds=interrupt, message=f"no answer in {interrupt:g} s"))


def _send(replies: BinaryIO, outcome: Outcome) -> None:
    fields = outcome._asdict()
    del fields["cause"]
    try:
        line = wire.encode(fields)
    except (TypeError, ValueError) as error:
        fields.update(status="error", value=None, message=f"TypeError: {error}", place="the adapter's answer")
        line = wire.encode(fields)
    replies.write(line)
    replies.flush()


def _prepare_process() -> None:
    if sys.platform == "win32":
        from bncheck.backends import windows

        windows.crash_without_a_dialog()
        windows.tie_descendants_to_this_process()
    else:
        signal.signal(signal.SIGALRM, _raise_overdue)


def _interrupt_after(seconds: float) -> float:
    """Returns the time that was left of the earlier setting. Zero cancels it.

    Windows has no such timer, so there a call runs until the supervisor kills it.
    """
    if sys.platform == "win32":
        return math.inf
    left, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    return left


def _raise_overdue(*_: object) -> None:
    raise Overdue
