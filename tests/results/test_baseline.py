"""`--baseline` fails on whatever got worse, and on nothing else."""

import functools
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bncheck
from bncheck.results.comparison import against_baseline
from support import SUBTLE

pytestmark = pytest.mark.slow


@functools.cache
def run(bug, engine="release", model="asia", seed=0):
    return bncheck.check(
        model, tasks="marginal", backends=f"{SUBTLE}/{engine}", options={"bug": bug}, seed=seed
    )


def new_in(report, baseline):
    return " ".join(row["sentence"] for row in against_baseline(report, baseline)["new"])


def as_first_released(report):
    """Without what 0.1.0 did not record."""
    lost = dict.fromkeys(["asked", "answered", "covered_variables"]) | {
        "question_set": "",
        "failed_questions": {},
        "answered_cases": "",
    }
    return replace(report, results=[replace(result, **lost) for result in report])


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("1:0.001", "20:0.001", "did not fail before: 1"),
        ("1:0.001", "1:0.001 20:0.001", "did not fail before: 1"),
        ("1:0.001 2:0.1", "1:0.01 2:0.1", "got worse"),
        ("29:exit", "1:exit", "did not fail before"),
        ("", "all:refuse", "no longer checked"),
        ("1:0.001", "all:refuse", "no longer checked"),
        ("", "5:refuse", "It answers"),
        ("1:0.001", "5:refuse", "It answers"),
    ],
)
def test_a_regression_fails(before, after, words):
    assert words in new_in(run(after), run(before))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1:0.001", "1:0.001"),
        ("1:0.001", "1:0.0012"),
        ("1:0.1 2:0.1", "2:0.1"),
        ("29:exit", "29:exit"),
        ("1:exit", ""),
    ],
)
def test_what_is_no_worse_passes(before, after):
    assert not new_in(run(after), run(before))
    assert not new_in(run(after), as_first_released(run(before)))


@pytest.mark.parametrize(
    ("before", "after"), [("1:0.00001", "20:0.3"), ("29:exit", "1:exit"), ("", "all:refuse")]
)
def test_a_baseline_from_the_first_release_still_guards(before, after):
    assert new_in(run(after), as_first_released(run(before)))


def test_an_approximate_error_may_not_grow():
    assert "grew from 0.01 to 0.015" in new_in(run("all:0.015", "rough"), run("all:0.01", "rough"))
    assert not new_in(run("all:0.01", "rough"), run("all:0.015", "rough"))


def test_a_failure_that_is_gone_hides_no_grown_error():
    before = run("all:0.001 29:exit", "rough")
    assert "grew from 0.001 to 0.05" in new_in(run("all:0.05", "rough"), before)
    changes = against_baseline(run("all:0.001", "rough"), before)
    assert (len(changes["new"]), len(changes["gone"])) == (0, 1)


@pytest.mark.parametrize(("role", "task"), [("cases", "marginal"), ("data", "mle")])
def test_an_old_wrong_entry_hides_no_new_one_in_the_same_answer(tmp_path, role, task):
    adapter = str(Path(SUBTLE).with_name("spreading.py"))
    rows = bncheck.sample("asia", 50, seed=0)
    table = {role: rows[["xray"]] if role == "cases" else rows}

    def stored(wrong):
        out = tmp_path / wrong
        bncheck.check("asia", tasks=task, backends=adapter, options={"wrong": wrong}, out=out, **table)
        return bncheck.read_report(out)

    one, two = stored("smoke"), stored("smoke asia")
    assert "An answer has 4 wrong entries, where it had 2." in new_in(two, one)
    assert not new_in(one, two) + new_in(two, two)


def test_a_result_that_is_no_longer_run_fails(cli):
    assert cli("check asia --task mle,sample --backend reference --out old").status == 0
    ran = cli("check asia --task mle --backend reference --baseline old")
    assert ran.status == 1 and "sample on asia: The baseline checked it, and this run did not." in ran.words


def test_it_says_when_the_model_changed():
    asia = bncheck.load("asia")
    changes = against_baseline(run("1:0.001", model=asia.do({"smoke": "yes"})), run("1:0.001", model=asia))
    assert (changes["new"], changes["notes"]) == ([], ["The model asia has changed since the baseline."])


@pytest.mark.parametrize("role", ["cases", "data"])
def test_it_says_when_a_frame_changed(role):
    asia = bncheck.load("asia")
    rows = bncheck.sample(asia, 20, seed=0)
    rows = rows[["smoke", "xray"]] if role == "cases" else rows

    def on(frame, model=asia):
        return bncheck.check(model, backends="reference", **{role: frame})

    def has_changed(report, baseline):
        return f"The {role} have changed since the baseline." in against_baseline(report, baseline)["notes"]

    baseline = on(rows)
    assert has_changed(on(rows.assign(smoke="yes")), baseline)
    assert has_changed(on(rows[:-1]), baseline)
    assert not has_changed(
        on(rows.astype(str).iloc[:, ::-1], bncheck.Network(asia.variables[::-1])), baseline
    )
    first_released = replace(baseline, details={"inputs": []})
    assert not has_changed(baseline, first_released)


def on_cases(smoke, bug="", targets="lung"):
    frame = pd.DataFrame({"smoke": smoke})
    return bncheck.check(
        "asia", cases=frame, targets=targets, backends=f"{SUBTLE}/release", options={"bug": bug}
    )


def test_added_cases_do_not_make_up_for_lost_ones():
    baseline, lost = on_cases(["yes"]), "now refused or not asked: 1."
    assert lost in new_in(on_cases(["yes", "no"], "1:refuse"), baseline)
    assert lost in new_in(on_cases(["no"]), baseline)
    assert not new_in(on_cases(["yes", "no"], "2:refuse"), baseline)
    assert not new_in(on_cases(["no", "yes"], targets=["lung", "tub"]), baseline)


def test_the_users_cases_are_compared_one_by_one_when_others_are_added():
    baseline = on_cases(["yes"], "1:0.001")
    assert not new_in(on_cases(["no", "yes"], "2:0.001"), baseline)
    assert "did not fail before" in new_in(on_cases(["no", "yes"], "1:0.001"), baseline)
