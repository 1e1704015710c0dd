"""pomegranate. It has no names: variables are columns, states are indices, axes follow the edges' order."""

import warnings
from typing import Any

import numpy as np
import torch
from pomegranate.bayesian_network import BayesianNetwork
from pomegranate.distributions import Categorical, ConditionalCategorical

from bncheck.contract import Array, Columns, Given, LiveModel, LiveTable, Tables, Unsupported, Variables

# torch says this of every query, whatever its answer.
warnings.filterwarnings("ignore", "The PyTorch API of MaskedTensors is in prototype stage")

# A table and its copy differ by rounding, which in float32 is well below this.
SAME_TABLE = 1e-5


def build(network: Variables, precision: str = "float32", pseudocounts: Any = None, **settings: Any) -> Any:
    nodes = {}
    for v in network:
        table = torch.tensor(v.table, dtype=getattr(torch, precision))
        pseudocount = pseudocounts[v.name] if pseudocounts else 0.0
        if v.parents:
            nodes[v.name] = ConditionalCategorical([table], pseudocount=pseudocount)
        else:
            nodes[v.name] = Categorical(table[None], pseudocount=pseudocount)
    edges = [(nodes[parent], nodes[v.name]) for v in network for parent in v.parents]
    model = BayesianNetwork(list(nodes.values()), edges, **settings)
    model.state_names = {v.name: v.states for v in network}  # So that the names can be read back.
    return model.double() if precision == "float64" else model


def tables(model: Any) -> Tables:
    arrays = {node: node.probs[0].numpy() for node in model.distributions}
    # A model that `build` did not make has no names, so its variables and states are numbered.
    sizes = [array.shape[-1] for array in arrays.values()]
    numbered = {f"X{i}": [str(state) for state in range(size)] for i, size in enumerate(sizes)}
    states = getattr(model, "state_names", numbered)
    names = dict(zip(arrays, states, strict=True))
    parents: dict[Any, list[str]] = {node: [] for node in arrays}
    for parent, child in model.edges:
        parents[child].append(names[parent])
    return [(names[node], states[names[node]], parents[node], arrays[node]) for node in arrays]


def live_model(model: Any) -> LiveModel:
    if not isinstance(model, BayesianNetwork):
        raise Unsupported("It is not a BayesianNetwork.")
    if not model.distributions:
        if model.structure is None:
            raise Unsupported("It has no distributions and no structure.")
        return LiveModel({f"X{i}": [f"X{p}" for p in parents] for i, parents in enumerate(model.structure)})
    require_sound_nodes(model)
    has_names = hasattr(model, "state_names")
    found = [
        LiveTable(name, states if has_names else range(len(states)), parents, table)
        for name, states, parents, table in tables(model)
    ]
    # predict_proba runs on the factor graph, which does not see a later change to the model's own max_iter
    # or tol. Its marginals are float32 until the model is converted, whatever the tables are.
    inner = model._factor_graph
    types = [parameter.dtype for parameter in model.parameters() if parameter.is_floating_point()]
    narrowest = min(types, key=lambda dtype: torch.finfo(dtype).bits)
    settings = {
        "precision": str(narrowest).removeprefix("torch."),
        "iterations": int(inner.max_iter),
        "tol": float(inner.tol),
    }
    return LiveModel({table.name: table.parents for table in found}, found, settings)


def require_sound_nodes(model: Any) -> None:
    names = list(getattr(model, "state_names", (f"X{i}" for i in range(len(model.distributions)))))
    first_names: dict[Any, str] = {}
    for name, node in zip(names, model.distributions, strict=True):
        if first_names.setdefault(node, name) != name:
            raise Unsupported(f"{first_names[node]} and {name} are the same distribution. Give each its own.")
        if len(node.probs) != 1:
            raise Unsupported(f"The distribution of {name} has {len(node.probs)} tables, not one.")
        if isinstance(node, ConditionalCategorical) and is_stale(model._factor_mapping[node], node):
            raise Unsupported(
                f"The table of {name} was changed after it was added, and predict_proba still uses the old one. "
                "Build the BayesianNetwork again."
            )


def is_stale(factor: Any, node: Any) -> bool:
    """Whether the factor graph's copy of a table, which is scaled, differs from the table."""
    copy, table = (values / values.sum(-1, keepdim=True) for values in (factor.probs, node.probs[0]))
    if copy.shape != table.shape:
        return True
    rounding = max(SAME_TABLE, 4 * torch.finfo(table.dtype).eps)
    smallest = torch.finfo(torch.float32).tiny
    return not torch.allclose(copy.double(), table.double(), rtol=rounding, atol=smallest, equal_nan=True)


def tensor(data: Columns, network: Variables) -> Any:
    rows = np.column_stack([data[v.name] for v in network]).astype(np.int64)
    if (rows < 0).any():
        raise Unsupported("pomegranate's BayesianNetwork cannot learn from missing cells.")
    return torch.from_numpy(rows)


def encode(cases: list[Given], states: dict[str, Any]) -> Any:
    """A row of state indices for each case, with -1 where a variable is unobserved."""
    column = {name: i for i, name in enumerate(states)}
    rows = np.full((len(cases), len(states)), -1, dtype=np.int64)
    for row, given in enumerate(cases):
        for name, state in given.items():
            rows[row, column[name]] = index(state, states[name])
    return torch.from_numpy(rows)


def index(state: str, states: Any) -> int:
    """An unknown state gets the index after the last, which is for pomegranate to refuse."""
    return int(states.index(state)) if state in states else len(states)


def masked(questions: list[dict[str, Any]], states: dict[str, Any]) -> Any:
    rows = encode([question["given"] for question in questions], states)
    return torch.masked.MaskedTensor(rows, mask=rows >= 0)


def answers(found: Any, questions: list[dict[str, Any]], states: dict[str, Any]) -> list[Array]:
    """Each question's targets, out of the posteriors of every variable."""
    by_name = {name: posterior.numpy() for name, posterior in zip(states, found, strict=True)}
    return [
        np.concatenate([by_name[target][row] for target in question["targets"]])
        for row, question in enumerate(questions)
    ]


def columns(rows: Any, states: dict[str, Any]) -> Columns:
    return dict(zip(states, rows.numpy().T, strict=True))


CONVERSIONS = [build, tables, tensor, encode, masked, answers, columns]


class Propagation:
    def __init__(self, network: Variables, precision: str, iterations: int, tol: float) -> None:
        # A message crosses one variable in each iteration, so this many are enough on any polytree.
        enough = len(list(network)) + 1
        self.model = build(network, precision, max_iter=iterations or enough, tol=tol)

    def marginal_batch(self, questions: list[dict[str, Any]]) -> list[Array]:
        states = self.model.state_names
        found = self.model.predict_proba(masked(questions, states))
        return answers(found, questions, states)


class Model:
    def __init__(self, network: Variables, precision: str = "float32") -> None:
        self.network = network
        self.model = build(network, precision)

    def evidence(self, given: Given) -> Any:
        states = self.model.state_names
        if len(given) < len(states):
            raise Unsupported("pomegranate gives the probability of complete rows only.")
        return np.exp(self.model.log_probability(encode([given], states)).item())

    def score(self, data: Columns, score: str, weight: float) -> Any:
        if score not in ("log-likelihood", "max-log-likelihood"):
            raise Unsupported("pomegranate's only score is the log-likelihood.")
        rows = tensor(data, self.network)
        model = self.model if score == "log-likelihood" else build(self.network).fit(rows)
        return model.log_probability(rows).sum().item()

    def sample(self, rows: int, seed: int) -> Columns:
        torch.manual_seed(seed)
        return columns(self.model.sample(rows), self.model.state_names)


class Learner:
    """It starts from the network's tables, which is how pomegranate learns of states that the data lacks."""

    def __init__(self, network: Variables, precision: str = "float32") -> None:
        self.network = network
        self.precision = precision

    def with_prior(self, prior: str, weight: float) -> Any:
        if prior == "tables":
            raise Unsupported("pomegranate takes one pseudocount for all the cells of a table.")
        if prior == "bdeu":
            pseudocounts = {v.name: weight / v.table.size for v in self.network}
        else:
            per_cell = {"none": 0.0, "k2": 1.0, "dirichlet": weight}[prior]
            pseudocounts = {v.name: per_cell for v in self.network}
        return build(self.network, self.precision, pseudocounts=pseudocounts)

    def mle(self, data: Columns) -> Tables:
        return tables(build(self.network, self.precision).fit(tensor(data, self.network)))

    def bayes(self, data: Columns, prior: str, weight: float) -> Tables:
        return tables(self.with_prior(prior, weight).fit(tensor(data, self.network)))

    def sequential(self, chunks: list[Columns], prior: str, weight: float) -> Tables:
        model = self.with_prior(prior, weight)
        for chunk in chunks:
            model.summarize(tensor(chunk, self.network))
        model.from_summaries()
        return tables(model)


class FromStructure:
    """It gives pomegranate the graph alone, as a tuple of each column's parents."""

    def __init__(self, network: Variables) -> None:
        self.network = network
        names = [v.name for v in network]
        self.parents = [tuple(names.index(parent) for parent in v.parents) for v in network]

    def fit(self, model: Any, data: Columns) -> Tables:
        rows = tensor(data, self.network)
        if any(data[v.name].max() < len(v.states) - 1 for v in self.network):
            raise Unsupported("pomegranate takes the states from the data, which lacks a last state.")
        model.fit(rows)
        model.state_names = {v.name: v.states for v in self.network}
        return tables(model)

    def mle(self, data: Columns) -> Tables:
        return self.fit(BayesianNetwork(structure=self.parents), data)

    def bayes(self, data: Columns, prior: str, weight: float) -> Tables:
        if prior not in ("k2", "dirichlet"):
            raise Unsupported("BayesianNetwork takes one pseudocount for all the cells of all the tables.")
        pseudocount = 1.0 if prior == "k2" else weight
        return self.fit(BayesianNetwork(structure=self.parents, pseudocount=pseudocount), data)


class Refit(FromStructure):
    def __init__(self, network: Variables) -> None:
        super().__init__(network)
        self.learner = BayesianNetwork(structure=self.parents)

    def mle(self, data: Columns) -> Tables:
        return self.fit(self.learner, data)


class FromEdges(FromStructure):
    def mle(self, data: Columns) -> Tables:
        nodes = {v.name: ConditionalCategorical() if v.parents else Categorical() for v in self.network}
        edges = [(nodes[parent], nodes[v.name]) for v in self.network for parent in v.parents]
        return self.fit(BayesianNetwork(list(nodes.values()), edges), data)


class Search:
    def __init__(self, network: Variables, algorithm: str) -> None:
        self.network = network
        self.algorithm = algorithm

    def structure(self, data: Columns) -> list[tuple[str, str]]:
        names = [v.name for v in self.network]
        model = BayesianNetwork(algorithm=self.algorithm).fit(tensor(data, self.network))
        return [(names[p], names[child]) for child, parents in enumerate(model.structure) for p in parents]
