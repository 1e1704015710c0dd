"""Parts of a network's graph that questions are drawn from: far apart, free of loops, small, or cheap."""

from collections import deque
from collections.abc import Collection, Iterable

from bncheck import reference
from bncheck.model.keeping import per_network
from bncheck.model.network import Network
from bncheck.reference.planning import ancestral, order

PART_VARIABLES, PART_ENTRIES = 8, 2000
"""The size of the part of a network on which a library's batches and seeds are tested."""
DENSE = 2**24
"""A network is dense if its elimination with no evidence builds a table with more entries than this."""
AFFORDABLE = 2**21
"""Table entries in all, for a question that is drawn on a dense network."""


def ancestry(network: Network, names: Iterable[str]) -> list[str]:
    """The variables and their ancestors, in the network's order."""
    return [network.names[i] for i in ancestral(network, map(network.position, names))]


@per_network
def children(network: Network) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {name: [] for name in network.names}
    for parent, child in network.arcs:
        found[parent].append(child)
    return found


def depths(network: Network) -> dict[str, int]:
    """The longest directed path to each variable, parents first."""
    found: dict[str, int] = {}
    for variable in (network.variables[i] for i in network.order):
        found[variable.name] = max((found[parent] + 1 for parent in variable.parents), default=0)
    return found


def longest_descent(network: Network) -> tuple[str, str]:
    """The two ends of a longest directed path."""
    depth = depths(network)
    first = last = max(depth, key=depth.__getitem__)
    while network[first].parents:
        first = max(network[first].parents, key=depth.__getitem__)
    return first, last


def distances(network: Network, start: str) -> dict[str, int]:
    """The fewest arcs from `start` to each variable that it is connected with, nearest first."""
    found, waiting = {start: 0}, deque([start])
    while waiting:
        name = waiting.popleft()
        for other in (*network[name].parents, *children(network)[name]):
            if other not in found:
                found[other] = found[name] + 1
                waiting.append(other)
    return found


def diameter_path(network: Network, start: str) -> list[str]:
    """A path between two variables that are far apart, whatever the arcs' directions. In a polytree, the longest."""
    *_, one_end = distances(network, start)
    distance = distances(network, one_end)
    *_, name = distance
    path = [name]
    while distance[name]:
        name = min((*network[name].parents, *children(network)[name]), key=distance.__getitem__)
        path.append(name)
    return path


def has_loop(network: Network, closed: Collection[str]) -> bool:
    """Whether some variables, which include their own ancestors, hold a loop. It is found by union-find."""
    leader = {name: name for name in closed}

    def leader_of(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    for name in closed:
        for parent in network[name].parents:
            if leader_of(parent) == leader_of(name):
                return True
            leader[leader_of(parent)] = leader_of(name)
    return False


def free_of_loops(network: Network, observed: Collection[str]) -> set[str]:
    """The variables that, with the observed ones and the ancestors of both, hold no loop."""
    base = ancestry(network, observed)
    if has_loop(network, base):
        return set()
    found = set(base)
    for variable in (network.variables[i] for i in network.order):
        if variable.name in found or not found.issuperset(variable.parents):
            continue
        # It takes two parents to close a loop.
        if len(variable.parents) < 2 or not has_loop(network, ancestry(network, [variable.name, *observed])):
            found.add(variable.name)
    return found


def small_part(network: Network, most_variables: int, most_entries: int) -> Network:
    """A connected part that includes its own ancestors, so that its probabilities are the network's."""

    def fits(names: Collection[str]) -> bool:
        entries = sum(network[name].table.size for name in names)
        return len(names) <= most_variables and entries <= most_entries

    if fits(network.names):
        return network
    depth = depths(network)
    # The smallest family that has only roots above it, or with no arcs at all the smallest table.
    shallow = [name for name in depth if depth[name] == 1] or network.names
    part = ancestry(network, [min(shallow, key=lambda name: network[name].table.size)])
    waiting = deque(part)
    while waiting:
        for child in children(network)[waiting.popleft()]:
            if child not in part and len(part) < most_variables:
                grown = ancestry(network, [*part, child])
                if fits(grown):
                    waiting.extend(name for name in grown if name not in part)
                    part = grown
    return Network((network[name] for name in part), network.name)


@per_network
def is_dense(network: Network) -> bool:
    """Whether some questions may cost the reference, or a library, more than a check should spend."""
    return reference.cost(network).entries > DENSE


def is_affordable(network: Network, asked: Iterable[str], observed: Collection[str]) -> bool:
    """Whether elimination is cheap for some variables, given the states of others."""
    known = {network.position(name) for name in observed}
    involved = ancestral(network, [*known, *map(network.position, asked)])
    scopes = [set(network.families[i]) - known for i in involved]
    return sum(clique.entries for clique in order(scopes, network.sizes)) <= AFFORDABLE
