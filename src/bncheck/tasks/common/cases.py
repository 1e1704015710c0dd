"""Draws evidence and data from a network."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bncheck import reference
from bncheck.model.keeping import per_network
from bncheck.model.network import Codes, Network, Variable
from bncheck.tasks.common.questions import SEEDS
from bncheck.tasks.common.task import Rng

FLATTENING = 0.2
"""Raising the tables to this power makes rare states common, and leaves impossible ones impossible."""
CASES_PER_PATTERN_SET = 12
"""One set of the four kinds of reasoning is drawn for every so many cases."""
SPARE_WORLDS = 3000
"""How many more cases than are needed are tried, in the search for distinct ones."""
WEIGHT_STEPS = 20
"""A likelihood's weights are multiples of one over this, so that a finding is easy to read."""
DENORMAL_LOGS = (700, 760)
"""Minus the logarithms of probabilities near, within and beyond float64's range of denormal numbers."""


class DrawnCase(NamedTuple):
    free: list[str]
    """The unobserved variables, first the one that the case was built around."""
    given: dict[str, str]


class Pattern(NamedTuple):
    target: str
    observed: list[str]


def new_seed(rng: Rng) -> int:
    return int(rng.integers(1, SEEDS))


def pick(rng: Rng, names: Sequence[str], count: int | None = None) -> list[str]:
    """Up to `count` of the names, or all of them, in a random order."""
    return [names[i] for i in rng.permutation(len(names))[:count]]


def pick_one(rng: Rng, names: Sequence[str]) -> str:
    return pick(rng, names, 1)[0]


def draw_weights(rng: Rng, states: int) -> list[float]:
    """A likelihood, with no weight of 0 or 1."""
    return [int(step) / WEIGHT_STEPS for step in rng.integers(1, WEIGHT_STEPS, states)]


def draw_worlds(network: Network, rng: Rng, count: int) -> list[dict[str, str]]:
    """Complete cases, by name."""
    return network.decode(reference.sample(network, count, new_seed(rng)))


@per_network
def flattened(network: Network) -> Network:
    """The network with its rare states made common."""
    return reference.estimate(network, [v.table**FLATTENING for v in network])


def draw_cases(network: Network, rng: Rng, count: int) -> list[DrawnCase]:
    """Possible cases, from no evidence to all but one observed. Every other one is unlikely."""
    likely, unlikely = draw_worlds(network, rng, count), draw_worlds(flattened(network), rng, count)
    patterns: list[Pattern] = []
    for _ in range(max(1, count // CASES_PER_PATTERN_SET)):
        patterns += _kinds_of_reasoning(network, rng)
    del patterns[count // 2 :]
    for share in np.linspace(0, 1, count - len(patterns)) ** 2:
        target, *others = pick(rng, network.names)
        patterns.append(Pattern(target, others[: int(np.ceil(share * len(others)))]))
    patterns.sort(key=lambda pattern: len(pattern.observed))
    cases: dict[frozenset[tuple[str, str]], DrawnCase] = {}
    for i, (target, observed) in enumerate(patterns):
        world = unlikely[i] if i % 2 else likely[i]
        given = {name: world[name] for name in observed}
        rest = [name for name in network.names if name != target and name not in given]
        cases.setdefault(frozenset(given.items()), DrawnCase([target, *pick(rng, rest)], given))
    return list(cases.values())


def _kinds_of_reasoning(network: Network, rng: Rng) -> Iterator[Pattern]:
    """Diagnostic, predictive, intercausal and mixed reasoning, as far as the graph has them."""

    def ancestor(name: str) -> str:
        for _ in range(rng.integers(1, 4)):
            if network[name].parents:
                name = pick_one(rng, network[name].parents)
        return name

    effects = pick(rng, [v.name for v in network if v.parents])
    if effects:
        yield Pattern(ancestor(effects[0]), [effects[0]])
        yield Pattern(effects[0], [ancestor(effects[0])])
    colliders = [name for name in effects if len(network[name].parents) > 1]
    if colliders:
        cause, rival = pick(rng, network[colliders[0]].parents, 2)
        yield Pattern(cause, [colliders[0], rival])
    chains = [
        (parent, name) for name in effects for parent in network[name].parents if network[parent].parents
    ]
    if chains:
        middle, effect = chains[0]
        yield Pattern(middle, [effect, ancestor(middle)])


def distinct_cases(network: Network, rng: Rng, count: int, share: float) -> list[dict[str, str]]:
    """Up to `count` different cases. Each observes between half of `share` of the variables and all of it."""
    most = min(len(network) - 1, max(3, round(share * len(network))))
    cases: dict[frozenset[tuple[str, str]], dict[str, str]] = {}
    for world in reference.sample(network, count + SPARE_WORLDS, new_seed(rng)):
        observed = rng.permutation(len(network))[: rng.integers((most + 1) // 2, most + 1)]
        given = {network.names[i]: network.variables[i].states[world[i]] for i in sorted(observed)}
        cases[frozenset(given.items())] = given
        if len(cases) == count:
            break
    return list(cases.values())


def extreme_cases(network: Network, rng: Rng) -> Iterator[DrawnCase]:
    """The longest way from the evidence to the target, and the rarest evidence."""
    first, last = network.names[network.order[0]], network.names[network.order[-1]]
    (world,) = draw_worlds(network, rng, 1)
    if first != last:
        yield DrawnCase([last], {first: world[first]})
        yield DrawnCase([first], {last: world[last]})
    codes, logs = [0] * len(network), []
    for i in network.order:  # Each variable takes its least probable possible state.
        row = network.variables[i].table[tuple(codes[parent] for parent in network.families[i][:-1])]
        codes[i] = int(np.where(row > 0, row, np.inf).argmin())
        logs.append(np.log(row[codes[i]]))
    rarest = [(network.names[i], network.variables[i].states[codes[i]]) for i in network.order[1:]]
    ends = np.searchsorted(-np.cumsum(logs[1:]), rng.uniform(*DENORMAL_LOGS, size=4))
    for end in np.unique(ends):
        yield DrawnCase([first], dict(rarest[: end + 1]))


def cell_states(network: Network, variable: Variable, cell: Iterable[int]) -> dict[str, str]:
    """The states that one entry of a variable's table stands for: its parents', and then its own."""
    family = (*variable.parents, variable.name)
    return {name: network[name].states[code] for name, code in zip(family, cell, strict=True)}


def state_that_never_occurs(variables: Iterable[Variable], rng: Rng) -> dict[str, str]:
    """One of the variables in a state that every row of its table rules out, or nothing if there is none."""
    found = [
        {v.name: state}
        for v in variables
        for code, state in enumerate(v.states)
        if not v.table[..., code].any()
    ]
    return found[rng.integers(len(found))] if found else {}


def impossible_case(network: Network, rng: Rng) -> DrawnCase | None:
    """The states of one table entry that is zero, if there is one and some variable is left free."""
    with_zeros = [v.name for v in network if not v.table.all()]
    if not with_zeros:
        return None
    variable = network[pick_one(rng, with_zeros)]
    given = cell_states(network, variable, np.argwhere(variable.table == 0)[0])
    free = [name for name in network.names if name not in given]
    return DrawnCase(free, given) if free else None


def covering(network: Network, data: Codes, rng: Rng, most_cells: int) -> Codes:
    """The data with rows added until every parent configuration occurs, unless that takes too many."""
    grown = data
    for family, counts in zip(network.families, reference.counts(network, data), strict=True):
        unseen = counts.sum(axis=-1) == 0
        parents = list(family[:-1])
        if not parents or not unseen.any():
            continue
        unseen[tuple(grown[len(data) :, parents].T)] = False
        if (len(grown) + unseen.sum()) * len(network) > most_cells:
            return data
        rows = rng.integers(network.sizes, size=(unseen.sum(), len(network))).astype(data.dtype)
        rows[:, parents] = np.argwhere(unseen).reshape(len(rows), len(parents))
        if len(rows):
            grown = np.concatenate([grown, rows])
    return grown
