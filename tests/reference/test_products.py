"""The parts of elimination: products and their derivatives, the routes of large batches, fills and blocks."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bncheck import reference
from bncheck.model.network import Network
from bncheck.reference import batches, blocks, compiled, elimination, factors, grouping, kept_plan, planning
from bncheck.reference.factors import CASE, Factor, aligned, measured, multiply
from support.strategies import grid, random_cases, random_network, star, variable

SIZES = {0: 2, 1: 3, 2: 1, 3: 4, 4: 2, CASE: 5}
KERNELS = {
    "matrices": {},
    "stack last": {"MATRIX_PRODUCTS": 0, "MATRIX_BLOCK": 10**9},
    "many cases": {"MANY_CASES": 1},
}


def random_factor(rng, scope):
    scope = tuple(rng.permutation(scope).astype(int).tolist())
    return measured(scope, np.asarray(rng.random([SIZES[v] for v in scope])))


def assert_product(found, a, b):
    """`found` is the product of the two factors, summed over the variables that it lacks."""
    a_labels, b_labels, labels = ([v - CASE for v in factor.scope] for factor in (a, b, found))
    assert_allclose(found.values, np.einsum(a.values, a_labels, b.values, b_labels, labels), rtol=1e-13)
    assert found.values.min() >= 2.0**found.floor


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_product_and_its_derivatives_match_einsum(monkeypatch, kernel):
    for name, value in KERNELS[kernel].items():
        monkeypatch.setattr(factors, name, value)
    rng = np.random.default_rng(0)
    with_cases = [([], []), ([], [CASE]), ([CASE], [CASE])]
    for (in_a, in_b), in_derivative, _ in itertools.product(with_cases, ([], [CASE]), range(25)):
        a, b = (random_factor(rng, [v for v in range(5) if rng.random() < 0.6] + c) for c in (in_a, in_b))
        kept = [v for v in {*a.scope, *b.scope} - {CASE} if rng.random() < 0.6]
        result, operands = multiply(a, b, (*kept, CASE))
        assert set(result.scope) == {*kept, *in_b}
        assert_product(result, a, b)
        assert (aligned(operands.a, a.scope) == a.values).all()

        of_result = random_factor(rng, kept + in_derivative)
        for derivative, operand, other in zip(
            operands.derivatives(of_result, True, True), (a, b), (b, a), strict=True
        ):
            assert set(derivative.scope) == {*operand.scope, CASE} & {*of_result.scope, *other.scope}
            assert_product(derivative, of_result, other)


@pytest.mark.parametrize("wanted", [(True, False), (False, True)])
def test_a_derivative_that_could_underflow_is_refused(wanted):
    small = measured((0,), np.array([1, 1e-150]))
    _, operands = multiply(small, small, (0,))
    with pytest.raises(FloatingPointError):
        operands.derivatives(Factor((0,), np.array([1, 1e-200]), -665), *wanted)


@pytest.mark.parametrize(
    "settings",
    [
        {(factors, "MANY_CASES"): 1},
        {(batches, "OVERHEAD"): 0, (batches, "MERGED_ENTRIES"): 0},
        {(batches, "OVERHEAD"): 0, (batches, "MERGED_ENTRIES"): 4},
        {(batches, "OVERHEAD"): 0, (kept_plan, "PLANNING_COST"): 1},
    ],
    ids=["many cases", "core as it comes", "core partly merged", "core planned again"],
)
def test_the_routes_of_large_batches_match_the_enumerator(monkeypatch, settings):
    for (module, name), value in settings.items():
        monkeypatch.setattr(module, name, value)
    for seed in range(16):
        network = random_network(seed, 8, tiny=seed % 4 == 0)
        cases = random_cases(network, 4, seed)
        found = reference.posteriors(network, cases, method="elimination")
        expected = reference.posteriors(network, cases, method="enumeration")
        assert_allclose(found.values, expected.values, rtol=1e-13, atol=1e-305)
        assert_allclose(found.log_evidence, expected.log_evidence, rtol=1e-15, atol=1e-13)


def test_a_core_is_planned_once_for_all_cases(monkeypatch):
    monkeypatch.setattr(batches, "_shared", lambda cliques, *_: len(cliques) // 2)
    monkeypatch.delattr(kept_plan, "eliminate")
    network = grid(3)
    cases = np.where(np.eye(9, dtype=bool), 0, -1)
    priors = reference.posteriors(network, np.full((1, 9), -1), method="enumeration").values[0, ::2]
    found = reference.posteriors(network, cases, method="elimination")
    assert_allclose(np.exp(found.log_evidence), priors, rtol=1e-13)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_fills_that_are_kept_up_to_date_equal_a_fresh_count(weighted):
    for seed in range(10):
        network = random_network(seed, 14, parents=3)
        weights = network.sizes if weighted else [1] * len(network)
        graph = planning._Graph(network.families, weights if weighted else None)
        for eliminated in np.random.default_rng(seed).permutation(len(network)).tolist():
            before = {v: (graph.fills[v], set(clique)) for v, clique in graph.near.items()}
            changed = graph.eliminate(eliminated)
            for v, clique in graph.near.items():
                missing = [(u, w) for u, w in itertools.combinations(clique, 2) if w not in graph.near[u]]
                assert graph.fills[v] == sum(weights[u] * weights[w] for u, w in missing)
                assert v in changed or before[v] == (graph.fills[v], clique)


def test_a_block_has_no_more_axes_than_numpy_allows():
    roots = [variable(f"U{i}", [], [1.0]) for i in range(96)]
    table = np.reshape([0.25, 0.75], (1,) * 32 + (2,))
    children = [variable(f"X{i}", [v.name for v in roots[i % 3 :: 3]], table) for i in range(9)]
    network = Network([*roots, *children])
    kept = compiled.Compiled(network)
    assert max(block.values.ndim for block in kept.blocks) <= 33
    assert kept.marginals([96, 104], {}, {})[0].tolist() == [0.25, 0.75] * 2


def test_a_prior_joins_the_block_of_a_child_that_has_room():
    network = star([0.5, 0.5], [[[0.75, 0.25], [0.25, 0.75]]] * 3)
    groups = grouping.grouped(network, planning.order(network.families, network.sizes), most_entries=8)
    assert sorted(len(group.own) for group in groups) == [1, 1, 2]


def test_a_large_network_gets_smaller_blocks_rather_than_none(monkeypatch):
    monkeypatch.setattr(blocks, "KEPT_ENTRIES", 3000)
    kept = compiled.Compiled(star([0.5, 0.5], [[[0.75, 0.25], [0.25, 0.75]]] * 40))
    assert len(kept.blocks) < 20
    assert sum(block.values.size for block in kept.blocks) <= 3000


def test_a_rerooted_plan_gives_each_marginal_and_makes_no_larger_table():
    for seed in range(12):
        network = random_network(seed, 9, parents=3, sizes=(2, 3))
        tables = [measured(family, v.table) for family, v in zip(network.families, network, strict=True)]
        cliques = planning.order(network.families, network.sizes)
        plan = planning.schedule(network.families, network.sizes, cliques, finish=True)
        scopes = [*map(set, network.families), *(step.keep - {CASE} for step in plan.steps)]
        for v, name in enumerate(network.names):
            turned = kept_plan.rerooted(plan, network.families, kept_plan.Target(variable=v, factor=v))
            expected = reference.joint(network, [name], {}, method="enumeration").table
            assert_allclose(elimination.forward(tables, turned).result.values, expected, rtol=1e-13)
            assert all(step.keep - {CASE} in scopes for step in turned.steps[:-1])


def test_tables_are_not_merged_along_an_order_that_few_cases_will_use(monkeypatch):
    assert len(compiled.Compiled(grid(3)).blocks) == 1
    monkeypatch.setattr(compiled, "PLANNING_COST", 0)
    assert len(compiled.Compiled(grid(3)).blocks) > 4
