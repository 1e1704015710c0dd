"""The rule for storing a run: the user's files stay, a run is replaced whole, and verdicts are always shown."""

import errno
import json
import os
import shutil
import tempfile
import threading
from itertools import product
from pathlib import Path

import pytest

import bncheck
from bncheck.results import journal, run_folder
from bncheck.results.recording import Interrupted, NotStored
from support import RELEASED, SUBTLE

CHECK = "check sprinkler --cases in.csv --backend reference --out run"
VERIFY = "verify sprinkler figures.csv --out run"
BENCH = "bench sprinkler --backend reference --workload one-target --budget 0.01 --out run"
EDGES = "edges --backend reference --out run"
HUNT = "hunt --backend reference --task marginal --replay 1 --out run"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    first = bncheck.load("sprinkler").variables[0]
    Path("in.csv").write_text(f"{first.name}\n{first.states[0]}\n")
    Path("figures.csv").write_text(
        f"target,state,probability\n{first.name},{first.states[0]},{first.table[0]}\n"
    )


def contents(folder="run"):
    """The files that a user sees."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if not path.name.startswith(".")}


def sign(path):
    """Edit a file as a user would, leaving its first line as it was."""
    Path(path).write_bytes(Path(path).read_bytes() + b"\nsigned off by Ann\n")
    return Path(path).read_bytes()


def check(**keywords):
    return bncheck.check("sprinkler", backends="reference", out="run", **keywords)


def stop_after(count):
    def progress(done, total, doing):
        if done == count:
            raise KeyboardInterrupt

    return progress


def test_an_untouched_run_is_replaced_with_nothing_left_over(cli):
    cli(CHECK)
    cli("report run")
    cli("report run -o run/junit.xml")
    ran = cli(CHECK)
    assert (ran.status, "Warning" in ran.err) == (0, False)
    assert sorted(name for name in contents() if "network" not in name) == ["cases.csv", "results.json"]


def test_an_edited_sign_off_table_is_neither_replaced_nor_deleted(cli):
    cli(CHECK)
    signed, before = sign("run/cases.csv"), contents()
    ran = cli(CHECK)
    assert (ran.status, ran.out, contents()) == (2, "", before)
    assert "cases.csv, which has been changed" in ran.words
    with pytest.warns(UserWarning, match="about an earlier run"):
        check(tasks="mle")
    assert contents()["cases.csv"] == signed


def test_an_edit_made_during_the_run_stays_and_the_results_too():
    def edit(*_):
        Path("run/cases.csv").write_text("mine")

    with pytest.raises(NotStored, match="would replace") as raised:
        check(cases="in.csv", progress=edit)
    stored = bncheck.read_report("run")
    assert (raised.value.report.ok, raised.value.status, stored.status) == (True, 2, 2)
    assert (stored.results, contents()["cases.csv"]) == (raised.value.report.results, b"mine")


@pytest.mark.parametrize(
    ("line", "name"),
    [(BENCH, "results.csv"), *product((CHECK, VERIFY, BENCH, EDGES, HUNT), ("results.json", journal.FILE))],
)
def test_a_file_of_the_users_is_refused_and_left_alone(cli, line, name):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    ran = cli(line)
    assert (ran.status, name in ran.words, contents()) == (2, True, {name: b"mine"})


@pytest.mark.parametrize("name", ["cases.csv", "results.json"])
def test_an_export_never_replaces_a_part_of_the_run(cli, name):
    cli(CHECK)
    before = contents()
    ran = cli(f"report run -o run/{name}")
    assert (ran.status, "part of a stored run" in ran.words, contents()) == (2, True, before)


@pytest.mark.parametrize("suffix", [".html", ".json", ".csv", ".xlsx", ".xml"])
def test_an_export_replaces_only_its_own_unchanged_file(cli, suffix):
    cli(VERIFY)
    assert [cli(f"report run -o out{suffix}").status for _ in range(2)] == [0, 0]
    signed = sign(f"out{suffix}")
    Path(f"mine{suffix}").write_text("mine")
    assert [cli(f"report run -o {name}{suffix}").status for name in ("out", "mine")] == [2, 2]
    assert (Path(f"out{suffix}").read_bytes(), Path(f"mine{suffix}").read_text()) == (signed, "mine")


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize(
    ("run", "line", "table"), [("check-run", CHECK, "cases.csv"), ("bench-run", BENCH, "results.csv")]
)
def test_a_run_with_no_checksums_is_replaced_and_its_files_are_backed_up(cli, run, line, table, edited):
    shutil.copytree(RELEASED / "0.1.0" / run, "run")
    if edited:
        sign(f"run/{table}")
    before = contents()
    assert cli(line).status == 0
    after = contents()
    assert all(after[f"backup1-{name}"] == before[name] != after[name] for name in (table, "results.json"))
    assert (cli(line).status, contents().keys()) == (0, after.keys())


@pytest.mark.parametrize("line", [CHECK, VERIFY, BENCH, EDGES, HUNT])
def test_a_read_only_folder_is_found_before_any_work(cli, monkeypatch, line):
    def refuse(*arguments, dir=None, **keywords):
        if dir == Path("run"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return real(*arguments, dir=dir, **keywords)

    real = tempfile.TemporaryDirectory
    monkeypatch.setattr(tempfile, "TemporaryDirectory", refuse)  # File modes do not stop root.
    ran = cli(line)
    assert (ran.status, ran.out, "Cannot write run: Permission denied" in ran.words) == (2, "", True)


@pytest.mark.parametrize("line", [CHECK, f"{CHECK} --shrink", VERIFY, BENCH, EDGES, HUNT])
def test_a_second_run_in_a_folder_is_refused(cli, line):
    ran = []
    with run_folder.held(Path("run"), "check"):
        second = threading.Thread(target=lambda: ran.append(cli(line)))
        second.start()
        second.join()
    assert (ran[0].status, "is running in run" in ran[0].words, contents()) == (2, True, {})


def test_a_run_holds_its_folder_to_the_end():
    def start_another(*_):  # The work is done in threads of its own.
        with pytest.raises(bncheck.InputError, match="is running in run"):
            check()
        refused.append(True)

    refused = []
    assert check(progress=start_another).ok
    assert len(refused) == 3


def test_ctrl_c_keeps_the_finished_results_and_the_earlier_run():
    earlier = check(cases="in.csv")
    table = contents()["cases.csv"]
    for _ in range(2):
        with pytest.raises(Interrupted) as raised:
            check(progress=stop_after(2))
        stored = bncheck.read_report("run")
        assert stored.results == raised.value.report.results
        assert ([r.task for r in stored], stored.details["unfinished"]) == (["marginal", "sample"], 1)
        assert (stored.status, "unfinished" in stored.conclusion) == (2, True)
        assert len(json.loads(contents()["results.json"])["results"]) == 2
        assert bncheck.read_report("run/previous-results.json").results == earlier.results
        assert ("cases.csv" in contents(), contents()["previous-cases.csv"]) == (False, table)
    assert check().ok
    assert [name for name in contents() if "network" not in name] == ["results.json"]


def test_ctrl_c_prints_the_finished_verdicts(cli, monkeypatch):
    real = bncheck.check
    monkeypatch.setattr(bncheck, "check", lambda *a, **k: real(*a, **k | {"progress": stop_after(1)}))
    ran = cli("check sprinkler --backend reference")
    assert (ran.status, "The run is unfinished. So far nothing failed. 1 pass." in ran.words) == (130, True)


def test_a_comparison_says_which_run_is_unfinished():
    with pytest.raises(Interrupted) as raised:
        check(progress=stop_after(1))
    partial = raised.value.report
    assert "baseline is unfinished" in check(baseline=partial).details["baseline"]["notes"][-1]
    with pytest.raises(Interrupted) as raised:
        check(baseline=partial, progress=stop_after(1))
    changes = raised.value.report.details["baseline"]
    assert (changes["new"], raised.value.report.status) == ([], 2)
    assert "This run is unfinished, so it cannot pass." in changes["notes"]


def test_a_line_that_was_cut_short_costs_no_other_result():
    def look(done, total, doing):
        with Path("run", journal.FILE).open("a") as file:
            file.write('\n{"results": {"9": {"mod')
        seen.append(len(bncheck.read_report("run").results))

    seen = []
    check(progress=look)
    assert seen == [0, 1, 2]


def leave_a_journal():
    """As a kill does."""

    def copy(done, total, doing):
        if done == 2:
            shutil.copytree("run", "killed")

    check(progress=copy)
    shutil.rmtree("run")
    Path("killed").rename("run")
    return contents()[journal.FILE]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cut_short", [b"", b"\n", b'\n{"res'])
def test_the_journal_of_a_killed_run_is_replaced(cut_short):
    written = leave_a_journal()
    Path("run", journal.FILE).write_bytes(written + cut_short)
    assert check().ok
    assert [name for name in contents() if "network" not in name] == ["results.json"]


def test_an_edited_journal_is_read_and_not_replaced():
    edited = leave_a_journal() + b'\n{"note": "mine"}\n'
    Path("run", journal.FILE).write_bytes(edited)
    with pytest.raises(bncheck.InputError, match=journal.FILE):
        check()
    assert (contents()[journal.FILE], len(bncheck.read_report("run").results)) == (edited, 2)


def test_a_journal_without_its_run_is_backed_up():
    written = leave_a_journal()
    Path("run/results.json").unlink()
    with pytest.warns(UserWarning, match="backup1"):
        assert check().ok
    assert contents()[f"backup1-{journal.FILE}"] == written


@pytest.mark.parametrize("moment", [0, 2])
def test_a_file_that_takes_the_journal_s_name_during_the_run_stays(moment):
    def write(done, total, doing):
        if done == moment:
            Path("run", journal.FILE).write_text("mine")

    assert check(progress=write).ok
    assert (contents()[journal.FILE], bncheck.read_report("run").ok) == (b"mine", True)


def test_input_that_is_refused_leaves_the_earlier_run_in_place(cli):
    cli(VERIFY)
    before = contents()
    assert (cli("verify sprinkler absent.csv --out run").status, contents()) == (2, before)


def test_a_file_that_cannot_be_renamed_leaves_the_earlier_run_whole(cli, monkeypatch):
    def replace(source, target):  # As on Windows while Excel has the file open.
        if source == Path("run/cases.csv"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return real(source, target)

    cli(CHECK)
    before, real = contents(), Path.replace
    monkeypatch.setattr(Path, "replace", replace)
    assert (cli(CHECK).status, contents()) == (2, before)


@pytest.mark.slow
def test_the_verdicts_are_printed_when_a_reproducer_cannot_be_written(cli):
    Path("shrunk").write_text("mine")
    ran = cli("check sprinkler --task marginal --shrink --option bug=all:0.1 --backend", f"{SUBTLE}/release")
    assert (ran.status, "Something failed." in ran.out, "Cannot create the folder" in ran.err) == (
        1,
        True,
        True,
    )
