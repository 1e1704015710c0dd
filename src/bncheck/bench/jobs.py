"""A job is one engine in one benchmark case on one host. Its key covers all that its result depends on."""

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from bncheck import __version__
from bncheck.backends.manifest import Engine
from bncheck.backends.registry import REFERENCE
from bncheck.backends.selection import Backend
from bncheck.bench import machine
from bncheck.bench.cases import BenchCase
from bncheck.bench.giving_up import was_not_tried
from bncheck.errors import InputError
from bncheck.harness.routes import engines_to_ask
from bncheck.harness.settings import Settings
from bncheck.results.details import environment
from bncheck.results.result import BenchResult, Json
from bncheck.tasks.common.questions import FileQuestion, Question

PROBE_SECONDS = 120


class Job(NamedTuple):
    key: str
    backend: Backend
    engine: Engine | None
    """None if the backend has no engine for the task."""


@dataclass(frozen=True, kw_only=True)
class Host:
    """A machine and the backends as they are installed there."""

    machine: str
    environment: Json
    settings: Settings
    backends: list[Backend]
    libraries: dict[str, tuple[str, str]]
    """Each backend's version, and a checksum of its adapter and library."""

    @classmethod
    def here(cls, settings: Settings) -> Self:
        backends = settings.select()
        return cls(
            machine=machine.identity(),
            environment={"machine": machine.description(), **environment()},
            settings=settings,
            backends=backends,
            libraries={backend.label: _probe(backend) for backend in backends},
        )

    def jobs(self, case: BenchCase) -> list[Job]:
        jobs = []
        for backend in self.backends:
            if case.is_spot_check and backend.label == REFERENCE:  # Its time would buy a survey nothing.
                continue
            engines = engines_to_ask(backend, case.task, case.network, case.own)
            jobs += [Job(self._key(case, backend, engine), backend, engine) for engine in engines]
            if not engines and backend.label != REFERENCE:
                jobs.append(Job(self._key(case, backend, None), backend, None))
        return jobs

    def keys(self, case: BenchCase) -> list[str]:
        return [job.key for job in self.jobs(case)]

    def _key(self, case: BenchCase, backend: Backend, engine: Engine | None) -> str:
        settings, label = self.settings, backend.label
        conditions = case.repeats, case.budget, case.side_by_side
        work = case.model, case.network.digest, case.workload, case.observed, conditions
        asked = *work, settings.seed, settings.tolerance, *map(_identity, case.own)
        # The user's rows size a sampler's draws, and any sample among the questions that `check` draws.
        takes_rows = engine and (engine.samples or not case.is_drawn_for_timing)
        rows = settings.rows if takes_rows else None
        content = __version__, self.machine, asked, label, self.libraries[label], engine, rows
        return hashlib.sha256(ascii(content).encode()).hexdigest()


def _identity(question: Question) -> object:
    """The result for a file also speaks of the file's path, and of the user's cases."""
    if isinstance(question, FileQuestion) and question.file:
        return question.fingerprint(), question.file.path, question.cases, question.targets
    return question.fingerprint()


def still_holds(result: BenchResult, case: BenchCase) -> bool:
    """Whether a stored result stands under these limits. Looser ones change only a result that hit one."""
    if was_not_tried(result):  # That rests on other results, and costs nothing to decide again.
        return False

    def stands(then: float, now: float, verdict_at_limit: str) -> bool:
        return now == then or (now > then and result.verdict != verdict_at_limit)

    in_time = stands(result.timeout, case.limits.timeout, "timeout")
    return in_time and stands(result.memory_limit, case.limits.memory, "memory")


def _probe(backend: Backend) -> tuple[str, str]:
    manifest, python = backend.manifest, backend.python or sys.executable
    command = [python, str(Path(__file__).with_name("probe.py")), manifest.distribution, manifest.module]
    try:
        printed = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=PROBE_SECONDS
        )
        found = json.loads(printed.splitlines()[-1])
        adapter = hashlib.sha256(manifest.path.read_bytes()).hexdigest()
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        raise InputError(f"Cannot run {python} as the Python of {backend.label}.") from error
    if not found["found"]:
        raise InputError(f"{manifest.distribution} is not installed for {python}.")
    version = backend.version if manifest.version_command else found["version"]
    return version, found["checksum"] + adapter
