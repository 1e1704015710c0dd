"""Each lie is caught, for the right reason, and the same engine passes when it tells the truth."""

import numpy as np
import pytest

import bncheck
from bncheck.backends.driver import Outcome
from bncheck.backends.manifest import Engine
from bncheck.backends.selection import parse
from bncheck.harness.judging import judge
from bncheck.harness.settings import Settings
from bncheck.harness.studies import Study, run_studies
from bncheck.harness.trials import draw, sized, solve
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import DataQuestion, SampleQuestion
from bncheck.tasks.common.samples import judge_forward
from support import LIARS

CAUGHT = {
    "Float32": "wrong: rounding",
    "Nan": "wrong: nan",
    "Unnormalised": "wrong: mismatch",
    "Short": "wrong: malformed",
    "Swapped": "wrong: mismatch",
    "BuiltSwapped": "error: read back",
    "Floored": "wrong: rounding",
    "LastEvidenceLost": "wrong: mismatch",
    "BiasedEstimate": "wrong: biased",
    "ApproximateNan": "wrong: nan",
    "ApproximateUnnormalised": "wrong: not a distribution",
    "SwappedOnPolytree": "wrong: mismatch",
    "Transposed": "wrong: mismatch",
    "Factorised": "wrong: mismatch",
    "Log2": "wrong: mismatch",
    "TopStatesMpe": "wrong: not the best",
    "TopStatesMap": "wrong: not the best",
    "LikelihoodIgnored": "wrong: mismatch",
    "Conditioning": "wrong: mismatch",
    "NoColliders": "wrong: mismatch",
    "Shuffled": "wrong: impossible row",
    "Shared": "wrong: dependent",
    "Sticky": "wrong: serial",
    "Replayed": "wrong: replayed",
    "RowShort": "wrong: malformed",
    "Tilted": "wrong: biased",
    "Unweighted": "wrong: weights",
    "TiltedProposal": "wrong: biased",
    "Clamped": "wrong: biased",
    "EvidenceIgnored": "wrong: malformed",
    "NoChildren": "wrong: biased",
    "DropsRow": "wrong: mismatch",
    "Smoothed": "wrong: rounding",
    "PriorIgnored": "wrong: mismatch",
    "BdeuAsCount": "wrong: mismatch",
    "LastChunkOnly": "wrong: mismatch",
    "StopsEarly": "wrong: stopped early",
    "DropsIncomplete": "wrong: drops rows",
    "AvailableCases": "wrong: mismatch",
    "WorstTree": "wrong: not the best",
    "Cyclic": "wrong: malformed",
    "ReversedReader": "wrong: reversed parents",
    "SoftIgnored": "wrong: biased",
    "ScoreInBits": "wrong: mismatch",
    "SwappedWriter": "wrong: reversed parents",
    "Corrupted": "wrong: mismatch",
}
INEXACT = ("BiasedEstimate", "ApproximateNan", "ApproximateUnnormalised", "NoChildren")


def polytree():
    """Two causes of an effect with a zero, a child, and a pair whose top states are not its best."""
    two = ("a", "b")
    variables = [
        ("P", two, (), [0.4, 0.6]),
        ("Q", two, (), [0.7, 0.3]),
        ("R", two, ("P", "Q"), [[[0.9, 0.1], [0.6, 0.4]], [[0.15, 0.85], [0.3, 0.7]]]),
        ("S", ("a", "b", "c"), ("R",), [[0.9, 0.06, 0.04], [0.2, 0.4, 0.4]]),
        ("T", two, ("S",), [[0.55, 0.45], [0.02, 0.98], [0.97, 0.03]]),
        ("U", ("a", "b", "c"), ("P",), [[0.98, 0.02, 0.0], [0.2, 0.4, 0.4]]),
    ]
    return bncheck.Network((bncheck.Variable(*fields) for fields in variables), "polytree")


def by_engine(lie):
    report = bncheck.check(polytree(), tasks="all", backends=LIARS, all_engines=True, options={"lie": lie})
    return {result.engine: result for result in report.results}


@pytest.fixture(scope="module")
def lying():
    return by_engine(True)


@pytest.fixture(scope="module")
def honest():
    return by_engine(False)


def test_every_task_has_a_liar():
    engines = parse(LIARS).manifest.engines
    assert set(engines) == set(CAUGHT)
    assert {task for engine in engines.values() for task in engine.tasks} == set(TASKS)


@pytest.mark.parametrize("engine", CAUGHT)
@pytest.mark.slow
def test_a_lie_is_caught(lying, engine):
    result = lying[engine]
    assert result.failed and CAUGHT[engine] in result.failures, result.sentence
    assert result.reason.endswith(".")


@pytest.mark.parametrize("engine", CAUGHT)
@pytest.mark.slow
def test_the_honest_twin_is_not_accused(honest, engine):
    assert honest[engine].verdict == ("approximate" if engine in INEXACT else "pass"), honest[engine].sentence


@pytest.mark.slow
def test_findings_say_what_went_wrong(lying):
    assert "suspect the adapter" in lying["BuiltSwapped"].reason
    assert "exact on a network with no loops" in lying["SwappedOnPolytree"].reason
    assert any("counts the available cases" in f.judgement.reason for f in lying["AvailableCases"].findings)
    assert "Q should be independent of P" in lying["Shared"].reason
    assert "reasoning" in lying["Swapped"].reason


@pytest.mark.slow
def test_the_worst_case_holds_the_right_value_and_the_given_one(lying):
    worst = lying["Swapped"].worst
    target, state = worst["asked"][2:].split(" |")[0].rstrip(")").split("=")
    right = bncheck.query(polytree(), target, worst["question"].get("given"))[state]
    assert worst["expected"] == pytest.approx(right)
    assert abs(worst["got"] - right) == pytest.approx(lying["Swapped"].error)


def test_right_marginals_with_a_wrong_joint_are_caught_without_zeros_to_help():
    (result,) = bncheck.check("fire-alarm", tasks="sample", backends=f"{LIARS}/Shuffled").results
    assert result.failures == {"wrong: biased": 1}


def test_float32_is_right_when_it_is_declared():
    trials = draw(bncheck.load("asia"), "marginal", 0)
    engine = Engine("single", "", ("marginal",), precision="float32")
    verdicts = {judge(t, engine, Outcome("ok", t.truth.value.astype(np.float32))).verdict for t in trials}
    assert verdicts == {"pass"}


@pytest.mark.slow
def test_a_tolerance_turns_an_approximate_answer_wrong():
    settings = {"tasks": "marginal", "backends": f"{LIARS}/SwappedOnPolytree"}
    (loose,) = bncheck.check("asia", **settings).results
    (strict,) = bncheck.check("asia", tolerance=loose.error / 2, **settings).results
    assert (loose.verdict, strict.verdict) == ("approximate", "wrong")


def test_too_few_rows_are_no_pass():
    report = bncheck.check("asia", tasks="sample", backends="reference", rows=20)
    assert (report.results[0].verdict, report.status) == ("inconclusive", 2)


@pytest.mark.parametrize(("task", "row"), [("mle", [-1, -1, -1, 0]), ("em", [-1, -1, -1, -1])])
def test_data_that_estimates_nothing_is_no_pass(task, row):
    questions = TASKS[task].questions_for(np.array([row] * 3))
    study = Study("chain", bncheck.load("chain"), [task], {task: questions})
    assert run_studies([study], [parse("reference")], Settings()).results[0].verdict == "inconclusive"


@pytest.mark.slow
def test_the_reference_passes_every_task_that_it_offers():
    report = bncheck.check("asia", "child", tasks="all", backends="reference")
    assert {r.task for r in report.results if r.verdict != "pass"} == {"independence", "structure", "read"}
    assert report.ok


NONSENSE = [
    None,
    "text",
    3.5,
    [],
    {},
    [[1], [2, 3]],
    [None, None],
    [{}, []],
    {"P": np.ones(3)},
    np.ones((2, 2, 2, 2)),
]


@pytest.mark.parametrize("task", TASKS)
def test_nonsense_is_wrong_and_never_crashes_a_judge(task):
    network = polytree()
    columns = [
        dict.fromkeys(network.names, value) for value in (None, np.ones(3), np.full(300, 7), [[0], [0, 1]])
    ]
    tables = [[(v.name, v.states, v.parents, table) for v in network] for table in (None, "text", [0.5])]
    for method in ("", "weighting") if task == "conditional-sample" else ("",):
        engine = Engine("nonsense", "", (task,), method=method)
        trial = sized(draw(network, task, 0), engine, 300)[0]
        for answer in [*NONSENSE, *columns, *tables]:
            if not (task == "structure" and isinstance(answer, list | dict) and not answer):  # No arcs.
                assert judge(trial, engine, Outcome("ok", answer)).verdict == "wrong", answer


@pytest.mark.parametrize(("first", "second"), [(0, 1199), (1199, 1799), (1898, 1899)])
@pytest.mark.slow
def test_a_shared_random_number_is_caught_anywhere_in_a_large_network(first, second):
    network = bncheck.Network(bncheck.Variable(f"X{i}", "ab", (), [0.5, 0.5]) for i in range(1900))
    rows = np.random.default_rng(0).integers(2, size=(300, 1900), dtype=np.int8)
    assert judge_forward(network, rows).verdict == "pass"
    rows[:, second] = rows[:, first]
    assert f"X{second} should be independent of X{first}," in judge_forward(network, rows).reason


def test_the_probe_for_a_weighted_sample_takes_a_name_with_a_quote():
    network = bncheck.Network([bncheck.Variable("it's", "ab", (), [0.5, 0.5])])
    (trial,) = solve(network, [SampleQuestion("conditional-sample", rows=400)])
    answer = {"it's": (np.arange(400) % 10 == 0).astype(int)}, np.ones(400)
    found = judge(trial, Engine("lw", "", (), method="weighting"), Outcome("ok", answer))
    assert eval(found.assertion.probe, {"answer": answer}) == found.got in (0.1, 0.9)


@pytest.mark.parametrize(("row", "verdict"), [([0.99, 0.01], "wrong"), ([0.5, 0.5], "approximate")])
def test_with_no_complete_row_only_uniform_tables_come_of_dropping_rows(row, verdict):
    network = bncheck.load("chain")
    data = np.array([[0, 0, 0, -1], [0, 1, 1, -1], [1, 1, 0, -1], [1, 1, 1, -1], [1, 0, 1, -1]])
    (trial,) = solve(network, [DataQuestion("mle", data)])
    tables = [(v.name, v.states, v.parents, np.broadcast_to(row, v.table.shape)) for v in network]
    assert judge(trial, Engine("learner", "", ("mle",)), Outcome("ok", tables)).verdict == verdict
