"""What is kept for a network, against the enumerator: many cases in a row on one network."""

import gc
import math
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bncheck import reference
from bncheck.errors import InputError
from bncheck.model.network import Network
from bncheck.reference import (
    arithmetic,
    blocks,
    compiled,
    elimination,
    factors,
    kept_plan,
    marginal_queries,
    readout,
)
from support.strategies import chain, grid, random_cases, random_network, star, variable

ROUTES = {
    "default": {},
    "small blocks": {(blocks, "BLOCK_ENTRIES"): 40},
    "single tables": {(blocks, "BLOCK_ENTRIES"): 0},
    "matrices": {
        (blocks, "BLOCK_ENTRIES"): 40,
        (factors, "MATRIX_PRODUCTS"): 4,
        (factors, "MATRIX_BLOCK"): 4,
    },
    "rescaled": {
        (blocks, "BLOCK_ENTRIES"): 0,
        (factors, "RESCALE_FLOOR"): -1,
        (elimination, "RESCALE_FLOOR"): -1,
    },
    "planned again": {(blocks, "BLOCK_ENTRIES"): 40, (kept_plan, "PLANNING_COST"): 1},
}


@pytest.fixture
def kept_answers(monkeypatch):
    """Every question goes to the compiled network. The list gets the answers that it gives."""
    answers = []
    marginals = compiled.Compiled.marginals

    def recorded(*arguments):
        answers.append(marginals(*arguments))
        return answers[-1]

    monkeypatch.setattr(marginal_queries, "worthwhile", lambda network, *_: compiled._compiled(network))
    monkeypatch.setattr(compiled.Compiled, "marginals", recorded)
    return answers


def questions(network, count, seed):
    """No target, one, some or all. Targets and likelihoods may fall on observed variables."""
    rng = np.random.default_rng(seed)
    for given in network.decode(random_cases(network, count, seed)):
        targets = rng.permutation(network.names)[: rng.choice([0, 1, 1, 3, len(network)])].tolist()
        weighted = [v for v in network if rng.random() < 0.1]
        yield targets, given, {v.name: rng.choice([0, 0.25, 1, 7], len(v.states)) for v in weighted}


def assert_enumerated(found, network, asked):
    expected = reference.marginals(network, *asked, method="enumeration")
    assert_allclose(found.values, expected.values, rtol=1e-13, atol=1e-305, strict=True)
    assert_allclose(found.log_evidence, expected.log_evidence, rtol=1e-15, atol=1e-13)


@pytest.mark.parametrize("tiny", [False, True])
@pytest.mark.parametrize("route", [pytest.param(name, marks=pytest.mark.slow) for name in ROUTES])
def test_cases_in_a_row_match_the_enumerator(monkeypatch, kept_answers, route, tiny):
    for (module, name), value in ROUTES[route].items():
        monkeypatch.setattr(module, name, value)
    for seed in range(30):
        network = random_network(seed, 1 + seed % 10, tiny=tiny)
        for asked in questions(network, 12, seed):
            assert_enumerated(reference.repeated_marginals(network, *asked), network, asked)
    impossible = sum(log_evidence == -math.inf for _, log_evidence in kept_answers)
    assert 10 < impossible < len(kept_answers) - 30
    # Only a product that could underflow is handed back to a fresh plan.
    assert len(kept_answers) < 360 if tiny else len(kept_answers) == 360


@pytest.mark.slow
def test_networks_with_many_loops_match_the_enumerator(kept_answers):
    for seed in range(8):
        network = random_network(seed, 15, parents=4, sizes=(2, 2, 2, 3))
        cases = reference.sample(network, 4, seed)
        cases[np.random.default_rng(seed).random(cases.shape) > 0.3] = -1
        for given in network.decode(cases):
            asked = network.names, given
            assert_enumerated(reference.repeated_marginals(network, *asked), network, asked)
    assert len(kept_answers) == 32


def test_evidence_of_probability_1e_minus_740_is_possible(kept_answers):
    network = star([0.3, 0.7], [[[0.01, 0.99], [0.01001, 0.98999]]] * 370)
    asked = ["R"], dict.fromkeys(network.names[1:], "s0")
    assert_enumerated(reference.repeated_marginals(network, *asked), network, asked)
    assert kept_answers[0][1] < -1700


def test_a_case_that_underflows_is_answered_afresh_and_spoils_no_other(kept_answers):
    favour = [[0.5, 0.5], [1e-30, 1]]
    network = star([0.3, 0.7], [favour] * 30 + [favour[::-1]] * 30)
    for observed in (1, 60, 2, 30, 0):
        given = dict.fromkeys(network.names[1 : observed + 1], "s0")
        expected = reference.exact(network, ["R"], given)[0].astype(float)
        assert_allclose(reference.repeated_marginals(network, ["R"], given).values, expected, rtol=1e-13)


def test_a_subnormal_entry_is_not_zero(kept_answers):
    network = star([5e-324, 1], [[[0.25, 0.75], [0, 1]]])
    found = reference.repeated_marginals(network, ["R"], {"C0": "s0"})
    assert found.values.tolist() == [1, 0]
    assert_allclose(found.log_evidence, -1076 * math.log(2), rtol=1e-15)


def test_likelihoods_may_span_all_of_float64(kept_answers):
    for likelihood in (
        {"X0": [1e308, 1e-308], "X1": [1e-308, 1e308]},
        {"X0": [1, 1e-200], "X1": [1e-200, 1]},
    ):
        found = reference.repeated_marginals(chain(2, stay=1), ["X0", "X1"], {}, likelihood)
        assert_allclose(found.values, np.full(4, 0.5), rtol=1e-13)


def test_more_one_state_variables_than_numpy_has_axes(kept_answers):
    roots = [variable(f"U{i}", [], [1.0]) for i in range(80)]
    table = np.reshape([0.25, 0.75], (1,) * 32 + (2,))
    network = Network([*roots, variable("X", [v.name for v in roots[:32]], table)])
    for given in ({}, {"U3": "s0"}):
        assert reference.repeated_marginals(network, ["X", "U3", "U70"], given).values.tolist() == [
            0.25,
            0.75,
            1,
            1,
        ]
    assert len(kept_answers) == 2


@pytest.mark.slow
def test_two_threads_share_a_network_from_its_first_question():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for seed in range(6):
            network = random_network(seed, 14, sizes=(1, 2, 2, 3))
            asked = list(questions(network, 40, seed))
            with ThreadPoolExecutor(2) as pool:
                answers = [pool.submit(reference.repeated_marginals, network, *each) for each in asked]
            assert compiled.worthwhile(network, range(len(network)), {}, {})
            for answer, each in zip(answers, asked, strict=True):
                assert_enumerated(answer.result(), network, each)
    finally:
        sys.setswitchinterval(interval)


def warm(network):
    for _ in range(compiled.REPAID_AFTER + 1):
        reference.repeated_marginals(network, network.names, {})
    return network


def test_a_few_questions_compile_nothing_and_many_plan_nothing(monkeypatch):
    network = chain(30, stay=1)
    with monkeypatch.context() as patch:
        patch.delattr(compiled, "Compiled")
        for _ in range(20):
            reference.repeated_marginals(network, ["X1"], {})
    warm(network)
    monkeypatch.delattr(marginal_queries, "marginals")
    monkeypatch.delattr(compiled, "order")
    assert reference.repeated_marginals(network, ["X0"], {"X29": "s1"}).values.tolist() == [0, 1]
    assert reference.repeated_marginals(network, network.names, {"X9": "s0"}).values.tolist() == [1, 0] * 30


def test_marginals_repeats_to_the_last_bit_whatever_is_kept():
    network = grid(4)
    asked = network.names, {"G3_3": "s0"}
    first = reference.marginals(network, *asked)
    again = reference.marginals(warm(network), *asked)
    assert again.values.tolist() == first.values.tolist()


def test_an_answer_is_the_callers_to_change():
    network = warm(chain(3, stay=1))
    for targets in (["X0"], ["X0", "X1"]):
        reference.repeated_marginals(network, targets, {}).values[:] = 9
        assert reference.repeated_marginals(network, targets, {}).values.tolist() == [0.5, 0.5] * len(targets)


@pytest.mark.parametrize(
    "asked", [(["Y"], {}), (["X0"], {"Y": "s0"}), (["X0"], {"X1": "s2"}), (["X0"], {}, {"X1": [1]})]
)
def test_bad_input_is_still_refused(asked):
    with pytest.raises(InputError):
        reference.repeated_marginals(warm(chain(3)), *asked)


@pytest.mark.slow
def test_a_network_too_wide_to_compile_still_answers_easy_questions(kept_answers):
    network = grid(30)
    assert_allclose(
        reference.repeated_marginals(network, ["G0_0"], {}).values, network["G0_0"].table, rtol=1e-13
    )
    assert not kept_answers


def test_blocks_past_the_limit_are_not_kept(monkeypatch):
    monkeypatch.setattr(blocks, "KEPT_ENTRIES", 100)
    network = warm(chain(30, stay=1))
    assert compiled._compiled(network) is None
    assert reference.repeated_marginals(network, ["X0"], {"X29": "s1"}).values.tolist() == [0, 1]


def test_what_is_kept_needs_no_digest_and_goes_with_the_network():
    network = warm(chain(30))
    kept = weakref.ref(compiled._compiled(network))
    assert "digest" not in vars(network)
    assert kept() is not None
    del network
    gc.collect()
    assert kept() is None


def test_a_new_network_never_gets_the_plan_of_one_that_is_gone():
    for stay in np.linspace(0.1, 0.9, 20):
        found = reference.repeated_marginals(warm(chain(2, stay)), ["X1"], {"X0": "s0"})
        assert_allclose(found.values, [stay, 1 - stay], rtol=1e-13)


def test_an_index_past_the_limit_is_not_kept(monkeypatch):
    """Each of the many parents that two tables share is read from all of their joint states."""
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 0)
    monkeypatch.setattr(readout, "KEPT_ENTRIES", 1000)
    roots = [variable(f"U{i}", [], [0.5, 0.5]) for i in range(8)]
    children = [variable(name, [v.name for v in roots], np.full((2,) * 9, 0.5)) for name in "XY"]
    network = warm(Network([*roots, *children]))
    assert compiled._compiled(network) is None
    assert reference.repeated_marginals(network, ["U0", "Y"], {"X": "s1"}).values.tolist() == [0.5] * 4


def test_a_question_on_part_of_a_costly_network_is_planned_for_that_part():
    network = warm(grid(6))
    compiled._compiled(network).kept_plan.planning_cost = 0  # Every case would be planned again.
    corner, everything = [network.position("G4_4")], range(len(network))
    assert compiled.worthwhile(network, corner, {}, {}) is None
    assert compiled.worthwhile(network, everything, {}, {}) is not None


def test_many_likelihoods_are_planned_afresh_even_for_every_variable():
    network = warm(chain(10))
    assert compiled.worthwhile(network, range(10), {}, [0]) is not None
    assert compiled.worthwhile(network, range(10), {}, range(10)) is None


def test_a_likelihood_that_takes_a_block_below_float64_is_not_impossible(kept_answers):
    network = Network([variable("A", [], [1e-200, 1])])
    found = reference.repeated_marginals(network, ["A"], {}, {"A": [1e-200, 0]})
    assert found.values.tolist() == [1, 0]
    assert_allclose(found.log_evidence, -400 * math.log(10), rtol=1e-15)


def test_a_lone_target_keeps_a_state_whose_joint_probability_is_below_float64(monkeypatch, kept_answers):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 0)
    network = star([0.5, 0.5], [[[1e-200, 1], [0, 1]]] * 2)
    assert_allclose(
        reference.repeated_marginals(network, ["C1"], {"C0": "s0"}).values, [1e-200, 1], rtol=1e-13
    )


def test_a_belief_below_float64_is_not_lost_on_the_way_back(monkeypatch, kept_answers):
    """The forward pass never multiplies the two rare entries, since it sums out the first before they meet."""
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 0)
    even = [[0.5, 0.5]] * 2
    network = Network(
        [
            variable("Root", [], [0.5, 0.5]),
            variable("Left", ["Root"], even),
            variable("Rare", ["Left"], [[1e-200, 1]] * 2),
            variable("Right", ["Root"], even),
            variable("Seen", ["Root"], [[1e-140, 1]] * 2),
        ]
    )
    found = reference.repeated_marginals(network, ["Rare", "Root"], {"Seen": "s0"})
    assert_allclose(found.values, [1e-200, 1, 0.5, 0.5], rtol=1e-13)


@pytest.mark.parametrize("observed", [{"G2_2": "s0"}, {f"G{i}_{j}": "s1" for i in range(4) for j in (1, 2)}])
def test_a_kept_plan_past_the_limits_leaves_easy_cases_in_reach(monkeypatch, kept_answers, observed):
    """The first case needs only a corner, and a fresh plan. The second cuts the grid, and gets its own order."""
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 0)
    network = grid(4)
    asked = ["G0_0"], observed
    expected = reference.marginals(network, *asked)
    monkeypatch.setattr(arithmetic, "MAX_PRODUCTS", 100)
    assert_allclose(reference.repeated_marginals(network, *asked).values, expected.values, rtol=1e-13)
    assert len(kept_answers) == (len(observed) > 1)
