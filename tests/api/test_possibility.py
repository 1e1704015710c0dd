"""Impossible evidence gets no answer, and possible evidence never gets probability zero."""

import gc
import itertools
import math
import weakref

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bncheck
from bncheck import Network, Variable, reference
from bncheck.api.possibility import impossible_cases, is_impossible
from bncheck.cli import main
from bncheck.tasks.common.questions import Query
from support.small import AB, BACKENDS, TWO, backends

IMPOSSIBLE = {"lung": "yes", "either": "no"}
RARE = Network([Variable(name, TWO, (), [1e-200, 1]) for name in "AB"])
BOTH_RARE = {"A": "s0", "B": "s0"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_backend_answers_for_impossible_evidence(backend):
    with pytest.raises(bncheck.ImpossibleEvidence, match="lung=yes, either=no"):
        bncheck.query("asia", "smoke", IMPOSSIBLE, backend=backend)
    with pytest.raises(bncheck.ImpossibleEvidence):
        bncheck.most_probable("asia", given=IMPOSSIBLE, backend=backend)
    assert bncheck.evidence_probability("asia", IMPOSSIBLE, backend=backend) == 0
    assert bncheck.evidence_probability("asia", IMPOSSIBLE, log=True, backend=backend) == -math.inf


@pytest.mark.parametrize("backend", backends("reference", "pgmpy", "pyagrum"))
def test_an_impossible_case_gets_nan_and_the_others_their_answers(backend):
    cases = pd.DataFrame([{"either": "no"}, IMPOSSIBLE, {"lung": "yes"}])
    with pytest.warns(UserWarning, match="impossible in these rows: 1"):
        found = bncheck.posteriors("asia", cases, "lung", backend=backend)
    assert np.allclose(found["lung", "yes"], [0, np.nan, 1], equal_nan=True)


@pytest.mark.parametrize(
    "asked",
    [
        {"given": {"either": "no"}, "do": {"lung": "yes"}},
        {"given": {"either": "no"}, "likelihood": {"lung": [1, 0]}},
        {"likelihood": {"xray": [0, 0]}},
    ],
)
def test_interventions_and_likelihoods_can_rule_evidence_out(asked):
    with pytest.raises(bncheck.ImpossibleEvidence):
        bncheck.query("asia", "smoke", backend="pyagrum", **asked)


def test_a_likelihood_that_excludes_a_state_may_leave_the_evidence_possible():
    asia = bncheck.load("asia")
    assert not is_impossible(asia, Query("likelihood", given={"either": "no"}, likelihood={"xray": [1, 0]}))
    assert not is_impossible(asia, Query("likelihood", do={"smoke": "no"}, likelihood={"lung": [1, 0]}))


def test_an_intervention_is_not_evidence():
    found = bncheck.query("asia", "smoke", {"lung": "yes"}, do={"either": "no"}, backend="pyagrum")
    assert found["yes"] == pytest.approx(10 / 11)


def test_the_short_cut_agrees_with_enumeration_on_every_case():
    table = [[[1, 0], [0.5, 0.5]], [[0, 1], [1, 0]]]
    network = Network(
        [*AB, Variable("C", TWO, ["A", "B"], table), Variable("D", TWO, ["C"], [[1, 0], [0.4, 0.6]])]
    )
    cases = np.array(list(itertools.product([-1, 0, 1], repeat=4)), network.code_type)
    right = reference.posteriors(network, cases, method="enumeration").log_evidence == -np.inf
    singly = [is_impossible(network, Query("evidence", given=given)) for given in network.decode(cases)]
    assert right.any()
    assert impossible_cases(network, cases).tolist() == singly == right.tolist()


def sparse_network(rng):
    """Seven variables of one to four states, out of order, with over half of their entries zero."""
    sizes, variables = rng.integers(1, 5, 7), []
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[:3]
        table = rng.random((*sizes[parents], size))
        table[(table < 0.7) & (table < table.max(axis=-1, keepdims=True))] = 0
        variables.append(Variable(f"X{child}", "abcd"[:size], [f"X{p}" for p in parents], table))
    return Network([variables[i] for i in rng.permutation(7)], normalize=True)


@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_enumeration_among_many_zeros(seed):
    rng = np.random.default_rng(seed)
    network = sparse_network(rng)
    forced = network.variables[0]
    cases = rng.integers(0, network.sizes, (40, len(network))).astype(network.code_type)
    cases[rng.random(cases.shape) > 0.4] = -1
    cases[:, 0] = -1
    for do in ({}, {forced.name: forced.states[-1]}):
        right = reference.posteriors(network.do(do), cases, method="enumeration").log_evidence == -np.inf
        questions = [Query("evidence", given=given, do=do) for given in network.decode(cases)]
        assert [is_impossible(network, question) for question in questions] == right.tolist()


@pytest.mark.parametrize(("name", "most"), [("hailfinder", 0), ("water", 0), ("pathfinder", 8)])
def test_possible_evidence_seldom_needs_the_reference(name, most, monkeypatch):
    network, asked = bncheck.load(name), []
    cases = reference.sample(network, 50, 0)
    cases[np.random.default_rng(0).random(cases.shape) > 0.2] = -1
    solve = reference.repeated_marginals
    monkeypatch.setattr(reference, "repeated_marginals", lambda *args: asked.append(args) or solve(*args))
    assert not any(is_impossible(network, Query("evidence", given=given)) for given in network.decode(cases))
    assert len(asked) <= most


@pytest.mark.slow
@pytest.mark.parametrize("name", ["insurance", "win95pts"])
def test_the_short_cut_agrees_with_the_reference_on_random_evidence(name):
    network, rng = bncheck.load(name), np.random.default_rng(0)
    cases = rng.integers(0, network.sizes, (100, len(network))).astype(network.code_type)
    cases[rng.random(cases.shape) > 0.25] = -1
    right = reference.posteriors(network, cases).log_evidence == -np.inf
    singly = [is_impossible(network, Query("evidence", given=given)) for given in network.decode(cases)]
    assert 0 < right.sum() < len(cases)
    assert impossible_cases(network, cases).tolist() == singly == right.tolist()


@pytest.mark.parametrize("backend", backends("reference", "pyagrum"))
def test_the_logarithm_of_the_evidence(backend):
    found = bncheck.evidence_probability(AB, {"B": "s0"}, log=True, backend=backend)
    assert found == pytest.approx(math.log(0.41))


def test_possible_evidence_never_has_probability_zero():
    assert bncheck.evidence_probability(RARE, BOTH_RARE, log=True) == pytest.approx(-400 * math.log(10))
    with pytest.raises(bncheck.OutOfReach, match=r"1e-400.*log=True"):
        bncheck.evidence_probability(RARE, BOTH_RARE)
    with pytest.raises(bncheck.BackendError, match="log=True"):
        bncheck.evidence_probability(RARE, BOTH_RARE, backend="pyagrum")
    ours = bncheck.compare(RARE, "A", BOTH_RARE, backends="reference").details["reference"]
    assert math.isnan(ours["evidence_probability"]) and not ours["impossible"]


@pytest.mark.slow
def test_an_unlikely_best_assignment_is_not_printed_as_impossible(tmp_path):
    bncheck.save(Network(Variable(f"X{i}", TWO, (), [0.5, 0.5]) for i in range(1100)), tmp_path / "n.json")
    result = CliRunner().invoke(main, ["query", str(tmp_path / "n.json"), "--map", "--backend", "reference"])
    assert "positive, but too small" in " ".join(result.output.split())


@pytest.mark.parametrize("order", list(itertools.permutations("ABC")))
def test_reorder_keeps_rare_evidence_possible(order):
    table = [[[0.9, 0.1], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]
    reordered = bncheck.reorder(Network([*RARE, Variable("C", TWO, ["A", "B"], table)]), order)
    assert bncheck.query(reordered, "C", BOTH_RARE).tolist() == pytest.approx([0.9, 0.1])


def test_reorder_refuses_a_table_that_floats_cannot_hold():
    both = Variable("C", TWO, ["A", "B"], [[[1, 0], [0, 1]], [[0, 1], [0, 1]]])
    with pytest.raises(bncheck.OutOfReach, match="table of C needs a probability that is too small"):
        bncheck.reorder(Network([*RARE, both]), ["C", "A", "B"])


def test_the_check_does_not_keep_its_network_alive():
    network = Network(bncheck.load("asia"))
    for _ in range(10):
        assert is_impossible(network, Query("evidence", given=IMPOSSIBLE))
    alive = weakref.ref(network)
    del network
    gc.collect()
    assert alive() is None
