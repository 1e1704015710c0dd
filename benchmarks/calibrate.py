"""Measures the statistical tests: false alarms on correct samplers, and power against faulty ones.

python benchmarks/calibrate.py [RUNS]
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from bncheck import load, reference
from bncheck.backends import driver
from bncheck.backends.manifest import Engine, read_manifest
from bncheck.contract import Columns
from bncheck.harness.judging import judge
from bncheck.harness.trials import AnyTrial, draw, sized, solve
from bncheck.model.network import Network
from bncheck.tasks import TASKS
from bncheck.tasks.common import rules
from bncheck.tasks.common.questions import SampleQuestion
from bncheck.tasks.common.samples import LEAST_ROWS

MANIFEST = read_manifest(Path(__file__).with_name("samplers.py"))
SAMPLERS = driver.load_adapter(str(MANIFEST.path))
NETWORKS = ("sprinkler", "asia", "child", "alarm", "hepar2", "hailfinder", "andes")
LEVELS = (0.1, 0.01, rules.ALPHA)
"""A few thousand runs can test a bound only at looser levels than the one in use."""
POWER_ROWS = (1_621, 20_270, 100_000)
"""The first two are the default sizes on alarm: pomegranate's, and that of pgmpy and pyAgrum."""
SHIFT = 0.05
COMMON = 0.05
"""A table's row is common if its parents' states have at least this probability."""
Sampler = Callable[[AnyTrial], Any]


class Alarms(NamedTuple):
    """The levels at which a run fails."""

    first: list[float]
    confirmed: list[float]
    """Those at which a second seed fails too."""


def rejected(trial: AnyTrial, engine: Engine, sampler: Sampler) -> list[float]:
    """The levels at which the sampler's answer fails."""
    outcome = driver.Outcome("ok", sampler(trial))

    def fails(level: float) -> bool:
        with mock.patch.object(rules, "ALPHA", level):
            return judge(trial, engine, outcome).verdict == "wrong"

    return list(itertools.takewhile(fails, LEVELS))


def alarms(trial: AnyTrial, engine: Engine, sampler: Sampler, rng: np.random.Generator) -> Alarms:
    first, second = (
        replace(trial, question=replace(trial.question, seed=int(seed)))
        for seed in rng.integers(2**31, size=2)
    )
    found = rejected(first, engine, sampler)
    again = rejected(second, engine, sampler) if found else []
    return Alarms(first=found, confirmed=[level for level in found if level in again])


def correct(engine: Engine, trial: AnyTrial) -> Any:
    call = TASKS[trial.question.task].call(trial.network, trial.question)
    sampler = getattr(SAMPLERS, engine.class_name)(trial.network)
    return getattr(sampler, call.method)(**call.arguments)


@cache
def drawn(name: str, task: str) -> list[AnyTrial]:
    return [trial for seed in range(2) for trial in draw(load(name), task, seed)]


def trials(name: str, task: str, engine: Engine) -> Iterator[AnyTrial]:
    """The questions that `check` asks, in turn at the engine's own size and at the smallest default."""
    asked = TASKS[task].suited(drawn(name, task), engine)
    both = sized(asked, engine) + sized(asked, engine, LEAST_ROWS)
    return itertools.cycle(trial for trial in both if not engine.is_markov_chain or trial.question.sweep)


def false_alarms(runs: int, rng: np.random.Generator) -> None:
    print("| Sampler | Task | Runs |", *(f"Alarms at {level:g} (confirmed) |" for level in LEVELS))
    for engine in MANIFEST.engines.values():
        for task in engine.tasks:
            first, confirmed = Counter[float](), Counter[float]()
            for name in NETWORKS:
                for trial in itertools.islice(trials(name, task, engine), runs):
                    raised = alarms(trial, engine, partial(correct, engine), rng)
                    first.update(raised.first)
                    confirmed.update(raised.confirmed)
            counts = (f"{first[level]} ({confirmed[level]}) |" for level in LEVELS)
            print(f"| {engine.name} | {task} | {runs * len(NETWORKS):,} |", *counts, flush=True)


def shifted(network: Network, rng: np.random.Generator) -> tuple[str, Any]:
    """A sampler that moves probability from the largest entry of one table row to another entry."""
    rows = [(v, row) for v in network for row in np.ndindex(v.table.shape[:-1])]
    v, row = rows[rng.integers(len(rows))]
    largest = v.table[row].argmax()
    another = (largest + rng.integers(1, len(v.states))) % len(v.states)
    table = v.table.copy()
    table[row][largest] -= SHIFT
    table[row][another] += SHIFT
    faulty = SAMPLERS.Forward(v.with_table(table) if other is v else other for other in network)
    sign = ">=" if reference.joint(network, v.parents, {}).table[row] >= COMMON else "<"
    return f"An entry off by {SHIFT}; its parents' states have probability {sign} {COMMON}", faulty


def shared(network: Network, rng: np.random.Generator) -> tuple[str, Any]:
    """A sampler that uses one random number for two variables."""
    first, second = rng.choice(network.names, 2, replace=False)
    faulty = SAMPLERS.Forward(network)
    independent = faulty.uniforms

    def uniforms(rows: int, stream: np.random.Generator) -> Columns:
        numbers: Columns = independent(rows, stream)
        return numbers | {first: numbers[second]}

    faulty.uniforms = uniforms
    return "Two variables share a random number", faulty


def sample_of(faulty: Any, trial: AnyTrial) -> Any:
    return faulty.sample(trial.question.rows, trial.question.seed)


def power(runs: int, rng: np.random.Generator) -> None:
    network, engine = load("alarm"), MANIFEST.engines["forward"]
    print("\n| Fault in alarm | Rows | Called wrong |")
    for fault, rows in itertools.product((shifted, shared), POWER_ROWS):
        trial = solve(network, [SampleQuestion("sample", rows=rows)])[0]
        caught, tried = Counter[str](), Counter[str]()
        for _ in range(runs):
            kind, faulty = fault(network, rng)
            tried[kind] += 1
            caught[kind] += rules.ALPHA in alarms(trial, engine, partial(sample_of, faulty), rng).confirmed
        for kind in sorted(tried):
            print(f"| {kind} | {rows:,} | {caught[kind]} of {tried[kind]} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    about = "for each sampler and network (default: %(default)s)"
    parser.add_argument("runs", nargs="?", type=int, default=150, metavar="RUNS", help=about)
    runs = parser.parse_args().runs
    false_alarms(runs, np.random.default_rng(0))
    power(max(1, runs // 2), np.random.default_rng(1))


if __name__ == "__main__":
    main()
