"""Compares bench's times with those of a plain script that calls each library directly.

    python benchmarks/plain_script.py [MODEL] [--rounds N]

The plain side is this file run as a child, which imports nothing of bncheck and follows each library's
tutorial. Both sides get the same questions and thread settings, and take turns, so that a busy moment
hits both. Each figure is the median warm call of that side's best round, since other work only adds time.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Ask = Callable[[list[str], dict[str, str]], object]
Variables = list[dict[str, Any]]
WORKLOADS = ("one-target", "all-marginals")
BUDGET = 600
"""Seconds enough for bench to ask every question, as the plain script does."""


def with_pgmpy(variables: Variables) -> Ask:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    states = {v["name"]: v["states"] for v in variables}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    model.add_edges_from((parent, v["name"]) for v in variables for parent in v["parents"])
    for v in variables:
        table = np.array(v["table"])
        names = {name: states[name] for name in (v["name"], *v["parents"])}
        *sizes, size = table.shape
        model.add_cpds(TabularCPD(v["name"], size, table.reshape(-1, size).T, v["parents"], sizes, names))
    engine = VariableElimination(model)
    return lambda targets, given: [engine.query([t], given, show_progress=False).values for t in targets]


def with_pomegranate(variables: Variables) -> Ask:
    import torch
    from pomegranate.bayesian_network import BayesianNetwork
    from pomegranate.distributions import Categorical, ConditionalCategorical

    nodes = {
        v["name"]: (ConditionalCategorical if v["parents"] else Categorical)([v["table"]]) for v in variables
    }
    edges = [(nodes[parent], nodes[v["name"]]) for v in variables for parent in v["parents"]]
    model = BayesianNetwork(list(nodes.values()), edges)
    column = {name: i for i, name in enumerate(nodes)}

    def ask(targets: list[str], given: dict[str, str]) -> object:
        codes = [v["states"].index(given[v["name"]]) if v["name"] in given else -1 for v in variables]
        row = torch.tensor([codes])
        found = model.predict_proba(torch.masked.MaskedTensor(row, mask=row >= 0))
        return [found[column[target]].numpy() for target in targets]

    return ask


def with_pyagrum(variables: Variables) -> Ask:
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    model = gum.BayesNet()
    for v in variables:
        model.add(gum.LabelizedVariable(v["name"], "", v["states"]))
    for v in variables:
        for parent in reversed(v["parents"]):
            model.addArc(parent, v["name"])
        model.cpt(v["name"]).fillWith(np.ravel(v["table"]).tolist())
    engine = gum.LazyPropagation(model)

    def ask(targets: list[str], given: dict[str, str]) -> object:
        engine.setEvidence(given)
        if len(targets) == 1:
            engine.setTargets(set(targets))
        engine.makeInference()
        return [engine.posterior(target).toarray() for target in targets]

    return ask


PLAIN = {"pgmpy": with_pgmpy, "pomegranate": with_pomegranate, "pyagrum": with_pyagrum}


def plain(library: str) -> None:
    """Read a network and questions, and print each workload's median warm call."""
    job = json.load(sys.stdin)
    medians = {}
    for workload, questions in job["questions"].items():
        ask = PLAIN[library](job["variables"])
        seconds = []
        for targets, given in questions:
            start = time.perf_counter()
            ask(targets, given)
            seconds.append(time.perf_counter() - start)
        medians[workload] = statistics.median(seconds[1:])
    print(json.dumps(medians))


def whole_call(result: Any) -> float:
    """The plain script's clock runs through its conversions too."""
    return float((result.seconds or math.nan) + (result.conversion_seconds or 0))


def compare(model: str, libraries: list[str], rounds: int) -> None:
    import bncheck
    from bncheck.backends.limits import WORKER_ENVIRONMENT, Limits
    from bncheck.bench import machine, suites
    from bncheck.results.units import seconds_text

    network = bncheck.load(model)
    cases = suites.schedule([network], {"workloads": list(WORKLOADS)}, Limits.memory).cases.values()
    variables = [
        {"name": v.name, "states": v.states, "parents": v.parents, "table": v.table.tolist()} for v in network
    ]
    questions = {
        case.kind: [(t.question.targets, t.question.given) for t in case.trials(seed=0)] for case in cases
    }
    job = json.dumps({"variables": variables, "questions": questions})
    print(f"{network.name}, {rounds} rounds, on {machine.description()}\n")
    print("| Library | Workload | Plain script | bench | Difference |\n|---|---|--:|--:|--:|")
    for library in libraries:
        theirs, ours = [], []
        command = [sys.executable, "-Wignore", __file__, "--plain", library]
        environment = os.environ | WORKER_ENVIRONMENT
        for _ in range(rounds):
            with machine.exclusive():  # Linux shares the processor by session, and a worker has its own.
                printed = subprocess.check_output(
                    command, input=job, env=environment, text=True, start_new_session=True
                )
            theirs.append(json.loads(printed))
            report = bncheck.benchmark(network, backends=library, workloads=WORKLOADS, budget=BUDGET)
            ours.append({r.kind: whole_call(r) for r in report.results if r.backend == library})
        for workload in WORKLOADS:
            direct = min(each[workload] for each in theirs)
            timed = min(each[workload] for each in ours)
            times = f"{seconds_text(direct)} | {seconds_text(timed)} | {timed / direct - 1:+.1%}"
            print(f"| {library} | {workload} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare bench's times with a plain script's.")
    parser.add_argument("model", nargs="?", default="alarm")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--library", action="append", choices=list(PLAIN))
    parser.add_argument("--plain", choices=list(PLAIN), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plain:
        plain(arguments.plain)
    else:
        compare(arguments.model, arguments.library or list(PLAIN), arguments.rounds)


if __name__ == "__main__":
    main()
