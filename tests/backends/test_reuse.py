"""A second check in one process takes over the first one's import, and nothing else."""

import shutil
import subprocess
import sys

import psutil
import pytest

import bncheck
from bncheck.backends import idle

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Workers are forked only on Linux."),
]

ADAPTER = '''
import os, subprocess, sys, threading, time
from pathlib import Path

MANIFEST = """
name = "noting"
[engines.only]
class = "Engine"
tasks = ["independence"]
"""
calls = []


def note(kind, text):
    with Path(__file__).with_name(kind).open("a") as file:
        print(text, file=file)


note("imports", os.getpid())
AT_IMPORT


class Engine:
    def __init__(self, network):
        note("earlier calls", len(calls))
        AT_BUILD

    def independence(self, targets, observed):
        calls.append(targets)
        return False
'''


@pytest.fixture(autouse=True)
def no_idle_workers():
    yield
    idle.end_all_but(0)


def adapter(folder, at_import="", at_build=""):
    folder.mkdir(exist_ok=True)
    path = folder / "noting.py"
    path.write_text(ADAPTER.replace("AT_IMPORT", at_import).replace("AT_BUILD", at_build))
    return str(path)


def check(path, **settings):
    (result,) = bncheck.check("asia", tasks="independence", backends=path, **settings).results
    return result


def noted(folder, kind):
    return [int(line) for line in (folder / kind).read_text().split()]


def is_running(process_id):
    try:
        psutil.Process(process_id).wait(5)
    except psutil.NoSuchProcess:
        return False
    except psutil.TimeoutExpired:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    return False


def test_one_import_serves_three_checks_that_share_no_state(tmp_path):
    path = adapter(tmp_path)
    assert all(check(path).answered for _ in range(3))
    assert len(noted(tmp_path, "imports")) == 1
    assert noted(tmp_path, "earlier calls") == [0, 0, 0]


def test_an_edited_library_is_imported_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    path = adapter(tmp_path, at_import="import edited", at_build="note('values', edited.VALUE)")
    for value in (1, 22):
        (tmp_path / "edited.py").write_text(f"VALUE = {value}")
        check(path)
    assert noted(tmp_path, "values") == [1, 22]


def test_an_edit_during_the_import_is_not_missed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "edited.py").write_text("VALUE = 1")
    editor = "subprocess.run(['sh', '-c', 'echo VALUE = 22 > $0', edited.__file__])"
    path = adapter(tmp_path, at_import=f"import edited; {editor}", at_build="note('values', edited.VALUE)")
    for _ in range(2):
        check(path)
    assert noted(tmp_path, "values") == [1, 22]


OPTIONAL_IMPORT = """
try:
    from optional import VALUE
except ImportError:
    VALUE = 1
"""
OPTIONAL_SETTING = """
try:
    VALUE = int(Path(__file__).with_name("setting").read_text())
except FileNotFoundError:
    VALUE = 1
"""


@pytest.mark.parametrize(
    ("at_import", "before", "after"),
    [
        (OPTIONAL_IMPORT, {}, {"first/optional.py": "VALUE = 2"}),
        (OPTIONAL_IMPORT, {}, {"first/optional/__init__.py": "VALUE = 2"}),
        (OPTIONAL_IMPORT, {"second/optional.py": "VALUE = 1"}, {"first/optional.py": "VALUE = 2"}),
        (OPTIONAL_SETTING, {"setting": "1"}, {"setting": "2"}),
        (OPTIONAL_SETTING, {}, {"setting": "2"}),
    ],
    ids=["a new module", "a new package", "a hidden module", "an edited setting", "a new setting"],
)
def test_a_change_to_what_the_import_looked_for_is_seen(tmp_path, monkeypatch, at_import, before, after):
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'first'}:{tmp_path / 'second'}")
    path = adapter(tmp_path, at_import=at_import, at_build="note('values', VALUE)")
    for files in (before, after):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        check(path)
    assert noted(tmp_path, "values") == [1, 2]


@pytest.mark.skipif(not shutil.which("cc"), reason="There is no C compiler.")
def test_a_rebuilt_shared_library_is_loaded_again(tmp_path):
    library = tmp_path / "the library.so"
    loading = f"import ctypes; library = ctypes.CDLL({str(library)!r})"
    path = adapter(tmp_path, at_import=loading, at_build="note('values', library.value())")
    for value in (1, 2):
        source = f"int value(void) {{ return {value}; }}"
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", library], input=source, text=True, check=True)
        check(path)
    assert noted(tmp_path, "values") == [1, 2]


def test_bytecode_and_logs_that_the_import_writes_cost_no_new_import(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "helper.py").write_text("")
    path = adapter(tmp_path, at_import="import helper; Path(__file__).with_name('imports').read_text()")
    for _ in range(2):
        check(path)
    assert (tmp_path / "__pycache__").is_dir()
    assert len(noted(tmp_path, "imports")) == 1


def test_a_new_working_folder_of_the_same_name_reaches_the_library(tmp_path, monkeypatch):
    path, working = adapter(tmp_path, at_build="note('values', Path('value').read_text())"), tmp_path / "work"
    for value in "12":
        working.mkdir()
        monkeypatch.chdir(working)
        (working / "value").write_text(value)
        check(path)
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(working)
    assert noted(tmp_path, "values") == [1, 2]


def test_a_changed_environment_reaches_the_library(tmp_path, monkeypatch):
    path = adapter(tmp_path, at_build="note('values', os.environ['SETTING'])")
    for value in "12":
        monkeypatch.setenv("SETTING", value)
        check(path)
    assert noted(tmp_path, "values") == [1, 2]


@pytest.mark.parametrize(
    "starts",
    [
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])",
    ],
)
def test_a_library_with_a_thread_or_a_process_is_not_forked(tmp_path, starts):
    path = adapter(tmp_path, at_import=starts, at_build="note('builds', os.getpid())")
    assert all(check(path).answered for _ in range(2))
    assert noted(tmp_path, "builds") == noted(tmp_path, "imports")


def test_what_a_check_started_ends_with_it(tmp_path):
    sleeper = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'])"
    check(adapter(tmp_path, at_build=f"note('started', {sleeper}.pid)"))
    assert not is_running(*noted(tmp_path, "started"))


def test_each_check_has_its_own_memory_limit(tmp_path):
    path = adapter(tmp_path, at_build="self.held = b'x' * 300 * 2**20; time.sleep(0.5)")
    assert check(path).answered
    assert check(path, memory="200MB").verdict == "memory"


def test_only_so_many_workers_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(idle, "MOST", 1)
    for name in "ab":
        check(adapter(tmp_path / name))
    assert not is_running(*noted(tmp_path / "a", "imports"))
    assert psutil.pid_exists(*noted(tmp_path / "b", "imports"))


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_a_waiting_worker_ends_with_the_process(tmp_path, ending):
    path = adapter(tmp_path)
    program = f"import os, bncheck; bncheck.check('asia', tasks='independence', backends={path!r}); {ending}"
    ran = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True, text=True)
    assert not ran.stderr
    assert not is_running(*noted(tmp_path, "imports"))
