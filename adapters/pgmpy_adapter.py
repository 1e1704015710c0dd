"""pgmpy. Its tables have the child first, and its results come with axes in any order: read by name.

A model's `states` are gathered from all its tables each time that they are asked for.
"""

import ast
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pgmpy import causal_discovery, config, structure_score
from pgmpy.base import DAG
from pgmpy.estimators import TreeSearch
from pgmpy.factors.discrete import State, TabularCPD
from pgmpy.inference import ApproxInference, BeliefPropagation, CausalInference, VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.sampling import BayesianModelSampling, GibbsSampling

from bncheck.contract import (
    Array,
    Columns,
    Given,
    LiveModel,
    LiveTable,
    RenamedTables,
    Tables,
    Unsupported,
    Variables,
)

config.set_show_progress(False)

FORMATS = ("bif", "xmlbif", "net", "xdsl", "uai")
LITERALS = {"none": r"(?!)", "integers": r"0|-?[1-9][0-9]*", "all": r"True|False|-?(0|[1-9][0-9]*)(\.0)?"}
"""Which states a sampler gets as Python's own values, which is how pandas reads them, and not as text."""
Weights = dict[str, list[float]]
Questions = list[dict[str, Any]]


def graph(network: Variables) -> Any:
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(v.name for v in network)
    model.add_edges_from((parent, v.name) for v in network for parent in v.parents)
    return model


def cpd(name: str, parents: Any, table: Array, states: dict[str, Any]) -> Any:
    *parent_sizes, size = table.shape
    names = {n: list(states[n]) for n in (name, *parents)}
    values = table.reshape(-1, size).T
    return TabularCPD(
        name, size, values, evidence=list(parents), evidence_card=parent_sizes, state_names=names
    )


def virtual(weights: Weights, model: Any) -> list[Any]:
    states = model.states
    return [cpd(name, [], np.array(row), states) for name, row in weights.items()]


def as_values(states: Any, literals: str) -> list[Any]:
    if literals not in LITERALS:
        raise Unsupported(f"The option literals is one of: {', '.join(LITERALS)}.")
    values = [ast.literal_eval(state) for state in states if re.fullmatch(LITERALS[literals], state)]
    return values if len(set(values)) == len(states) else list(states)


def build(network: Variables, literals: str = "none") -> Any:
    states = {v.name: as_values(v.states, literals) for v in network}
    model = graph(network)
    model.add_cpds(*(cpd(v.name, v.parents, v.table, states) for v in network))
    return model


def own_states(given: Given, model: Any) -> dict[str, Any]:
    states = model.states
    values = {name: {str(state): state for state in states[name]} for name in given}
    return {name: values[name][state] for name, state in given.items()}


def tables(model: Any) -> Tables:
    own = {table.variable: table.state_names[table.variable] for table in model.get_cpds()}
    found: Tables = []
    for table in model.get_cpds():
        states = [str(state) for state in own[table.variable]]
        parents = [str(parent) for parent in table.variables[1:]]
        child_last = np.moveaxis(parents_aligned(table, own), 0, -1)
        found.append((str(table.variable), states, parents, child_last))
    return found


def parents_aligned(table: Any, own: dict[Any, Any]) -> Array:
    """Each table names its parents' states for itself, possibly in another order than the parent does."""
    values: Array = np.asarray(table.values)
    for axis, name in enumerate(table.variables):
        if name in own and set(own[name]) == set(table.state_names[name]):
            values = values.take([table.state_names[name].index(s) for s in own[name]], axis)
    return values


def live_model(model: Any) -> LiveModel:
    cpds = getattr(model, "cpds", [])
    if not isinstance(model, DAG) or not all(isinstance(table, TabularCPD) for table in cpds):
        raise Unsupported("It is not a directed graph whose tables are TabularCPDs.")
    parents = {node: list(model.predecessors(node)) for node in model}
    return LiveModel(parents, [live_table(table) for table in cpds], live_settings(cpds))


def live_table(table: Any) -> LiveTable:
    name, *parents = table.variables
    states = {variable: table.state_names.get(variable, []) for variable in table.variables}
    child_last = np.moveaxis(np.asarray(table.values), 0, -1)
    return LiveTable(name, states[name], parents, child_last, {parent: states[parent] for parent in parents})


def live_settings(cpds: list[Any]) -> dict[str, str]:
    """A model computes as the global `config` says, on tables of the type that it said when they were made."""
    arrays, configured_type = config.get_backend(), config.get_dtype()
    if arrays == "torch":
        configured_type = str(configured_type).removeprefix("torch.")
    types = [np.dtype(configured_type), *(np.asarray(table.values).dtype for table in cpds)]
    precision = min(types, key=lambda dtype: dtype.itemsize).name
    states = (state for table in cpds for state in table.state_names.get(table.variable, []))
    is_text = all(isinstance(state, str) for state in states)
    return {"precision": precision, "arrays": arrays, "literals": "none" if is_text else "all"}


@contextmanager
def configured(precision: str, arrays: str) -> Iterator[None]:
    """Set the global `config` for a while. It may be the user's own, or shared with other engines."""
    before = vars(config).copy()
    try:
        if arrays == "torch":
            try:
                import torch
            except ImportError:
                raise Unsupported("It needs torch: pip install 'pgmpy[torch]'.") from None
            config.set_backend("torch", device="cpu", dtype=getattr(torch, precision))
        else:
            config.set_backend(arrays, dtype=precision)
        yield
    finally:
        vars(config).update(before)


def ordered(factor: Any, names: list[str]) -> Array:
    return np.transpose(np.asarray(factor.values), [factor.variables.index(name) for name in names])


def frame(data: Columns, states: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Categorical.from_codes(data[name], states[name]) for name in data})


def columns(rows: pd.DataFrame, states: dict[str, Any]) -> Columns:
    return {name: pd.Index(states[name]).get_indexer(pd.Index(rows[name])) for name in states}


def case_frames(questions: Questions, key: Callable[[Given], Hashable]) -> list[pd.DataFrame]:
    """The evidence as rows, in one frame for each key. The index is the question's position."""
    groups: dict[Hashable, dict[int, Given]] = defaultdict(dict)
    for position, question in enumerate(questions):
        groups[key(question["given"])][position] = question["given"]
    return [pd.DataFrame(list(rows.values()), index=list(rows)) for rows in groups.values()]


CONVERSIONS = [graph, cpd, virtual, build, tables, ordered, frame, columns, case_frames]


def refuse_observed(targets: list[str], given: Given) -> None:
    if set(targets) & set(given):
        raise Unsupported("pgmpy refuses a target that is also evidence.")


def learn(model: Any, rows: pd.DataFrame, estimator: str, states: Any, **settings: Any) -> Any:
    try:
        from pgmpy import parameter_estimator
    except ImportError:  # pgmpy 1.1.0 has only the older estimators.
        from pgmpy import estimators

        older = {
            "DiscreteMLE": estimators.MaximumLikelihoodEstimator,
            "DiscreteBayesianEstimator": estimators.BayesianEstimator,
            "DiscreteEM": estimators.ExpectationMaximization,
        }
        return model.fit(rows, older[estimator], states, **settings)
    return model.fit(rows, getattr(parameter_estimator, estimator)(states, **settings))


class Elimination:
    inference = VariableElimination

    def __init__(self, network: Variables, order: str = "default", **numbers: str) -> None:
        self.numbers = numbers
        with configured(**numbers):
            self.model = build(network)
            self.engine = self.inference(self.model)
        self.order = {} if order == "default" else {"elimination_order": order}

    def query(self, targets: list[str], given: Given, **settings: Any) -> Array:
        refuse_observed(targets, given)
        with configured(**self.numbers):
            return ordered(self.engine.query(targets, evidence=given, **self.order, **settings), targets)

    def marginal(self, targets: list[str], given: Given) -> Array:
        # Asked for several targets at once, pgmpy computes their whole joint.
        return np.concatenate([self.query([target], given) for target in targets])

    def joint(self, targets: list[str], given: Given) -> Array:
        return self.query(targets, given)

    def likelihood(self, targets: list[str], given: Given, likelihood: Weights) -> Array:
        # pgmpy reads the weights as probabilities, so their common factor is chosen to keep them below 1.
        scaled = {name: [weight / max(1, *row) for weight in row] for name, row in likelihood.items()}
        with configured(**self.numbers):
            weights = virtual(scaled, self.model)
        return np.concatenate([self.query([target], given, virtual_evidence=weights) for target in targets])

    def intervention(self, targets: list[str], given: Given, do: Given) -> Array:
        with configured(**self.numbers):
            engine = VariableElimination(self.model.do(list(do)))
            found = [engine.query([target], evidence=given | do, **self.order).values for target in targets]
        return np.concatenate(found)

    def mpe(self, given: Given) -> Any:
        return self.map([name for name in self.model.nodes if name not in given], given)

    def map(self, targets: list[str], given: Given) -> Any:
        with configured(**self.numbers):
            return self.engine.map_query(targets, evidence=given, **self.order)


class Together(Elimination):
    """All the targets in one call, and a likelihood's weights as they are."""

    def marginal(self, targets: list[str], given: Given) -> Array:
        return self.likelihood(targets, given, {})

    def likelihood(self, targets: list[str], given: Given, likelihood: Weights) -> Array:
        refuse_observed(targets, given)
        with configured(**self.numbers):
            weights = virtual(likelihood, self.model) or None
            found = self.engine.query(targets, evidence=given, virtual_evidence=weights, joint=False)
        return np.concatenate([found[target].values for target in targets])


class NoVariables(Elimination):
    def mpe(self, given: Given) -> Any:
        with configured(**self.numbers):
            return self.engine.map_query(evidence=given)


class JunctionTree(Elimination):
    inference = BeliefPropagation


class JunctionTreeNoVariables(NoVariables):
    inference = BeliefPropagation


class Model:
    def __init__(self, network: Variables, **numbers: str) -> None:
        self.numbers = numbers
        with configured(**numbers):
            self.model = build(network)

    def evidence(self, given: Given) -> Any:
        with configured(**self.numbers):
            return self.model.get_state_probability(given)

    def mpe(self, given: Given) -> Any:
        if not given:
            raise Unsupported("predict needs at least one observed column.")
        with configured(**self.numbers):
            return self.model.predict(pd.DataFrame([given]), n_jobs=1).iloc[0].to_dict()

    def independence(self, targets: list[str], observed: list[str]) -> bool:
        return not self.model.is_dconnected(*targets, observed=observed)

    def write(self, format: str) -> bytes:
        if format not in FORMATS:
            raise Unsupported(f"pgmpy writes no {format.upper()} files.")
        with tempfile.TemporaryDirectory() as folder, configured(**self.numbers):
            path = Path(folder, f"model.{format}")
            self.model.save(str(path), format)
            return path.read_bytes()


class Predictor(Model):
    def marginal_batch(self, questions: Questions) -> list[Array]:
        for question in questions:
            refuse_observed(**question)
        # predict_probability takes no gaps, so the rows of one frame have the same columns.
        with configured(**self.numbers):
            found = pd.concat(map(self.model.predict_probability, case_frames(questions, frozenset)))
        answers, states = [], self.model.states
        for position, question in enumerate(questions):
            names = [f"{t}_{state}" for t in question["targets"] for state in states[t]]
            answers.append(found.loc[position, names].to_numpy(float))
        return answers

    def mpe_batch(self, questions: Questions) -> list[Any]:
        # predict fills in gaps too, but refuses a frame from which no whole column is left out.
        frames = case_frames(questions, lambda given: min(self.model.nodes - given.keys(), default=""))
        if any(rows.empty for rows in frames):
            raise Unsupported("predict needs at least one observed column.")
        with configured(**self.numbers):
            return list(pd.concat(map(self.model.predict, frames)).sort_index().to_dict("records"))


class Causal(Model):
    def intervention(self, targets: list[str], given: Given, do: Given) -> Array:
        try:
            with configured(**self.numbers):
                engine = CausalInference(self.model)
                return np.concatenate([engine.query([t], do=do, evidence=given).values for t in targets])
        except ValueError as error:
            if "Invalid causal query" in str(error):
                raise Unsupported("CausalInference refuses a target that causes the set variable.") from None
            raise


class Approximate:
    def __init__(self, network: Variables) -> None:
        self.model = build(network)
        self.engine = ApproxInference(self.model)

    def marginal(self, targets: list[str], given: Given, rows: int, seed: int) -> Array:
        found = self.engine.query(targets, rows, evidence=given, joint=False, seed=seed)
        # States come in order of first appearance, and those never drawn are left out.
        shares = {t: dict(zip(found[t].state_names[t], found[t].values, strict=True)) for t in targets}
        states = self.model.states
        return np.array([shares[t].get(state, 0.0) for t in targets for state in states[t]])


class Sampler:
    def __init__(self, network: Variables, literals: str) -> None:
        self.model = build(network, literals)
        self.engine = BayesianModelSampling(self.model)

    def sample(self, rows: int, seed: int) -> Columns:
        return columns(self.engine.forward_sample(rows, seed=seed), self.model.states)

    def conditional_sample(self, given: Given, rows: int, seed: int) -> Any:
        evidence = list(own_states(given, self.model).items())
        drawn = self.engine.rejection_sample(evidence, rows, seed=seed)
        return columns(drawn, self.model.states)


class WeightedSampler(Sampler):
    def conditional_sample(self, given: Given, rows: int, seed: int) -> Any:
        evidence = list(own_states(given, self.model).items())
        drawn = self.engine.likelihood_weighted_sample(evidence, rows, seed=seed)
        return columns(drawn, self.model.states), drawn["_weight"].to_numpy()


class Simulator(Model):
    def sample(self, rows: int, seed: int, **conditions: Any) -> Columns:
        with configured(**self.numbers):
            return columns(self.model.simulate(rows, seed=seed, **conditions), self.model.states)

    def conditional_sample(self, given: Given, rows: int, seed: int) -> Columns:
        return self.sample(rows, seed, evidence=given)

    def intervention_sample(
        self, do: Given, soft: Weights, given: Given, likelihood: Weights, rows: int, seed: int
    ) -> Columns:
        with configured(**self.numbers):
            seen, forced = virtual(likelihood, self.model), virtual(soft, self.model)
        return self.sample(
            rows, seed, do=do, evidence=given, virtual_evidence=seen, virtual_intervention=forced
        )


class Gibbs:
    def __init__(self, network: Variables, literals: str) -> None:
        self.model = build(network, literals)
        self.engine = GibbsSampling(self.model)

    def conditional_sample(
        self, given: Given, rows: int, seed: int, starts: Columns | None = None
    ) -> Columns:
        if given:
            raise Unsupported("pgmpy's Gibbs sampler takes no evidence.")
        names = list(self.model.nodes)
        if starts is None:
            chain = self.chain(rows, seed)
            return {name: chain[name].to_numpy() for name in names}
        np.random.seed(seed)
        swept = []
        for row in range(rows):
            start = [State(name, int(starts[name][row])) for name in names]
            swept.append(dict(next(self.engine.generate_sample(start, include_latents=True))))
        return {name: np.array([state[name] for state in swept]) for name in names}

    def chain(self, rows: int, seed: int) -> Any:
        np.random.seed(seed)  # The first state is drawn before `seed=` takes effect.
        return self.engine.sample(size=rows)


class NewChain(Gibbs):
    def chain(self, rows: int, seed: int) -> Any:
        return GibbsSampling(self.model).sample(size=rows, seed=seed)


class Learner:
    def __init__(self, network: Variables, state_names: bool = True) -> None:
        self.network = network
        self.states = {v.name: list(v.states) for v in network}
        self.state_names = self.states if state_names else None

    def fit(self, data: Columns, prior: str, weight: float) -> Any:
        model, rows = graph(self.network), frame(data, self.states)
        if prior == "none":
            return learn(model, rows, "DiscreteMLE", self.state_names)
        settings = self.prior_settings(prior, weight)
        return learn(model, rows, "DiscreteBayesianEstimator", self.state_names, **settings)

    def prior_settings(self, prior: str, weight: float) -> dict[str, Any]:
        if prior == "tables":
            if not self.state_names:
                raise Unsupported("Explicit prior counts need state_names, which give their order.")
            counts = {}
            for v in self.network:
                # Explicit counts have a row for each state, and the parents sorted by name.
                child_first = v.table.transpose(-1, *np.argsort(v.parents))
                counts[v.name] = weight * child_first.reshape(len(v.states), -1)
            return {"prior_type": "dirichlet", "pseudo_counts": counts}
        settings = {"prior_type": prior, "equivalent_sample_size": weight}
        if prior == "dirichlet":
            settings["pseudo_counts"] = weight
        return settings

    def mle(self, data: Columns) -> Tables:
        return tables(self.fit(data, prior="none", weight=0))

    def bayes(self, data: Columns, prior: str, weight: float) -> Tables:
        return tables(self.fit(data, prior, weight))

    def sequential(self, chunks: list[Columns], prior: str, weight: float) -> Tables:
        model = self.fit(chunks[0], prior, weight)
        seen = len(frame(chunks[0], self.states))
        for chunk in chunks[1:]:
            rows = frame(chunk, self.states)
            model.fit_update(rows, n_prev_samples=seen)
            seen += len(rows)
        return tables(model)

    def em(self, data: Columns, steps: int) -> Tables:
        # pgmpy numbers the states of a hidden variable.
        hidden = {name: len(self.states[name]) for name in data if (data[name] < 0).all()}
        states = self.states | {name: list(range(size)) for name, size in hidden.items()}
        rows = frame({name: data[name] for name in data if name not in hidden}, states)
        if rows.dropna().empty:
            raise Unsupported("DiscreteEM drops every incomplete row, and no row is complete.")
        model = graph(self.network)
        model.latents = set(hidden)
        start = {v.name: cpd(v.name, v.parents, v.table, states) for v in self.network}
        learn(model, rows, "DiscreteEM", states, latent_card=hidden, max_iter=steps, init_cpds=start)
        return [(name, self.states[name], parents, table) for name, _, parents, table in tables(model)]


class Scorer(Learner):
    def score(self, data: Columns, score: str, weight: float) -> Any:
        if score == "log-likelihood":
            raise Unsupported("pgmpy scores data only under tables that it fits to them.")
        classes = {"max-log-likelihood": "LogLikelihood", "bic": "BIC", "k2": "K2", "bdeu": "BDeu"}
        settings = {"equivalent_sample_size": weight} if score == "bdeu" else {}
        scorer = getattr(structure_score, classes[score])
        rows = frame(data, self.states)
        return scorer(rows, state_names=self.state_names, **settings).score(graph(self.network))


class Updater(Learner):
    def bayes(self, data: Columns, prior: str, weight: float) -> Tables:
        if prior != "tables":
            raise Unsupported("fit_update takes its prior counts from the model's own tables.")
        model = build(self.network)
        model.fit_update(frame(data, model.states), n_prev_samples=weight)
        return tables(model)


class Search:
    def __init__(self, network: Variables, algorithm: str) -> None:
        self.states = {v.name: list(v.states) for v in network}
        self.algorithm = algorithm

    def structure(self, data: Columns) -> list[tuple[str, str]]:
        rows = frame(data, self.states)
        if self.algorithm == "chow-liu":
            return list(TreeSearch(rows, n_jobs=1).estimate("chow-liu").edges)
        serial = {"n_jobs": 1} if self.algorithm == "PC" else {}
        search = getattr(causal_discovery, self.algorithm)(return_type="dag", **serial)
        return list(search.fit(rows).causal_graph_.edges)


class Reader:
    def __init__(self, network: Variables) -> None:
        pass

    def read(self, content: bytes, format: str) -> Tables | RenamedTables:
        if format not in FORMATS:
            raise Unsupported(f"pgmpy reads no {format.upper()} files.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model.{format}")
            path.write_bytes(content)
            found = tables(DiscreteBayesianNetwork.load(str(path), format))
        if format != "uai":
            return found
        # pgmpy calls variable 0 "var_0".
        ids = {name: name.removeprefix("var_") for name, *_ in found}
        renamed: RenamedTables = [
            (ids[name], states, [ids[parent] for parent in parents], table, name)
            for name, states, parents, table in found
        ]
        return renamed
