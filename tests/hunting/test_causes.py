"""Which failures a hunt counts as one cause, and how it shares its time."""

import math
from dataclasses import replace

import numpy as np
import pytest

from bncheck import Network, Variable
from bncheck.backends.driver import Outcome
from bncheck.backends.manifest import Engine
from bncheck.harness.judging import judge
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Settings
from bncheck.harness.trials import solve
from bncheck.hunting.causes import Causes
from bncheck.hunting.edits import complete_data
from bncheck.hunting.examples import Example, Failure
from bncheck.hunting.rounds import example_for, network_size
from bncheck.hunting.running import failures
from bncheck.hunting.shrinking import minimize
from bncheck.hunting.targets import SMALL, WASTE_FACTOR, FuzzTarget, targets_of
from bncheck.results.result import Finding
from bncheck.tasks.common.follow_ups import UNKNOWN_STATE, FollowUp
from bncheck.tasks.common.questions import DataQuestion, FileQuestion, Query
from support import ADAPTERS, READERS, SUBTLE

ENGINE = Engine("one", "Any", ("marginal", "read"))
QUESTION = Query("marginal", ("A",), {"B": "x"})
WRONG, NAN = Outcome("ok", [0.5, 0.5]), Outcome("ok", [float("nan")] * 2)
SMALL_SEEDS = [seed for seed in range(100) if network_size(seed) <= SMALL]


def pair(row=(0.2, 0.8)):
    return Network([Variable("A", "ab", [], [0.3, 0.7]), Variable("B", "xy", ["A"], [[0.9, 0.1], row])])


def raised(place):
    return Outcome("error", message="NotFound: the object was not found", place=f"NotFound in {place}")


def failure(outcome, network=None, question=QUESTION, engine=ENGINE):
    network = network or pair()
    (trial,) = solve(network, [question])
    finding = Finding(trial, outcome, judge(trial, engine, outcome))
    return Failure(Example(engine, network, (question,)), finding, (question,), 0)


def count(*found):
    causes = Causes()
    return len({causes.add(each, minimal=True) for each in found})


def test_the_symptoms_of_one_trigger_are_one_cause():
    outcomes = (WRONG, NAN, raised("posterior"))
    follow_up = FollowUp.of(QUESTION, Query("marginal", ("A",), {"B": UNKNOWN_STATE}))
    assert count(*(failure(outcome, pair([0, 1])) for outcome in outcomes)) == 1
    assert count(*(failure(outcome, question=follow_up) for outcome in outcomes)) == 1
    assert count(*(failure(outcome) for outcome in outcomes)) == 3


def test_underflow_is_one_cause_in_every_engine():
    network = Network([Variable("A", "ab", [], [1e-200, 1]), Variable("B", "xy", ["A"], [[1e-120, 1]] * 2)])
    assert count(failure(WRONG, network), failure(NAN, network, engine=replace(ENGINE, name="two"))) == 1


def test_a_fault_that_needs_zeros_does_not_hide_behind_one_that_does_not():
    assert count(failure(WRONG), failure(WRONG, pair([0, 1]))) == 2


def test_one_exception_is_one_cause_only_if_it_is_raised_in_one_place():
    elsewhere = failure(raised("posterior"), engine=replace(ENGINE, name="two"))
    assert count(failure(raised("posterior")), elsewhere) == 1
    assert count(failure(raised("posterior")), failure(raised("build"))) == 2


def test_two_messages_from_one_place_in_one_engine_are_one_cause():
    other = raised("posterior")._replace(message="NotFound: no variable has this name")
    assert count(failure(raised("posterior")), failure(other)) == 1


def test_each_form_is_a_cause_whatever_the_message():
    questions = [FileQuestion("read", "bif", form=form) for form in ("properties", "no commas")]
    assert count(*(failure(raised("load"), question=question) for question in questions)) == 2


@pytest.mark.parametrize("step", [1, -1])
def test_a_half_shrunk_failure_is_no_second_cause(step):
    causes, met = Causes(), [(failure(WRONG), True), (failure(WRONG, pair([0, 1])), False)]
    assert len({causes.add(each, minimal=minimal) for each, minimal in met[::step]}) == 1


def test_two_half_shrunk_failures_of_one_kind_are_one_cause():
    causes = Causes()
    assert causes.add(failure(WRONG, pair([0, 1])), minimal=False) == causes.add(
        failure(WRONG), minimal=False
    )


def test_a_half_shrunk_failure_hides_no_cause_with_a_trait_that_it_lacks():
    causes = Causes()
    assert causes.add(failure(WRONG), minimal=False) != causes.add(failure(WRONG, pair([0, 1])), minimal=True)


def test_a_score_is_tried_on_data_with_no_unseen_state():
    example = Example(ENGINE, pair(), (DataQuestion("score", np.zeros((1, 2), int), score="k2"),))
    (completed,) = complete_data(example)
    assert len(np.unique(completed.questions[0].data, axis=0)) == 4
    assert list(complete_data(completed)) == []


@pytest.mark.slow
def test_a_constant_bias_does_not_pass_a_metamorphic_round():
    settings = Settings(backends=f"{SUBTLE}/release", options={"bug": "all:0.01"})
    (backend,) = settings.select()
    with Runner(backend, settings.limits) as runner:
        example = Example(backend.engines("marginal")[0], pair(), (QUESTION,), "renaming")
        (found,) = failures(runner, example)
    assert found.finding.judgement.error == pytest.approx(0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("bug", "history"), [("virtual", ("after virtual evidence",)), ("any call", ())])
def test_virtual_evidence_is_blamed_only_if_an_ordinary_call_does_no_harm(bug, history):
    settings = Settings(backends=f"{ADAPTERS / 'corruptible.py'}/single", options={"bug": bug})
    (backend,) = settings.select()
    follow_up = FollowUp.of(QUESTION, Query("likelihood", ("A",), likelihood={"B": [0.2, 0.4]}))
    with Runner(backend, settings.limits) as runner:
        (found,) = failures(runner, Example(backend.engines("marginal")[0], pair(), (follow_up,)))
        assert minimize(runner, found, math.inf).history == history


def test_a_slow_large_network_does_not_cost_a_target_its_small_ones():
    target = FuzzTarget(ENGINE, "marginal", spent=1, rounds=100)
    before = target.due
    target.charge(next(seed for seed in range(100) if seed not in SMALL_SEEDS), seconds=20, wasted=1)
    assert target.due == before
    assert all(network_size(target.next_seed(0)) <= SMALL for _ in range(20))


def test_rounds_of_any_query_follow_refused_calls():
    engine = Engine("any", "", ("mpe",))
    asked = [q for seed in SMALL_SEEDS[:30] for q in example_for(seed, engine, "mpe").questions]
    earlier = {(q.earlier.task, q.has_unknown_state) for q in asked if isinstance(q, FollowUp)}
    assert earlier == {("mpe", True), ("mpe", False)}


def test_a_round_of_familiar_failures_costs_more():
    fruitful, repeating = FuzzTarget(ENGINE, "marginal"), FuzzTarget(ENGINE, "marginal")
    fruitful.charge(SMALL_SEEDS[0], seconds=2, wasted=0)
    repeating.charge(SMALL_SEEDS[0], seconds=2, wasted=1)
    assert (fruitful.spent, repeating.spent) == (2, 2 * WASTE_FACTOR)


def test_engines_that_make_the_same_calls_get_less_time_each():
    (backend,) = Settings(backends=str(ADAPTERS / "faulty.py"), all_engines=True).select()
    weights = {target.engine.name: target.weight for target in targets_of(backend, ["marginal"])}
    assert weights["sound"] > weights["choking"] > weights["sorting"] == weights["sorting-too"]


def test_each_format_has_its_own_rounds():
    (backend,) = Settings(backends=READERS, all_engines=True).select()
    targets = targets_of(backend, ["read"])
    assert len(targets) == 6
    for target in targets:
        questions = example_for(target.next_seed(0), target.engine, "read").questions
        assert {question.format for question in questions} == {target.format}
