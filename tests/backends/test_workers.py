"""A library that misbehaves costs only its own result, and leaves nothing behind."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import bncheck
from bncheck.backends import driver, wire
from bncheck.backends.limits import Limits
from bncheck.backends.selection import select
from bncheck.harness.runner import Runner
from bncheck.tasks.common.questions import Query
from support import UNRULY

WINDOWS = sys.platform == "win32"
BAD_ADDRESS = "an access violation" if WINDOWS else "SIGSEGV"
ABORTED = "the process" if WINDOWS else "SIGABRT"  # Windows may report an abort as a plain exit.
ENDINGS = [signal.SIGTERM] if WINDOWS else [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
"""On Windows, SIGTERM is a kill that cannot be caught, and the others cannot be sent to one process."""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_nothing_is_left(record):
    *pids, scratch = record.read_text().splitlines()
    assert eventually(lambda: all(gone(int(pid)) for pid in pids) and not Path(scratch).exists())


def unruly(does, record="", **settings):
    options = {"does": does, "record": record}
    report = bncheck.check(
        "chain", tasks=["marginal", "mle"], backends=[UNRULY, "reference"], options=options, **settings
    )
    first, *others = report.results
    assert [result.verdict for result in others] == ["pass"] * 3
    return first


@pytest.mark.parametrize(
    ("does", "settings", "verdict", "words"),
    [
        ("hang", {"timeout": 3}, "timeout", "no answer in 3 s"),
        ("segfault", {}, "error", f"died of {BAD_ADDRESS}"),
        ("exit", {}, "error", "status 3 after printing 'giving up'"),
        ("eat", {"memory": "400MB"}, "memory", "limit of 400 MB"),
    ],
)
@pytest.mark.slow
def test_a_worker_that_is_lost_takes_its_children_along(tmp_path, does, settings, verdict, words):
    result = unruly(does, tmp_path / "record", **settings)
    assert result.verdict == verdict and words in result.reason, result.sentence
    assert_nothing_is_left(tmp_path / "record")


@pytest.mark.parametrize(
    ("does", "verdict", "words"),
    [
        ("raises", "error", "RuntimeError: no luck"),
        ("petabytes", "memory", "MemoryError"),
        ("refuse", "unsupported", "Not today."),
        ("chatter", "pass", ""),
    ],
)
def test_exceptions_and_printing(does, verdict, words):
    result = unruly(does)
    assert result.verdict == verdict and words in result.reason, result.sentence


def test_a_library_may_print_any_name(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # What Windows gives output that goes to a file.
    assert unruly("greek").verdict == "pass"


@pytest.mark.slow
def test_a_worker_that_exits_takes_along_a_child_that_has_only_just_started(tmp_path):
    result = unruly("abandon", tmp_path / "record")
    assert result.verdict == "error" and "status 3" in result.reason, result.sentence
    assert_nothing_is_left(tmp_path / "record")


@pytest.mark.slow
@pytest.mark.skipif(WINDOWS, reason="Windows cannot fork.")
def test_a_crash_is_seen_though_a_fork_holds_the_pipe_open():
    result = unruly("fork")
    assert result.verdict == "error" and BAD_ADDRESS in result.reason, result.sentence


@pytest.mark.slow
def test_a_flood_does_not_fill_the_disk(cli):
    ran = cli("query chain A --option does=flood --backend", UNRULY)
    assert int(re.search(r"the log holds (\d+) MB", ran.words)[1]) < 20


@pytest.mark.parametrize(
    ("code", "words"),
    [("import no_such_library", "No module named 'no_such_library'"), ("import os; os.abort()", ABORTED)],
)
def test_a_failed_import_is_an_error(tmp_path, code, words):
    adapter = tmp_path / "broken.py"
    adapter.write_text(f"{code}\n{Path(UNRULY).read_text()}")
    results = bncheck.check("chain", tasks=["marginal", "mle"], backends=[str(adapter), "reference"]).results
    assert [result.verdict for result in results] == ["error", "error", "pass", "pass"]
    assert words in results[0].reason and "importing" in results[0].reason


@pytest.mark.parametrize("number", ENDINGS)
@pytest.mark.slow
def test_nothing_outlives_the_command(tmp_path, number):
    record = tmp_path / "record"
    start = (
        "import signal; signal.signal(2, signal.default_int_handler); from bncheck.cli import main; main()"
    )
    options = ["--backend", UNRULY, "--option", "does=hang", "--option", f"record={record}"]
    with subprocess.Popen(
        [sys.executable, "-c", start, "check", "chain", *options], stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as process:
        try:
            assert eventually(record.exists)
            family = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(number)
            printed = process.communicate(timeout=30)[1].decode()
        finally:
            process.kill()
    killed = 1 if WINDOWS else -number
    assert process.returncode == (130 if number == signal.SIGINT else killed)
    assert "Traceback" not in printed
    assert_nothing_is_left(record)
    assert eventually(lambda: all(gone(member.pid) for member in family))


@pytest.mark.slow
def test_the_memory_of_a_child_that_starts_late_counts(tmp_path):
    late = "import time; time.sleep(1); held = b'x' * 400 * 2**20; time.sleep(60)"
    starter = f"import subprocess, sys, time; time.sleep(1); subprocess.run([sys.executable, '-c', {late!r}])"
    adapter = tmp_path / "parent.py"
    adapter.write_text(f"{starter}\n{Path(UNRULY).read_text()}")
    (result,) = bncheck.check("chain", tasks="marginal", backends=str(adapter), memory="300MB").results
    assert result.verdict == "memory", result.sentence


def drive(engine, values):
    calls = [driver.Call("marginal", {"value": value}) for value in values]
    request = driver.Request("Engine", {}, bncheck.load("chain"), calls)
    return list(driver.drive(SimpleNamespace(Engine=lambda network: engine), request))[1:]


def test_one_question_that_raises_does_not_cost_its_batch():
    engine = SimpleNamespace(marginal_batch=lambda batch: [1 / question["value"] for question in batch])
    outcomes = drive(engine, [1, 2, 0, 4, 5])
    assert [outcome.value for outcome in outcomes] == [1, 0.5, None, 0.25, 0.2]
    assert outcomes[2].status == "error"


@pytest.mark.parametrize(
    "engine",
    [
        SimpleNamespace(marginal_batch=lambda batch: [1 / (len(batch) == 1)]),
        SimpleNamespace(marginal_batch=lambda batch: [0.5]),
        SimpleNamespace(marginal_batch=lambda batch: None),
        SimpleNamespace(),
    ],
    ids=["raises only in a batch", "too few answers", "no answers", "no method"],
)
def test_a_broken_engine_fails_every_question(engine):
    assert [outcome.status for outcome in drive(engine, [1, 2, 3, 4])] == ["error"] * 4


def test_the_wire_keeps_every_bit():
    network, array = bncheck.load("asia"), np.array([[0.1, np.nan], [5e-324, -np.inf]]).T
    back = wire.decode(wire.encode([network, array, b"\n\xff", np.float32(0.1), {"a\nb": "é"}]))
    assert back[0] == network and back[1].tobytes() == array.tobytes()
    assert back[2:] == [b"\n\xff", float(np.float32(0.1)), {"a\nb": "é"}]


@pytest.mark.parametrize(("text", "size"), [("500MB", 500), ("1.5 gb", 1536), ("2GiB", 2048), (300, 300)])
def test_memory_sizes(text, size):
    assert Limits.of(memory=text).memory == size * 2**20


def test_a_scratch_file_has_one_name_in_every_message():
    def parse():
        raise SyntaxError("Delimiter missing (tmpe_lx4poo.csv, line 6)")

    assert driver.attempt(parse).message == "SyntaxError: Delimiter missing (scratch.csv, line 6)"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="A call cannot be interrupted on Windows.")
def test_an_interruption_that_the_library_turns_into_an_error_is_a_timeout():
    (backend,) = select(UNRULY, options={"does": "disguise"})
    with Runner(backend, Limits(interrupt=0.1)) as runner:
        reply = runner.ask(bncheck.load("chain"), backend.engines("marginal")[0], [Query("marginal", ("A",))])
    assert [outcome.status for outcome in reply.outcomes] == ["timeout"]
