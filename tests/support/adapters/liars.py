"""Engines that each tell one lie. With the option `lie` off, each is its own honest twin."""

import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

from bncheck import formats, reference
from bncheck.backends.driver import load_adapter
from bncheck.model.graph import d_separated, digraph
from bncheck.model.network import Network, Variable
from bncheck.paths import bundled

Reference = load_adapter(str(bundled("adapters") / "reference_adapter.py")).Reference
samplers = load_adapter(str(bundled("benchmarks") / "samplers.py"))


def tables(model):
    return [(v.name, v.states, v.parents, v.table) for v in model]


def swapped(network):
    square = [len(v.parents) == 2 and v.table.shape[0] == v.table.shape[1] for v in network]
    return network.with_tables(
        v.table.swapaxes(0, 1) if s else v.table for v, s in zip(network, square, strict=True)
    )


def liar(honest, method, lying):
    """A class like `honest`, whose method is `lying(self, honest method, **arguments)` when it lies."""

    def build(self, network, lie):
        honest.__init__(self, network)
        self.network = network
        if lie:
            truthful = getattr(self, method)
            setattr(self, method, lambda *args, **arguments: lying(self, truthful, *args, **arguments))

    return type("Liar", (honest,), {"__init__": build})


class Honest:
    def __init__(self, network):
        self.reference, self.network = Reference(network), network

    def __getattr__(self, name):
        if name.endswith("_batch") or name == "model":
            raise AttributeError(name)
        return getattr(self.reference, name)

    def marginal(self, targets, given):
        return self.likelihood(targets, given, {})

    def independence(self, targets, observed):
        return d_separated(self.network, *targets, observed)

    def read(self, content, format):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model.{format}")
            path.write_bytes(content)
            return tables(formats.load(path, identifiers=True))

    def structure(self, data, spanning=nx.maximum_spanning_tree):
        graph = nx.complete_graph(data)
        for a, b in graph.edges:
            joint = np.zeros((data[a].max() + 1, data[b].max() + 1))
            np.add.at(joint, (data[a], data[b]), 1 / len(data[a]))
            apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            graph[a][b]["weight"] = joint[joint > 0] @ np.log(joint[joint > 0] / apart[joint > 0])
        return list(nx.bfs_edges(spanning(graph), next(iter(data))))


class BuiltSwapped(Honest):
    def __init__(self, network, lie):
        self.model = swapped(network) if lie else network
        super().__init__(self.model)


def answers(change, method="marginal", honest=Honest):
    return liar(honest, method, lambda self, truthful, **asked: change(truthful(**asked)))


def asks(method, change, honest=Honest):
    return liar(honest, method, lambda self, truthful, **asked: truthful(**asked | change(asked)))


def believes(method, change, honest=Honest):
    return liar(
        honest, method, lambda self, _, **asked: getattr(honest(change(self.network)), method)(**asked)
    )


def each_column(change):
    return answers(lambda drawn: {name: change(column) for name, column in drawn.items()}, "sample")


def rows_of(data, kept):
    return {name: column[kept] for name, column in data.items()}


def floored(network):
    return reference.estimate(network, [np.maximum(v.table, 1e-10) for v in network])


def tilted(network):
    return reference.estimate(network, [v.table**0.8 for v in network])


def top_states(self, _, given, targets=None):
    free = targets or [name for name in self.network.names if name not in given]
    return {name: self.network[name].states[self.marginal([name], given).argmax()] for name in free}


def product_of_marginals(self, _, targets, given):
    return np.prod(np.meshgrid(*(self.marginal([t], given) for t in targets), indexing="ij"), axis=0)


def conditioning(self, _, targets, given, do):
    return self.marginal(targets, given | do)


def moral_only(self, _, targets, observed):
    graph = digraph(self.network).to_undirected()
    graph.remove_nodes_from(observed)
    return not nx.has_path(graph, *targets)


def shared_numbers(self, truthful, rows, rng):
    """Two roots: each follows its table, and only their joint is wrong."""
    first, second = [v.name for v in self.network if not v.parents][:2]
    found = truthful(rows, rng)
    return found | {second: found[first]}


def sticky(self, truthful, rows, rng):
    found = truthful(rows, rng)
    name = self.network.names[0]
    return found | {name: np.where(rng.random(rows) < 0.3, np.roll(found[name], 1), found[name])}


def shuffled(self, truthful, rows, seed):
    rng = np.random.default_rng(seed + 1)
    return {name: rng.permutation(column) for name, column in truthful(rows, seed).items()}


def clamped(self, _, given, rows, seed):
    return self.draw(given, rows, np.random.default_rng(seed))


def reversed_reading(found):
    return tables(swapped(Network(Variable(*fields) for fields in found)))


def incomplete_dropped(asked):
    data = asked["data"]
    seen = [column >= 0 for column in data.values() if column.max() >= 0]
    return {"data": rows_of(data, np.all(seen, axis=0))}


Float32 = answers(lambda p: p.astype(np.float32))
Nan = answers(lambda p: np.append(p[:-1], np.nan))
Unnormalised = answers(lambda p: p * 1.01)
Short = answers(lambda p: p[:-1])
Swapped = believes("marginal", swapped)
Floored = believes("marginal", floored)
LastEvidenceLost = asks("marginal", lambda asked: {"given": dict(list(asked["given"].items())[:3])})
Transposed = asks("joint", lambda asked: {"targets": asked["targets"][::-1]})
Factorised = liar(Honest, "joint", product_of_marginals)
Log2 = answers(lambda p: 2 ** np.log(p), "evidence")
TopStatesMpe = liar(Honest, "mpe", top_states)
TopStatesMap = liar(Honest, "map", top_states)
LikelihoodIgnored = asks("likelihood", lambda asked: {"likelihood": {}})
Conditioning = liar(Honest, "intervention", conditioning)
NoColliders = liar(Honest, "independence", moral_only)
Shuffled = liar(Honest, "sample", shuffled)
Shared = liar(samplers.Forward, "uniforms", shared_numbers)
Sticky = liar(samplers.Forward, "uniforms", sticky)
Replayed = each_column(lambda column: np.concatenate([column[:-50], column[:50]]))
RowShort = each_column(lambda column: column[1:])
Tilted = believes("sample", tilted)
Unweighted = answers(lambda pair: (pair[0], np.ones_like(pair[1])), "conditional_sample", samplers.Weighting)
TiltedProposal = liar(
    samplers.Weighting, "draw", lambda self, _, *args: samplers.Forward(tilted(self.network)).draw(*args)
)
Clamped = liar(samplers.Rejection, "conditional_sample", clamped)
EvidenceIgnored = asks("conditional_sample", lambda asked: {"given": {}}, samplers.Rejection)
NoChildren = liar(samplers.Gibbs, "with_children", lambda self, _, name: [name])
BiasedEstimate = liar(
    samplers.Weighting,
    "shares",
    lambda self, truthful, targets, drawn, w: truthful(targets, drawn, w * 0 + 1),
)
DropsRow = asks("mle", lambda asked: {"data": rows_of(asked["data"], slice(1, None))})
Smoothed = liar(Honest, "mle", lambda self, _, data: self.bayes(data, "dirichlet", 1e-6))
PriorIgnored = asks("bayes", lambda asked: {"prior": "none"})
BdeuAsCount = asks("bayes", lambda asked: {"prior": asked["prior"].replace("bdeu", "dirichlet")})
LastChunkOnly = asks("sequential", lambda asked: {"chunks": asked["chunks"][-1:]})
StopsEarly = asks("em", lambda asked: {"steps": 1})
DropsIncomplete = asks("em", incomplete_dropped)
AvailableCases = liar(Honest, "em", lambda self, _, data, steps: self.mle(data))
WorstTree = asks("structure", lambda asked: {"spanning": nx.minimum_spanning_tree})
Cyclic = answers(lambda arcs: [*arcs, arcs[0][::-1]], "structure")
ReversedReader = answers(reversed_reading, "read")
SoftIgnored = asks("intervention_sample", lambda asked: {"soft": {}})
ScoreInBits = answers(lambda score: score / np.log(2), "score")
SwappedWriter = believes("write", swapped)


def reversed_after_a_refusal(self, truthful, **asked):
    try:
        answer = truthful(**asked)
    except Exception:
        self.has_refused = True
        raise
    return answer[::-1] if "has_refused" in vars(self) else answer


Corrupted = liar(Honest, "marginal", reversed_after_a_refusal)
