"""The drawn questions cover the model by construction, and expose what an engine keeps or skips."""

import itertools

import networkx as nx
import numpy as np
import pytest

import bncheck
from bncheck import Network, Variable, reference
from bncheck.backends.manifest import Engine
from bncheck.harness.trials import draw, solve
from bncheck.model.graph import digraph
from bncheck.tasks import TASKS
from bncheck.tasks.common import regions, scenarios
from bncheck.tasks.common.questions import Query
from support import SUBTLE
from support.strategies import random_network

TWO = ("on", "off")


def about_the_model(network, task="marginal"):
    return [trial for trial in draw(network, task, 0) if not trial.question.auxiliary]


def dense():
    rng, variables = np.random.default_rng(0), []
    for i in range(70):
        parents = [f"X{j}" for j in rng.permutation(i)[:5]]
        variables.append(Variable(f"X{i}", TWO, parents, rng.dirichlet([1, 1], [2] * len(parents))))
    return Network(variables, "dense")


@pytest.mark.parametrize("seed", range(20))
def test_every_variable_is_a_target_in_every_engine_and_all_evidence_is_possible(seed):
    network = random_network(seed)
    trials = draw(network, "marginal", seed)
    assert not any(trial.truth.impossible or trial.truth.skip_reason for trial in trials)
    for engine in (Engine("exact", "", ()), Engine("sampler", "", (), method="rejection")):
        own = [t.question for t in TASKS["marginal"].suited(trials, engine) if not t.question.auxiliary]
        assert {name for question in own for name in question.targets} == set(network.names)


@pytest.mark.parametrize("name", ["alarm", pytest.param("pigs", marks=pytest.mark.slow)])
def test_every_variable_is_observed_and_has_a_posterior_that_reversing_would_change(name):
    network, observed, lopsided = bncheck.load(name), set(), set()
    for trial in about_the_model(network):
        observed.update(trial.question.given)
        ends = np.cumsum([len(network[target].states) for target in trial.question.targets])
        for target, posterior in zip(trial.question.targets, np.split(trial.truth.value, ends), strict=False):
            if not np.allclose(posterior, posterior[::-1]):
                lopsided.add(target)
    assert observed == lopsided == set(network.names)


def test_the_rare_state_at_the_far_end_of_a_chain_is_observed():
    fading = [Variable(f"S{i}", TWO, [f"S{i - 1}"], [[0.4, 0.6], [0, 1]]) for i in range(1, 24)]
    network = Network([Variable("S0", TWO, (), [0.6, 0.4]), *fading])
    asked = [(trial.question.targets, trial.question.given) for trial in about_the_model(network)]
    assert (("S0",), {"S23": "on"}) in asked and (("S23",), {"S0": "on"}) in asked


@pytest.mark.slow
@pytest.mark.parametrize("task", ["marginal", "mpe", "likelihood"])
def test_a_network_beyond_the_reference_gets_cheaper_questions(task):
    network = dense()
    everything = Query("marginal", network.names)
    assert regions.is_dense(network) and not regions.is_affordable(network, everything.targets, ())
    questions = [trial.question for trial in about_the_model(network, task)]
    assert len(questions) >= 14
    if task == "marginal":
        assert {name for question in questions for name in question.targets} == set(network.names)
        assert sum(len(question.given) < 3 for question in questions) > 3


@pytest.mark.parametrize("seed", range(30))
def test_the_loop_free_region_is_networkx_s(seed):
    network = random_network(seed)
    graph, observed = digraph(network), network.names[: seed % 3]

    def clear(name):
        closed = {name, *observed}.union(*(nx.ancestors(graph, each) for each in (name, *observed)))
        return nx.is_forest(graph.subgraph(closed))

    assert regions.free_of_loops(network, observed) == set(filter(clear, network.names))


@pytest.mark.parametrize("name", ["alarm", "hepar2", "sachs"])
def test_a_small_part_is_connected_and_keeps_the_networks_probabilities(name):
    network = bncheck.load(name)
    part = regions.small_part(network, 8, 2000)
    assert 2 <= len(part) <= 8 and nx.is_weakly_connected(digraph(part))
    question = Query("marginal", part.names)
    np.testing.assert_allclose(
        *(solve(each, [question])[0].truth.value for each in (part, network)), rtol=1e-13
    )


def test_a_learner_meets_a_gap_in_every_variable_and_a_count_past_16_bits():
    *_, gaps, few, large = draw(bncheck.load("alarm"), "mle", 0)
    assert (gaps.question.data < 0).any(axis=0).all() and (gaps.question.data >= 0).all(axis=1).any()
    assert len(np.unique(few.question.data, axis=0)) == 1
    assert all(count.max() > 2**16 for count in reference.counts(large.network, large.question.data))


def check(bug, task, engine="single", model="child"):
    (result,) = bncheck.check(model, tasks=task, backends=f"{SUBTLE}/{engine}", options={"bug": bug}).results
    return result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bug", "task", "engine", "failure"),
    [
        ("cache on variables", "marginal", "single", "wrong: mismatch"),
        ("evidence stays", "marginal", "single", "wrong: mismatch"),
        ("empty evidence is skipped", "marginal", "single", "wrong: mismatch"),
        ("repeat is spoiled", "marginal", "single", "wrong: mismatch"),
        ("long batch", "marginal", "batched", "wrong: mismatch"),
        ("asked singly", "marginal", "batched", "wrong: mismatch"),
        ("batch of one", "marginal", "batch-only", "wrong: mismatch"),
        ("refuses evidence", "marginal", "single", "error: refused most"),
        ("constant seed", "sample", "single", "wrong: ignores seed"),
        ("no seed", "sample", "single", "wrong: not repeatable"),
        ("constant seed", "conditional-sample", "single", "wrong: ignores seed"),
        ("uint16", "mle", "single", "wrong: mismatch"),
        ("missing is the last state", "mle", "single", "wrong: mismatch"),
    ],
)
def test_a_subtle_bug_is_caught(bug, task, engine, failure):
    assert failure in check(bug, task, engine).failures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "task", "engine"),
    [
        ("", "marginal", "batched"),
        ("", "marginal", "batch-only"),
        ("", "sample", "single"),
        ("", "mle", "single"),
        ("em", "mle", "single"),
    ],
)
def test_an_honest_engine_passes_with_everything_answered(way, task, engine):
    result = check(way, task, engine, "asia")
    assert (result.verdict, result.answered, result.covered_variables) == ("pass", result.asked, 8)


def test_a_declared_restriction_passes_but_not_assert_correct():
    result = check("refuses evidence", "marginal", "restricted", "asia")
    assert result.verdict == "pass" and result.answered < result.asked / 2
    with pytest.raises(AssertionError, match="Not every question was answered"):
        bncheck.assert_correct("asia", backends=f"{SUBTLE}/restricted", options={"bug": "refuses evidence"})


def test_auxiliary_questions_alone_earn_no_pass():
    assert check("refuses large samples", "sample", model="asia").verdict == "unsupported"


def test_a_constant_network_passes_and_still_shows_an_ignored_seed():
    constant = Network([Variable("A", TWO, (), [1, 0])])
    assert check("", "sample", model=constant).verdict == "pass"
    assert check("constant seed", "sample", model=constant).verdict == "wrong"


def test_each_variable_is_observed_twice_running_in_different_states():
    network, changed = bncheck.load("hailfinder"), set()
    for before, after in itertools.pairwise(trial.question.given for trial in about_the_model(network)):
        changed.update(name for name in before if after.get(name, before[name]) != before[name])
    assert changed >= {variable.name for variable in network if variable.table.max() < 1}


def test_the_table_says_what_was_covered(cli):
    ran = cli("check asia --task mle --backend pyagrum")
    assert "Answered Variables" in ran.words and " 2/4 8/8 " in ran.words


def test_rounding_makes_no_ties_in_a_deep_network():
    rng, variables = np.random.default_rng(0), []
    for number in range(200):
        parents = [variable.name for variable in variables[-3:]]
        variables.append(Variable(f"v{number}", TWO, parents, rng.dirichlet([1, 1], [2] * len(parents))))
    assert scenarios._with_tied_priors(Network(variables)) == []
