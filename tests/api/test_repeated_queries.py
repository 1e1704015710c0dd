"""`query` on one network, case after case: the answers and their labels stay those of a first query."""

import gc
import math
import weakref

import pandas as pd
import pytest

import bncheck
from bncheck import Network, reference
from support.strategies import chain, random_network


def test_later_queries_equal_first_ones():
    network = bncheck.load("fire-alarm")
    for count, world in enumerate(network.decode(reference.sample(network, 10, seed=0))):
        given = dict(list(world.items())[1 : 1 + count % 5])
        for target in (None, network.names[0]):
            first = bncheck.query(Network(network), target, given)
            pd.testing.assert_series_equal(bncheck.query(network, target, given), first, rtol=1e-13, atol=0)
        expected = math.exp(reference.joint(network, (), given).log_evidence)
        assert bncheck.evidence_probability(network, given) == pytest.approx(expected, rel=1e-13)


def test_an_observed_or_set_variable_has_no_label():
    found = bncheck.query(chain(4), given={"X1": "s0"}, do={"X3": "s1"})
    assert found.index.tolist() == [("X0", "s0"), ("X0", "s1"), ("X2", "s0"), ("X2", "s1")]
    assert found.unstack().index.tolist() == ["X0", "X2"]
    assert "X1" not in found
    with pytest.raises(KeyError):
        found["X1"]


def test_changing_an_answer_changes_no_later_one():
    network = chain(2, stay=1)
    for _ in range(5):
        found = bncheck.query(network)
        assert found.index.names == ["variable", "state"]
        assert found.tolist() == [0.5] * 4
        found.index.names = ["a", "b"]
        found[:] = 9.0


def test_impossible_evidence_is_refused_however_often_it_is_given():
    network = chain(4, stay=1)
    for _ in range(5):
        with pytest.raises(bncheck.ImpossibleEvidence):
            bncheck.query(network, "X0", {"X2": "s0", "X3": "s1"})


def test_queries_do_not_keep_their_network_alive():
    network = chain(4)
    for _ in range(5):
        bncheck.query(network, given={"X1": "s0"})
    alive = weakref.ref(network)
    del network
    gc.collect()
    assert alive() is None


def test_certain_evidence_never_has_a_probability_above_one():
    for seed in range(40):
        network = random_network(seed, 6)
        for _ in range(3):
            bncheck.query(network)
        assert 1 - 1e-14 < bncheck.evidence_probability(network, {}) <= 1
