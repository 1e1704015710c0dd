"""Cases that are built to expose a kind of fault, where random ones would meet it only by luck.

In each case, `free` holds just the variables to ask for.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bncheck import reference
from bncheck.model.network import Floats, Network, Variable
from bncheck.reference.queries import end_to_end
from bncheck.tasks.common import regions
from bncheck.tasks.common.cases import DrawnCase, draw_worlds, flattened, new_seed, pick, pick_one
from bncheck.tasks.common.task import Rng

MOST_TARGETS = 128
"""Some libraries answer one target at a time, and a question must stay well within the time limit."""
TIED = 1e-3
"""Two probabilities this close, relatively, could change places unseen by a float32 engine's bound."""
WORLDS = 24
"""How many complete cases are drawn, to choose the states of the evidence from."""
QUARTERS = 4
RAREST_WORLD = math.log(1e-250)
"""Evidence from a rarer world could underflow a float64, which is a question for `edges` and `hunt`."""
NEAR_TARGETS = 3
CHANGES = 2
"""How many sets of variables are observed again in other states."""


def priors(network: Network) -> Iterator[DrawnCase]:
    """Every variable with no evidence. Each table row that can occur counts in its variable's answer."""
    names = list(regions.depths(network))
    for start in range(0, len(names), MOST_TARGETS):
        yield DrawnCase(names[start : start + MOST_TARGETS], {})


def tie_breakers(network: Network, rng: Rng) -> Iterator[DrawnCase]:
    """The variables whose prior would look the same with its states reversed, each given its neighbours."""
    worlds = draw_worlds(flattened(network), rng, WORLDS)
    # For each such variable, the drawn cases in whose states its neighbours break the tie.
    breaking = {
        name: {i for i, world in enumerate(worlds) if not _tied_given(network, name, world)}
        for name in _with_tied_priors(network)
    }
    waiting = {name: found for name, found in breaking.items() if found}
    while waiting:
        ((best, _),) = Counter(i for found in waiting.values() for i in sorted(found)).most_common(1)
        case = DrawnCase([], {})
        for name in [name for name in waiting if best in waiting[name]]:
            near = _neighbours(network, name)
            if len(case.free) < MOST_TARGETS and name not in case.given and set(near).isdisjoint(case.free):
                case.free.append(name)
                case.given.update({each: worlds[best][each] for each in near})
        yield case
        tied = _still_tied(network, case)
        for name in case.free:
            waiting[name].remove(best)
            if name not in tied or not waiting[name]:
                del waiting[name]


def every_variable_observed(network: Network, rng: Rng, most: int) -> Iterator[DrawnCase]:
    """Each variable is evidence in a case, and in the next in another state. The targets lie beside them."""
    names = pick(rng, network.names)
    for quarter, world in enumerate(draw_worlds(network, rng, QUARTERS)):
        given = {name: world[name] for name in names[quarter::QUARTERS]}
        if targets := _nearest(network, rng, given, most):
            yield DrawnCase(targets, given)
            if other := _contrary(network, world):
                yield DrawnCase(targets, {name: other[name] for name in given})


def far_apart(network: Network, rng: Rng) -> Iterator[DrawnCase]:
    """Evidence at one end of the longest paths and the target at the other, in both directions."""
    first, last = regions.longest_descent(network)
    path = regions.diameter_path(network, first)
    # Influence passes a collider only if the collider is observed.
    colliders = [
        name
        for before, name, after in zip(path, path[1:], path[2:], strict=False)
        if before in network[name].parents and after in network[name].parents
    ]
    ends: dict[tuple[str, str], list[str]] = {(first, last): [], (last, first): []}
    ends[path[0], path[-1]] = ends[path[-1], path[0]] = colliders
    for (target, observed), opened in ends.items():
        if target != observed:
            for given in _in_extreme_states(network, rng, observed, opened):
                yield DrawnCase([target], given)


def without_loops(network: Network, rng: Rng, most: int) -> Iterator[DrawnCase]:
    """Cases in which belief propagation must be exact, even if the network has loops elsewhere."""
    depth, clear = regions.depths(network), regions.free_of_loops(network, ())
    effects = [name for name in pick(rng, network.names) if name in clear and depth[name]]
    if not effects:
        return
    deepest = max(effects, key=depth.__getitem__)
    roots = [name for name in regions.ancestry(network, [effects[0]]) if not depth[name]]
    for observed, world in zip([[deepest], roots], draw_worlds(flattened(network), rng, 2), strict=True):
        given = {name: world[name] for name in observed}
        exact = regions.free_of_loops(network, observed)
        yield DrawnCase([name for name in _nearest(network, rng, given) if name in exact][:most], given)


def changing_evidence(network: Network, rng: Rng) -> Iterator[DrawnCase]:
    """Cases to ask in this order, so that whatever an engine keeps from one spoils the next."""
    worlds = draw_worlds(flattened(network), rng, WORLDS)
    linked = [name for name in network.names if _neighbours(network, name)]
    varying = [name for name in linked if len({world[name] for world in worlds}) > 1]
    for _ in range(CHANGES if varying else 0):
        observed = pick(rng, varying, min(2, len(linked) - 1))
        first = {name: worlds[0][name] for name in observed}
        other = max(worlds, key=lambda world: sum(world[name] != first[name] for name in observed))
        changed = {name: other[name] for name in observed}
        targets = _nearest(network, rng, first, NEAR_TARGETS)
        yield DrawnCase(targets, first)
        yield DrawnCase(targets, changed)  # The same variables in other states.
        yield DrawnCase(targets[::-1], {observed[0]: other[observed[0]]})  # Less evidence.
        yield DrawnCase([*targets, observed[0]], {})  # None, and what was observed is a target.
        yield DrawnCase(targets, first)  # The first question again.


def many(network: Network, rng: Rng, count: int) -> Iterator[DrawnCase]:
    """Quick cases for a long batch: one target, and about half of the other variables observed."""
    for world in draw_worlds(flattened(network), rng, count):
        target = pick_one(rng, network.names)
        observed = itertools.compress(network.names, rng.random(len(network)) < 0.5)
        yield DrawnCase([target], {name: world[name] for name in observed if name != target})


def _contrary(network: Network, world: Mapping[str, str]) -> dict[str, str] | None:
    """A possible world in which each variable takes another state if it can, unless that is too rare."""
    other: dict[str, str] = {}
    log_probability = 0.0
    for variable in (network.variables[i] for i in network.order):
        row = variable.table[tuple(network[parent].code(other[parent]) for parent in variable.parents)]
        alternatives = row.copy()
        alternatives[variable.code(world[variable.name])] = 0
        code = (alternatives if alternatives.any() else row).argmax()
        other[variable.name] = variable.states[code]
        log_probability += math.log(row[code])
    return other if log_probability > RAREST_WORLD else None


def _linking(network: Network, name: str) -> Variable:
    """The variable whose table links this one with others: itself, or a root's first child if it has one."""
    children = regions.children(network)[name]
    return network[name] if network[name].parents or not children else network[children[0]]


def _neighbours(network: Network, name: str) -> list[str]:
    """The others in that table. Parents are cheap evidence, since they cut the rest of the network off."""
    linking = _linking(network, name)
    return [member for member in (*linking.parents, linking.name) if member != name]


def _nearest(network: Network, rng: Rng, given: Mapping[str, str], most: int | None = None) -> list[str]:
    """Unobserved variables: first one beside each observed variable, then the others beside them, then the rest."""
    beside = [pick(rng, [*network[name].parents, *regions.children(network)[name]]) for name in given]
    in_turns = itertools.chain.from_iterable(itertools.zip_longest(*beside))
    ranked = dict.fromkeys([*in_turns, *pick(rng, network.names)])
    return [name for name in ranked if name is not None and name not in given][:most]


def _is_tied(row: Floats) -> bool:
    """Whether the distribution stays the same when its states are reversed."""
    return len(row) > 1 and bool(np.allclose(row, row[::-1], rtol=TIED, atol=0))


def _with_tied_priors(network: Network) -> list[str]:
    """By one sweep that treats parents as independent, which is cheap and keeps a table's symmetries."""
    estimates: dict[str, Floats] = {}
    for variable in (network.variables[i] for i in network.order):
        table = variable.table
        for parent in variable.parents:
            table = np.tensordot(estimates[parent], table, axes=1)
        estimates[variable.name] = table / table.sum()  # The parents' rounding would multiply with depth.
    return [name for name in estimates if _is_tied(estimates[name]) and _neighbours(network, name)]


def _tied_given(network: Network, name: str, world: Mapping[str, str]) -> bool:
    """Whether the table that links a variable with its neighbours, in their states, leaves it tied."""
    linking = _linking(network, name)
    family = (*linking.parents, linking.name)
    index = tuple(slice(None) if member == name else network[member].code(world[member]) for member in family)
    return _is_tied(linking.table[index])


def _still_tied(network: Network, case: DrawnCase) -> list[str]:
    """The targets whose tie the evidence about other targets has brought back."""
    if regions.is_dense(network):
        return []
    values = reference.marginals(network, case.free, case.given).values
    spans = end_to_end(len(network[name].states) for name in case.free)
    return [name for name, span in zip(case.free, spans, strict=True) if _is_tied(values[span])]


def _in_extreme_states(network: Network, rng: Rng, name: str, others: Sequence[str]) -> list[dict[str, str]]:
    """Evidence with a variable in its rarest possible state and in its commonest, and the others as drawn."""
    if regions.is_dense(network):  # Its prior may be out of reach.
        worlds = draw_worlds(flattened(network), rng, 2)
    else:
        prior = reference.marginals(network, [name], {}).values
        possible = [network[name].states[i] for i in np.argsort(prior) if prior[i] > 0]
        states = dict.fromkeys([possible[0], possible[-1]])
        rows = [reference.conditional_sample(network, {name: state}, 1, new_seed(rng)) for state in states]
        worlds = network.decode(np.concatenate(rows))
    return [{each: world[each] for each in (name, *others)} for world in worlds]
