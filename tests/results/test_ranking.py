"""The rules of the recommendation, on results made up for them."""

from dataclasses import replace

import pytest

from bncheck.results.comparison import between_releases
from bncheck.results.ranking import OWN_FILE, recommend
from bncheck.results.result import BenchResult


def row(backend, seconds, verdict="pass", error=0.0, model="m", noise=1.1, machine="here"):
    return BenchResult(
        model=model,
        backend=backend,
        version=backend.partition("@")[2],
        engine="e",
        task="marginal",
        verdict=verdict,
        reason="Because.",
        error=error,
        seconds=seconds,
        workload="one-target",
        kind="one-target",
        size=0,
        machine=machine,
        budget=2,
        timeout=60,
        memory_limit=2**30,
        noise=noise,
    )


def advice(*rows, tolerance=None):
    return recommend(rows, tolerance)["workloads"][0]


def misread(backend, model="m"):
    return replace(row(backend, None, "wrong", model=model), task="read", kind=OWN_FILE, workload=OWN_FILE)


@pytest.mark.parametrize("models", ["m", "mn"])
def test_a_right_backend_with_no_way_in_is_not_said_to_be_wrong(models):
    rows = [each for model in models for each in (misread("a", model), row("a", 1, model=model))]
    found = recommend(rows, None)
    assert found["workloads"][0]["why"] == "No backend that can load the model was right."
    assert found["summary"][:2] == [
        "No backend that can load the model was right on one-target.",
        "a does not rank on m. It does not read this file right, and no other way in was found.",
    ]


def test_a_right_backend_with_no_way_in_leaves_the_choice_to_a_slower_one():
    found = advice(misread("a"), row("a", 1), row("b", 2))
    assert (found["choice"], found["why"]) == (["b/e"], "2.0 s; no other that can load the model was right.")


def test_an_engine_that_left_questions_out_is_not_told_that_its_error_is_too_large():
    found = recommend([replace(row("a", 1, "approximate", 1e-9), answered=4, asked=6)], None)
    assert found["workloads"][0]["lost"] == {"a/e": "approximate, but it answered only 4 of 6 questions."}
    assert "--tolerance" not in " ".join(found["summary"])


def test_the_fastest_right_backend_wins_and_each_other_is_told_why():
    found = advice(
        row("a", 3), row("b", 1), row("c", 0.1, "wrong"), row("d", None, "timeout"), row("reference", 0.01)
    )
    assert found["choice"] == ["b/e"]
    assert found["lost"] == {
        "a/e": "3.0x slower (3.0 s).",
        "c/e": "wrong. Because.",
        "d/e": "timeout. Because.",
    }
    assert (found["contests"][0]["margin"], found["contests"][0]["baseline"]) == (3, 0.01)


@pytest.mark.parametrize(
    ("verdict", "error", "tolerance", "wins"),
    [
        ("approximate", 1e-6, None, True),
        ("approximate", 1e-4, None, False),
        ("approximate", 1e-4, 1e-3, True),
        ("approximate", 1e-6, 0, False),
        ("approximate", None, 1, False),
        ("wrong", 1e-9, 1, False),
        ("inconclusive", None, 1, False),
    ],
)
def test_what_may_rank(verdict, error, tolerance, wins):
    assert advice(row("a", 1, verdict, error), row("b", 9), tolerance=tolerance)["choice"] == [
        "a/e" if wins else "b/e"
    ]


def in_batch(result):
    return replace(result, workload="batch-100", kind="batch", size=100)


@pytest.mark.parametrize("verdict", ["pass", "approximate"])
def test_a_wrong_answer_bars_an_engine_from_the_other_workloads_of_its_task(verdict):
    rows = [row("a", 1, "wrong", 0.4), row("b", 9), in_batch(row("a", 1, verdict)), in_batch(row("b", 9))]
    found, reason = recommend(rows, None), "It was wrong in another workload of this task: one-target."
    assert found["summary"] == [
        "Use b for one-target, batch.",
        f"a/e does not rank for batch-100 on m. {reason}",
        "Workloads answered right, out of 2: b 2, a 0.",
    ]
    assert found["workloads"][1]["lost"] == {"a/e": reason}


@pytest.mark.parametrize(
    "other", [{"model": "n"}, {"engine": "f"}, {"task": "mle"}, {"verdict": "timeout"}, {"verdict": "pass"}]
)
def test_only_a_wrong_answer_of_the_same_engine_task_and_model_bars(other):
    elsewhere = replace(row("a", 1, "wrong"), **other)
    assert advice(in_batch(row("a", 1)), in_batch(row("b", 9)), elsewhere)["choice"] == ["a/e"]


def test_a_barred_engine_is_not_said_to_have_been_wrong_where_it_was_right():
    rows = [in_batch(row("a", 1)), row("a", 1, "wrong")]
    assert advice(*rows)["why"] == "No backend without a wrong answer elsewhere was right."
    over_two_models = advice(*rows, in_batch(row("a", 1, model="n")))
    assert "right in 1 of 2 (1 wrong in another workload)" in over_two_models["why"]


def test_an_approximate_engine_is_held_to_its_worst_workload_on_the_model():
    rows, missed = [row("a", 1, "approximate", 0.0), row("b", 9)], row("a", 1, "approximate", 0.1)
    missed = replace(missed, workload="all-marginals", kind="all-marginals")
    assert (advice(*rows)["choice"], advice(*rows, missed)["choice"]) == (["a/e"], ["b/e"])


def test_a_difference_within_the_noise_is_a_tie():
    assert advice(row("a", 1), row("b", 1.15))["choice"] == ["a/e", "b/e"]
    assert advice(row("a", 1), row("b", 1.5))["choice"] == ["a/e"]
    assert recommend([row("a", 1), row("b", 1.5, noise=1.6)], None)["summary"] == [
        "Use a or b (a tie) for one-target."
    ]


def test_a_failure_on_one_model_outweighs_speed_on_the_others():
    rows = [
        row(name, seconds, model=model) for model in "xy" for name, seconds in (("fast", 1), ("slow", 50))
    ]
    assert advice(*rows)["choice"] == ["fast/e"]
    found = advice(*rows, row("fast", None, "memory", model="z"), row("slow", 50, model="z"))
    assert found["choice"] == ["slow/e"]
    assert found["lost"]["fast/e"].startswith("right in 2 of 3 (1 memory), fastest or tied in 2; 50x faster")


def test_times_from_different_machines_are_never_compared():
    found = advice(row("a", 1), row("b", 9, machine="there"))
    assert [(c["winners"], c["margin"]) for c in found["contests"]] == [(["a/e"], None), (["b/e"], None)]
    assert between_releases([row("a@1", 1), row("a@2", 9, machine="there")]) == []


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ((1, "pass"), (1, "wrong"), "became wrong"),
        ((1, "wrong"), (9, "approximate"), "fixed"),
        ((1, "wrong"), (None, "error"), "changed"),
        ((1, "pass"), (2, "pass"), "slower"),
        ((2, "pass"), (1, "pass"), "faster"),
        ((1, "pass"), (1.1, "pass"), "same"),
    ],
)
def test_what_a_release_changed(old, new, change):
    (found,) = between_releases([row("a@1.10", *new), row("a@1.9", *old), row("b", 5)])
    assert (found["old"], found["new"], found["change"]) == ("a@1.9", "a@1.10", change)


def with_timeouts(models, timeouts, slow=3):
    """`fast` times out on the first few models, and `slow` answers all."""
    rows = [row("slow", slow / 1000, model=f"m{i}") for i in range(models)]
    rows += [row("fast", None, "timeout", model=f"m{i}") for i in range(timeouts)]
    return rows + [row("fast", 1 / 1000, model=f"m{i}") for i in range(timeouts, models)]


@pytest.mark.parametrize("models", [3, 24])
def test_one_timeout_does_not_outweigh_being_three_times_as_fast(models):
    assert recommend(with_timeouts(models, 1), None)["summary"][:2] == [
        "Use fast for one-target.",
        "fast/e ran past the limit of 60 s on m0 (one-target). Right there: slow/e.",
    ]


@pytest.mark.parametrize(
    ("models", "timeouts", "slow"), [(24, 1, 1), (24, 1, 1.5), (24, 8, 50), (4, 2, 1000)]
)
def test_timeouts_outweigh_a_small_lead_and_many_outweigh_any(models, timeouts, slow):
    found = advice(*with_timeouts(models, timeouts, slow))
    assert found["choice"] == ["slow/e"]
    assert "It timed out on m0" in found["lost"]["fast/e"]


@pytest.mark.parametrize("rival", [(1000, "pass"), (None, "timeout")])
def test_one_wrong_answer_outweighs_any_speed(rival):
    rows = [*with_timeouts(23, 0, slow=1000), row("fast", 1, "wrong"), row("slow", *rival)]
    assert advice(*rows)["choice"] == ["slow/e"]


def test_the_work_ranks_and_conversion_is_mentioned_where_it_would_decide():
    parses, native = replace(row("a", 1), conversion_seconds=20), replace(row("b", 5), conversion_seconds=0.0)
    assert recommend([parses, native], None)["summary"] == [
        "Use a for one-target.",
        "If your data are arrays of state indices, conversion favours b/e for one-target.",
    ]
    assert recommend([replace(parses, conversion_seconds=1), row("b", 5)], None)["summary"] == [
        "Use a for one-target.",
        "The times of b include conversion: the adapter lists no CONVERSIONS.",
    ]
