"""What the arcs alone say: independence, kinds of reasoning and equivalence classes."""

import itertools
from collections.abc import Iterable, Iterator

import networkx as nx

from bncheck.errors import InputError
from bncheck.model.keeping import per_network
from bncheck.model.network import Network

Arc = tuple[str, str]


def _dag(names: Iterable[str], arcs: Iterable[Arc]) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(arcs)
    return graph


@per_network
def digraph(network: Network) -> "nx.DiGraph[str]":
    """The network's graph. It is shared between callers, so it is frozen: copy it to change it."""
    graph = _dag(network.names, network.arcs)
    nx.freeze(graph)
    return graph


@per_network
def is_polytree(network: Network) -> bool:
    """Whether there is no loop, even when the arcs' directions are ignored."""
    return bool(nx.is_forest(digraph(network)))


def _checked_names(network: Network, names: Iterable[str]) -> set[str]:
    """The names as a set. Refuses one that is not in the network."""
    return {network[name].name for name in names}


def d_separated(network: Network, x: str, y: str, given: Iterable[str]) -> bool:
    """Whether the arcs make x and y independent once the given variables are observed."""
    observed = _checked_names(network, given)
    if len(_checked_names(network, (x, y)) - observed) < 2:
        raise InputError(f"Independence is between two different unobserved variables, not {x} and {y}.")
    return bool(nx.is_d_separator(digraph(network), {x}, {y}, observed))


def reasoning(network: Network, target: str, observed: Iterable[str]) -> str:
    """The kind of reasoning that leads from the observed variables to the target.

    `prior`: no evidence. `diagnostic`: from effects. `predictive`: from causes. `intercausal`: from an
    effect and another cause of it. `mixed`: from causes and effects, or from one of them and from other
    relevant evidence. `indirect`: from neither, as between two effects of one cause. `observed`: the
    target is itself evidence.
    """
    graph = digraph(network)
    evidence = _checked_names(network, observed)
    if not evidence:
        return "prior"
    if network[target].name in evidence:
        return "observed"
    causes = evidence & nx.ancestors(graph, target)
    effects = evidence & nx.descendants(graph, target)
    others = evidence - causes - effects
    if causes and effects:
        return "mixed"
    if not causes and not effects:
        return "indirect"
    if not others or nx.is_d_separator(graph, {target}, others, causes | effects):
        return "predictive" if causes else "diagnostic"
    generations = nx.bfs_layers(graph.reverse(copy=False), list(effects))
    ancestors_of_effects = itertools.chain.from_iterable(generations)
    return "mixed" if others.isdisjoint(ancestors_of_effects) else "intercausal"


def independences(network: Network) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each variable, the non-descendants that it is independent of, and its parents, which are given."""
    graph = digraph(network)
    for v in network:
        related = {v.name, *v.parents, *nx.descendants(graph, v.name)}
        others = [name for name in network.names if name not in related]
        if others:
            yield v.name, others, list(v.parents)


def cpdag(names: Iterable[str], arcs: Iterable[Arc]) -> tuple[set[Arc], set[frozenset[str]]]:
    """A DAG's equivalence class: the arcs that every equivalent DAG shares, and the reversible edges.

    This is Chickering's labelling of compelled edges, which settles all arcs into a variable at once.
    """
    graph = _dag(names, arcs)
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(f"The arcs form a cycle through {nx.find_cycle(graph)[0][0]}.")
    rank = {name: i for i, name in enumerate(nx.topological_sort(graph))}
    compelled: dict[str, set[str]] = {name: set() for name in rank}
    for child in rank:
        parents = set(graph.pred[child])
        if not parents:
            continue
        last = max(parents, key=rank.__getitem__)
        has_v_structure = not parents <= {last, *graph.pred[last]}
        reversal_makes_v_structure = not compelled[last] <= parents
        if has_v_structure or reversal_makes_v_structure:
            compelled[child] = parents
        else:
            compelled[child] = compelled[last]
    directed = {(parent, child) for child in rank for parent in compelled[child]}
    return directed, {frozenset(arc) for arc in graph.edges if arc not in directed}
