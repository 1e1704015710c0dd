"""Leaving out states that never occur changes no answer."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bncheck import reference
from bncheck.errors import OutOfReach
from bncheck.model.network import Network
from bncheck.reference import arithmetic, compiled, queries
from bncheck.reference.pruning import pruned
from support.strategies import grid, random_cases, random_network, variable


def with_states_that_never_occur(seed, count):
    """About a third of the variables lose some states outright, and their children may lose more."""
    rng = np.random.default_rng(seed)
    network = random_network(seed, count, sizes=(1, 2, 3, 3, 4))
    tables = []
    for v in network:
        table = v.table.copy()
        if rng.random() < 0.35:
            lost = rng.permutation(len(v.states))[: rng.integers(len(v.states))]
            heir = min(set(range(len(v.states))) - set(lost.tolist()))
            table[..., heir] += table[..., lost].sum(axis=-1)
            table[..., lost] = 0
        tables.append(table)
    return network.with_tables(tables)


def relay():
    """A is never s1, so B is never s0, and C is certain."""
    return Network(
        [
            variable("A", [], [0.25, 0, 0.75]),
            variable("B", ["A"], [[0, 0.5, 0.5], [1, 0, 0], [0, 0.2, 0.8]]),
            variable("C", ["B"], [[0.5, 0.5], [0, 1], [0, 1]]),
            variable("D", ["C", "A"], [[[1, 0]] * 3, [[0.1, 0.9], [0.5, 0.5], [0.3, 0.7]]]),
        ]
    )


def test_a_state_that_only_a_lost_state_leads_to_is_lost_too():
    smaller = pruned(relay()).network
    assert [v.states for v in smaller] == [("s0", "s2"), ("s1", "s2"), ("s1",), ("s0", "s1")]
    assert smaller.arcs == (("A", "B"), ("A", "D"))
    assert smaller["D"].table.tolist() == [[0.1, 0.9], [0.3, 0.7]]


def test_a_state_stays_however_small_its_probability():
    network = Network([variable("A", [], [5e-324, 1]), variable("B", ["A"], [[5e-324, 1], [0, 1]])])
    assert pruned(network).network is network


def test_the_pruned_network_has_all_of_the_joint_distribution():
    lost = 0
    for seed in range(40):
        network = with_states_that_never_occur(seed, 1 + seed % 7)
        smaller = pruned(network)
        whole = reference.joint_table(network)
        kept = whole[np.ix_(*smaller.kept_states)]
        assert np.count_nonzero(kept) == np.count_nonzero(whole)
        assert_allclose(reference.joint_table(smaller.network), kept, rtol=1e-14)
        lost += kept.size < whole.size
    assert lost > 20


def possible_and_other_cases(network, seed):
    drawn = reference.sample(network, queries.PRUNING_CASES, seed)
    drawn[np.random.default_rng(seed).random(drawn.shape) > 0.4] = -1
    return np.concatenate([drawn, random_cases(network, 6, seed)])


def test_a_batch_matches_the_enumerator_and_keeps_its_cases():
    impossible = 0
    for seed in range(30):
        network = with_states_that_never_occur(seed, 1 + seed % 7)
        cases = possible_and_other_cases(network, seed)
        cases.flags.writeable = False
        targets = network.names[::-2] if seed % 2 else None
        found = reference.posteriors(network, cases, targets, method="elimination")
        expected = reference.posteriors(network, cases, targets, method="enumeration")
        assert_allclose(found.values, expected.values, rtol=1e-13)
        assert_allclose(found.log_evidence, expected.log_evidence, rtol=1e-15, atol=1e-13)
        impossible += np.isinf(found.log_evidence).sum()
    assert impossible > 20


@pytest.mark.parametrize("block_entries", [0, 40, 40_000])
def test_a_compiled_network_matches_the_enumerator(monkeypatch, block_entries):
    monkeypatch.setattr("bncheck.reference.blocks.BLOCK_ENTRIES", block_entries)
    for seed in range(14):
        network = with_states_that_never_occur(seed, 1 + seed % 7)
        kept, rng = compiled.Compiled(network), np.random.default_rng(seed)
        for case in possible_and_other_cases(network, seed)[4:10]:
            known = {v: code for v, code in enumerate(case.tolist()) if code >= 0}
            weights = {v: rng.random(size) for v, size in enumerate(network.sizes) if rng.random() < 0.2}
            likelihood = {network.names[v]: vector for v, vector in weights.items()}
            (given,) = network.decode(case[None])
            expected = reference.marginals(network, network.names, given, likelihood, method="enumeration")

            one_by_one = [kept.marginals([v], known, weights) for v in range(len(network))]
            for answers in (one_by_one, [kept.marginals(range(len(network)), known, weights)]):
                assert_allclose(
                    np.concatenate([values for values, _ in answers]), expected.values, rtol=1e-13
                )
                assert_allclose([log for _, log in answers], expected.log_evidence, rtol=1e-15, atol=1e-13)


def test_a_network_in_which_everything_is_certain():
    kept = compiled.Compiled(Network([variable("A", [], [0, 1]), variable("B", ["A"], [[0, 1], [1, 0]])]))
    values, log_evidence = kept.marginals([0, 1], {0: 1}, {1: np.array([0.25, 1])})
    assert (values.tolist(), log_evidence) == ([0, 1, 1, 0], math.log(0.25))
    assert kept.marginals([0], {1: 1}, {})[1] == -math.inf


def with_a_state_that_never_occurs(network):
    """Each variable gets a last state of probability zero, under which its children copy their last row."""
    variables = []
    for v in network:
        table = np.pad(v.table, [(0, 1)] * len(v.parents) + [(0, 0)], mode="edge")
        table = np.pad(table, [(0, 0)] * len(v.parents) + [(0, 1)])
        variables.append(variable(v.name, v.parents, table))
    return Network(variables)


def test_a_case_that_is_ruled_out_does_not_put_its_batch_out_of_reach():
    network = with_a_state_that_never_occurs(grid(30))
    cases = reference.sample(network, queries.PRUNING_CASES, 0)
    cases[0] = 2
    found = reference.posteriors(network, cases, ["G0_0"])
    assert np.isnan(found.values[0]).all()
    assert found.values[1:].argmax(axis=1).tolist() == cases[1:, 0].tolist()


def test_pruning_brings_a_batch_within_reach(monkeypatch):
    monkeypatch.setattr(arithmetic, "MAX_PRODUCTS", 20_000)
    network = with_a_state_that_never_occurs(grid(6))
    cases = np.full((queries.PRUNING_CASES, len(network)), -1)
    assert_allclose(reference.posteriors(network, cases).log_evidence, 0, atol=1e-13)
    with pytest.raises(OutOfReach):
        reference.posteriors(network, cases[1:])
