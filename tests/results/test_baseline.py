"""`--baseline` fails on whatever got worse, and on nothing else."""

import functools
from dataclasses import replace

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


def test_the_users_cases_are_compared_one_by_one_when_others_are_added():
    def on(cases, bug):
        frame = pd.DataFrame({"smoke": cases})
        return bncheck.check(
            "asia", cases=frame, targets="lung", backends=f"{SUBTLE}/release", options={"bug": bug}
        )

    baseline = on(["yes"], "1:0.001")
    assert not new_in(on(["no", "yes"], "2:0.001"), baseline)
    assert "did not fail before" in new_in(on(["no", "yes"], "1:0.001"), baseline)
