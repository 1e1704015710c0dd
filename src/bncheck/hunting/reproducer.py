"""A finding's folder: the network, a few sentences, and a reproducer that has been run."""

import hashlib
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bncheck import formats
from bncheck.backends import launching
from bncheck.backends.selection import Backend
from bncheck.backends.supervisor import IMPORT_SECONDS
from bncheck.errors import printable
from bncheck.harness.runner import Runner
from bncheck.harness.summary import summarize
from bncheck.hunting.examples import Failure
from bncheck.hunting.script import HANG_SECONDS, WRONG, script
from bncheck.paths import write_text
from bncheck.results import ownership, store
from bncheck.results.result import Result

KEY_DIGITS = 6
"""Enough of a signature's checksum to keep the folders of one engine and task apart."""


@dataclass(frozen=True)
class WrittenReproducer:
    result: Result
    folder: str
    variables: int


def write_reproducer(failure: Failure, runner: Runner, out: Path, origin: str) -> WrittenReproducer | None:
    """Write the folder, unless the script fails to show the fault. `origin` says where it was met."""
    backend, network = runner.backend, failure.finding.trial.network
    result = _result(failure, runner)
    release = f"{backend.manifest.name} {result.version}"
    about = f" ({failure.example.engine.about})" if failure.example.engine.about else ""
    sentences = [f"{release}{about}, task {result.task}: {result.verdict}.", result.reason]
    if result.known:
        sentences.append(f"This looks like a known {result.known['kind']}: {result.known['about']}")
    sentences.append(
        f"Found by bncheck. {store.REPRODUCER_SCRIPT} exits with a non-zero status while the fault is there."
    )
    for standalone in (True, False):
        source = script(failure, backend.manifest.path, sentences, standalone=standalone)
        if _shows_fault(source, failure, backend):
            break
    else:
        return None
    sentences += [origin, f"Versions: {release}, Python {runner.worker.hello().value['python']}."]
    files: dict[str, ownership.Writer] = {
        store.REPRODUCER_NETWORK: partial(formats.save, network),
        "finding.txt": partial(write_text, text="\n".join(map(printable, sentences)) + "\n"),
        store.REPRODUCER_SCRIPT: partial(write_text, text=source),
    }
    folder = ownership.write_folder(out / result.model, files)
    return WrittenReproducer(replace(result, model=folder.name), str(folder), len(network))


def _result(failure: Failure, runner: Runner) -> Result:
    """The failure as a result, whose model is named like its folder."""
    backend, engine, task = runner.backend, failure.example.engine, failure.finding.trial.question.task
    key = hashlib.sha256(repr((backend.label, failure.signature)).encode()).hexdigest()[:KEY_DIGITS]
    name = re.sub(r"[^\w-]", "_", f"{backend.manifest.name}-{engine.name}-{task}-{key}")
    result = summarize(name, backend, runner.version(), engine, task, [failure.finding])
    if not failure.example.relation:
        return result
    lead = f"After {failure.example.relation}, its answer changed. By its own earlier answer,"
    return replace(result, reason=f"{lead} {result.reason}")


def _shows_fault(source: str, failure: Failure, backend: Backend) -> bool:
    """Run the script. It must fail as the worker did, not for some reason of its own."""
    try:
        status, printed = _run(source, backend.python or sys.executable)
    except subprocess.TimeoutExpired:
        return False
    crashed = launching.cause_of_death(status) is not None
    outcome, verdict = failure.finding.outcome, failure.finding.judgement.verdict
    if "died of" in outcome.message:
        return crashed
    sign = {"wrong": WRONG, "timeout": "Timeout ("}.get(verdict, outcome.message.partition(":")[0])
    return bool(status and not crashed and sign and sign in printed)


def _run(source: str, python: str) -> tuple[int, str]:
    """A script's exit status and what it printed."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, tempfile.TemporaryFile() as log:
        path = Path(folder, store.REPRODUCER_SCRIPT)
        path.write_text(source, encoding="utf-8")
        status = subprocess.call(
            [python, str(path)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=launching.environment(folder),
            timeout=IMPORT_SECONDS + HANG_SECONDS,
        )
        log.seek(0)
        return status, log.read().decode(launching.OUTPUT_ENCODING, "replace")
