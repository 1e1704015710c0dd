"""What a library's import rested on, so that the import is not used again once any of that has changed."""

from __future__ import annotations

import contextlib
import importlib.machinery
import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CLOCK_TICK_NS = 20_000_000
"""A file's time of change comes from a coarse clock, which can be this far behind."""
KERNEL_FOLDERS = ("/proc/", "/sys/")
"""Their files hold no code or settings, and their times mean nothing."""
MODULE_SUFFIXES = (*importlib.machinery.all_suffixes(), ".pth")


class Recording:
    """The files that Python opens from now until `stop`."""

    def __init__(self) -> None:
        self.began_ns = time.time_ns() - CLOCK_TICK_NS
        self.read: set[str] = set()
        self.written: set[str] = set()
        self._is_on = True
        sys.addaudithook(self._hear)  # A hook cannot be removed, so `stop` only makes it idle.

    def stop(self) -> None:
        self._is_on = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_on and event == "open":
            path, _mode, flags = arguments
            if not isinstance(path, int):  # That is a file that is open already.
                paths = self.written if flags & os.O_CREAT else self.read
                paths.add(os.fsdecode(path))


class ImportInputs:
    """The modules, shared libraries and other files that were read, and the folders that were searched.

    Make it after the import, on Linux.
    """

    def __init__(self, recording: Recording) -> None:
        # The import writes cached bytecode itself, from source files that are watched.
        read = {file for file in recording.read if not file.endswith(".pyc")}
        files = {*_module_files(), *_mapped_files(), *read} - recording.written
        self._files = [file for file in files if not file.startswith(KERNEL_FOLDERS)]
        self._folders = list(sys.path_importer_cache)
        self._times, self._listings = self._read_times(), self._read_listings()
        # The import may have read such a file before the change or after it.
        self._changed_meanwhile = max(self._times) >= recording.began_ns

    def have_changed(self) -> bool:
        if self._changed_meanwhile:
            return True
        return self._read_times() != self._times or self._read_listings() != self._listings

    def _read_times(self) -> list[int]:
        return [_changed_at(file) for file in self._files]

    def _read_listings(self) -> list[set[str]]:
        return [_importable_names(folder) for folder in self._folders]


def _module_files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")  # A lazy module imports on any other access.
        if isinstance(file, str):
            yield file


def _mapped_files() -> Iterator[str]:
    """These include the shared libraries. See proc_pid_maps(5)."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        _, slash, rest = os.fsdecode(line).partition("/")
        if slash:
            yield slash + rest.removesuffix(" (deleted)")


def _changed_at(file: str) -> int:
    """In nanoseconds, or 0 if there is no regular file of that name."""
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            return status.st_ctime_ns
    return 0


def _importable_names(folder: str) -> set[str]:
    """A new one can hide a module that was imported, or supply an optional one that was missing."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return {entry.name for entry in entries if _is_importable(entry)}
    return set()


def _is_importable(entry: os.DirEntry[str]) -> bool:
    if entry.is_dir():
        return entry.name.isidentifier() and entry.name != "__pycache__"
    return entry.name.endswith(MODULE_SUFFIXES)
