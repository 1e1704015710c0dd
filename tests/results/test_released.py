"""What release 0.1.0 stored opens whole: as a report, as a baseline and as a benchmark to go on with."""

import contextlib
import csv
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import bncheck
from bncheck import tabular
from support import RELEASED

RUNS = ["baseline-run", "bench-run", "check-run", "hunt-run"]


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def stored(run):
    return json.loads(Path(run, "results.json").read_text("utf-8"))


def with_the_keys_of(old, new):
    """A document without the keys, at any depth, that have been added since the old one was stored."""
    if isinstance(old, dict):
        return {key: with_the_keys_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [with_the_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def database_rows():
    with contextlib.closing(sqlite3.connect("bench-run/run.sqlite")) as connection:
        return set(connection.execute("SELECT key, result FROM results"))


def columns():
    with open("bench-run/results.csv", newline="", encoding="utf-8") as file:
        return next(csv.reader(file))


@pytest.mark.parametrize("path", [*RUNS, "bench-run/results.json"])
def test_every_stored_key_and_value_comes_back(path):
    before, report = stored(Path(path).parts[0]), bncheck.read_report(path)
    after = report.to_json()
    for old, new in zip(before.pop("results"), after["results"], strict=True):
        assert {key: new[key] for key in old} == old
    assert with_the_keys_of(before, after) == before
    assert {label: network.digest for label, network in report.networks.items()} == before.get("models", {})


def test_each_finding_of_the_hunt_has_its_network():
    results = bncheck.read_report("hunt-run").results
    sizes = [len(bncheck.load(Path("hunt-run", result.model, "network.json"))) for result in results]
    assert len(sizes) == 3
    assert sizes == [result.variables for result in results]


@pytest.mark.parametrize("run", RUNS)
def test_every_run_makes_a_page(cli, run):
    assert cli("report", run).status == 0
    page = Path(run, "report.html").read_text("utf-8")
    assert page.count('<details class="cell') == len(stored(run)["results"])
    assert page.count('<details class="network"') == len(stored(run).get("models", {}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "line"),
    [("baseline-run", "asia --task mpe,marginal"), ("check-run", "fire-alarm --cases cases.csv")],
)
def test_a_check_serves_as_a_baseline(cli, run, line):
    ran = cli(f"check {line} --backend pyagrum --json --baseline {run}")
    assert (ran.status, ran.json["baseline"]["new"], ran.json["baseline"]["gone"]) == (0, [], [])
    verdicts = {row["task"]: row["verdict"] for row in ran.json["results"]}
    assert verdicts == {row["task"]: row["verdict"] for row in stored(run)["results"]}


@pytest.mark.slow
def test_the_benchmark_goes_on_and_keeps_its_old_rows(cli):
    old_rows, old_columns = database_rows(), columns()
    ran = cli("bench asia --backend pyagrum --workload one-target --out bench-run --json")
    assert (ran.status, [row["verdict"] for row in ran.json["results"]]) == (0, ["pass", "pass"])
    assert len(old_rows) == 2
    assert old_rows <= database_rows()
    assert [name for name in columns() if name in old_columns] == old_columns


def test_the_network_and_the_cases_load():
    network = bncheck.load("fire-alarm.json")
    assert network.digest == stored("check-run")["models"]["fire-alarm"]
    cases = tabular.read("cases.csv", network)
    given = [{"Report": "true"}, {"Report": "true", "Smoke": "false"}]
    assert cases.codes.tolist() == network.encode(given).tolist()
    assert list(cases.extra["id"]) == ["a1", "a2"]


def test_a_benchmark_whose_text_is_not_unicode_is_refused_in_words():
    with contextlib.closing(sqlite3.connect("bench-run/run.sqlite")) as connection, connection:
        connection.execute("UPDATE details SET details = CAST(x'ff' AS TEXT)")
    with pytest.raises(bncheck.InputError, match=r"Cannot use .*run\.sqlite as a stored run"):
        bncheck.read_report("bench-run")
