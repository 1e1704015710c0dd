"""What the driver sees of a call beside its answer: conversion time and warnings."""

import time

import pytest

import bncheck
from bncheck.backends import driver
from bncheck.backends.driver import Call, Request

ADAPTER = """
import logging
import time
import warnings

def inner():
    time.advance(1)

def outer():
    inner()
    time.advance(2)
    if time.failing:
        raise ValueError("bad cell")

class Engine:
    def __init__(self, network):
        outer()

    def single(self):
        time.advance(10)
        outer()

    def many_batch(self, questions):
        self.single()
        return questions

    def recovers(self):
        time.failing = True
        try:
            outer()
        except ValueError:
            time.failing = False
        inner()

    def warns(self):
        for _ in range(2):
            warnings.warn("\\nIt diverged.\\n")
        warnings.warn("Use another name.", FutureWarning)
        logging.getLogger("library").warning("Dropped %d rows.", 3)
        logging.getLogger("library").info("Starting.")
"""


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """Runs the adapter on a clock that only the adapter moves."""
    ticks = []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(ticks))
    monkeypatch.setattr(time, "advance", ticks.append, raising=False)
    monkeypatch.setattr(time, "failing", False, raising=False)

    def run(*methods, more="", judged=True):
        path = tmp_path / "adapter.py"
        path.write_text(ADAPTER + more)
        calls = [Call(method, {}) for method in methods]
        request = Request("Engine", {}, bncheck.load("sprinkler"), calls, read_back=judged)
        return list(driver.drive(driver.load_adapter(str(path)), request))[1:]

    return run


def test_conversion_is_counted_once_for_each_call_and_shared_in_a_batch(drive):
    outcomes = drive("single", "many", "many", "recovers", more="CONVERSIONS = [inner, outer]")
    assert [(o.seconds, o.conversion_seconds) for o in outcomes] == [(13, 3), (6.5, 1.5), (6.5, 1.5), (4, 4)]


def test_an_adapter_that_lists_no_conversions_is_timed_whole(drive):
    assert [(o.seconds, o.conversion_seconds) for o in drive("single")] == [(13, None)]


@pytest.mark.parametrize("listed", ["'outer'", "Engine.single"])
def test_only_top_level_functions_are_conversions(drive, listed):
    with pytest.raises(TypeError, match="CONVERSIONS lists the adapter's top-level functions"):
        drive(more=f"CONVERSIONS = [{listed}]")


@pytest.mark.filterwarnings("default")
def test_each_judged_call_has_its_own_warnings(drive):
    said = ["It diverged.", "Dropped 3 rows."]
    assert [list(o.warnings) for o in drive("warns", "single", "warns")] == [said, [], said]


def test_warnings_reach_a_caller_who_only_asks(drive):
    with pytest.warns((UserWarning, FutureWarning)) as seen:
        drive("warns", judged=False)
    assert "diverged" in str(seen[0].message)
