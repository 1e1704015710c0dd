"""Random networks, weighted toward what breaks libraries: a shape, a style of tables, and a way of naming."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bncheck.model.network import Floats, Network, Variable
from bncheck.tasks.common.task import Rng

Parents = list[list[int]]

STATE_COUNTS = ([2], [2], [2], [2, 3], [2, 3, 4], [1, 2, 2, 3])
"""A network draws its variables' numbers of states from one of these."""
LARGE, PULLING_SHARE = 15, 0.6
"""A long or wide network shows its limits when all its tables pull the same way."""
REPEATED_SHARE, SHUFFLED_SHARE = 0.4, 0.6
"""How often tables of one shape are the same table, and how often nothing is listed in sorted order."""
VARIABLE_PREFIXES, STATE_PREFIXES = ["X", "X", "X", "X", ""], ["s", "s", "s", ""]
"""With no prefix, a name looks like an integer."""
MOST_PARENTS = 3
"""In a small graph."""
SPARSE_REACH, SPARSE_DENSITY = 5, 0.3
"""In a sparse graph, each of so many variables before a variable is its parent with this chance."""
ZERO_SHARE = 0.4
"""Of the entries of a table with zeros. Each row keeps one that is not."""

SMALL_SIZES = range(2, 7)
SPARSE_SIZES = range(7, 20)
CHAIN_SIZES = range(15, 50)
STAR_SIZES = range(40, 110)
DENSITIES = (0.3, 0.9)
"""The least and greatest chance of an arc in a small graph."""

# A table's entries are whole weights, before its rows are rescaled.
WEIGHTS = range(1, 20)
COARSE_WEIGHTS = range(1, 4)
RARE_OFFSET = 100
"""Added to a rare state's weights, so that it is about as rare in every row."""
NEAR_UNIFORM_POWERS = range(3, 10)
"""The weights are divided by ten to one of these, and added to a uniform row."""
RARE_POWERS = range(3, 12)
"""A rare state's weights are divided by ten to one of these."""
STICKY_POWERS = range(1, 4)
"""The copy of a parent's state has a weight of ten to one of these, and each other state 1."""


def _one_of(rng: Rng, numbers: range) -> int:
    return int(rng.integers(numbers.start, numbers.stop))


def _table_of(rng: Rng, numbers: range, shape: tuple[int, ...]) -> Floats:
    return rng.integers(numbers.start, numbers.stop, shape).astype(float)


def _tangle(rng: Rng) -> Parents:
    """A small graph, often with loops or disconnected parts."""
    density = rng.uniform(*DENSITIES)
    count = _one_of(rng, SMALL_SIZES)
    return [[p for p in range(i) if rng.random() < density][-MOST_PARENTS:] for i in range(count)]


def _polytree(rng: Rng) -> Parents:
    parents: Parents = [[] for _ in range(_one_of(rng, SMALL_SIZES))]
    for i in range(1, len(parents)):
        child, parent = rng.permutation([i, int(rng.integers(i))]).tolist()
        parents[child].append(parent)
    return parents


def _siblings(rng: Rng) -> Parents:
    """Several children of the same causes."""
    causes = _one_of(rng, range(1, MOST_PARENTS + 1))
    children = _one_of(rng, range(2, SMALL_SIZES.stop - causes))
    return [[] for _ in range(causes)] + [list(range(causes)) for _ in range(children)]


def _chain(rng: Rng) -> Parents:
    return [[i - 1] if i else [] for i in range(_one_of(rng, CHAIN_SIZES))]


def _star(rng: Rng) -> Parents:
    return [[0] if i else [] for i in range(_one_of(rng, STAR_SIZES))]


def _sparse(rng: Rng) -> Parents:
    """A medium graph with local loops."""
    candidates = [range(max(0, i - SPARSE_REACH), i) for i in range(_one_of(rng, SPARSE_SIZES))]
    return [[p for p in near if rng.random() < SPARSE_DENSITY] for near in candidates]


def _dense(rng: Rng) -> Parents:
    """Too many loops for exact inference, so only metamorphic relations can check it."""
    roots, children, parents_each = 70, 160, 4
    return [[] for _ in range(roots)] + [
        rng.permutation(roots)[:parents_each].tolist() for _ in range(children)
    ]


SHAPES: dict[Callable[[Rng], Parents], float] = {
    _tangle: 34,
    _polytree: 18,
    _siblings: 22,
    _chain: 9,
    _star: 9,
    _sparse: 7,
    _dense: 1,
}
"""The percentage of rounds that each shape gets."""
STYLES = (
    "plain",
    "coarse",
    "zeros",
    "deterministic",
    "near-uniform",
    "rare",
    "sticky",
    "symmetric",
    "one-parent",
    "dead-state",
)
STYLES_IN_A_NETWORK = range(1, 3)


def _weights(rng: Rng, style: str, shape: tuple[int, ...]) -> ArrayLike:
    plain = _table_of(rng, WEIGHTS, shape)
    indices = np.indices(shape)
    chosen: NDArray[np.bool_] = indices[-1] == rng.integers(shape[-1], size=(*shape[:-1], 1))
    match style:
        case "coarse":  # Ties and repeated rows.
            return _table_of(rng, COARSE_WEIGHTS, shape)
        case "zeros":
            return plain * (chosen | (rng.random(shape) < 1 - ZERO_SHARE))
        case "dead-state" if shape[-1] > 1:  # One state never occurs, whatever the parents are.
            return np.where(indices[-1] == rng.integers(shape[-1]), 0, plain)
        case "deterministic" if len(shape) > 1:
            return chosen.astype(float)
        case "near-uniform":
            return 1 + plain * 10.0 ** -_one_of(rng, NEAR_UNIFORM_POWERS)
        case "rare" if shape[-1] > 1:  # One state is rare whatever the parents are.
            rare = (RARE_OFFSET + plain) * 10.0 ** -_one_of(rng, RARE_POWERS)
            return np.where(indices[-1] == 0, rare, plain)
        case "sticky" if len(shape) > 1:  # Mostly a copy of the first parent.
            return np.where(indices[-1] == indices[0] % shape[-1], 10.0 ** _one_of(rng, STICKY_POWERS), 1.0)
        case "symmetric":  # The parents can be swapped.
            rows = _table_of(rng, WEIGHTS, (sum(shape), shape[-1]))
            return np.asarray(rows[indices[:-1].sum(axis=0), indices[-1]])
        case "one-parent" if len(shape) > 2:  # The others have no effect.
            first_of_others = [slice(1)] * (len(shape) - 2)
            return np.broadcast_to(plain[:, *first_of_others], shape).copy()
    return plain


def random_graph(rng: Rng) -> Parents:
    weights = np.array(list(SHAPES.values()))
    return list(SHAPES)[rng.choice(len(SHAPES), p=weights / weights.sum())](rng)


def random_network(rng: Rng) -> Network:
    parents = random_graph(rng)
    count = len(parents)
    sizes = rng.choice(STATE_COUNTS[rng.integers(len(STATE_COUNTS))], count).tolist()
    pulling = count >= LARGE and rng.random() < PULLING_SHARE
    styles = rng.choice(("rare", "sticky") if pulling else STYLES, _one_of(rng, STYLES_IN_A_NETWORK))
    repeat = rng.random() < REPEATED_SHARE
    shuffle = rng.random() < SHUFFLED_SHARE

    def listed(length: int) -> list[int]:
        return rng.permutation(length).tolist() if shuffle else list(range(length))

    numbers = listed(count)
    prefix, state_prefix = rng.choice(VARIABLE_PREFIXES), rng.choice(STATE_PREFIXES)
    names = [f"{prefix}{number}" for number in numbers]
    first_of_shape: dict[tuple[int, ...], ArrayLike] = {}
    variables = []
    for i in range(count):
        order = rng.permutation(parents[i]).tolist() if shuffle and not repeat else parents[i]
        shape = (*(sizes[p] for p in order), sizes[i])
        table = _weights(rng, rng.choice(styles), shape)
        if repeat:
            table = first_of_shape.setdefault(shape, table)
        states = [f"{state_prefix}{number}" for number in listed(sizes[i])]
        variables.append(Variable(names[i], states, [names[p] for p in order], table))
    return Network((variables[i] for i in listed(count)), "generated", normalize=True)
