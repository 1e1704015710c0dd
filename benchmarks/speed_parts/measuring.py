"""What a part takes and gives, and the clocks that all parts use."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bncheck
from bncheck import Network
from bncheck.model import catalogue

BNLEARN = ["asia", *(entry.name for entry in catalogue.entries() if entry.source == "bnlearn")]
MOST_ROUNDS = 25
"""Enough for a steady median, so a quick race does not use up its budget."""
Work = Callable[[Network, pd.DataFrame], Any]
_copies = itertools.count()


class Settings(NamedTuple):
    seed: int
    observed: float
    """The chance that a case observes a variable."""
    networks: Sequence[str]
    compiled_knowledge: str | None
    """A Python that has that library."""


class Line(NamedTuple):
    work: str
    ours: float
    theirs: float
    """The seconds of bncheck and of the other side."""
    target: float
    """The least that the ratio may be."""
    network: str = ""
    """Its row in the table of networks, if it has one."""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def missed(self) -> bool:
        return self.ratio < self.target


def seconds(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """The processor's time."""
    start = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - start


def elapsed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """The clock's time, for work that another process does."""
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def medians(rounds: Iterable[Sequence[float]]) -> list[float]:
    """Each side's median, from rounds that have a time for each side."""
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def race(
    name: str, rows: int, *works: Work, seed: int, observed: float = 1, budget: float = 2
) -> list[float]:
    """The median seconds of each work, taking turns on fresh rows until the budget is used."""
    loaded = bncheck.load(name)
    rng = np.random.default_rng(seed)
    deadline = time.monotonic() + budget
    rounds: list[list[float]] = []
    while not rounds or (len(rounds) < MOST_ROUNDS and time.monotonic() < deadline):
        network = _with_new_names(loaded)
        frame = bncheck.sample(network, rows, seed=int(rng.integers(2**31)))
        if observed < 1:
            frame = with_gaps(frame, observed, rng)
        rounds.append([seconds(work, Network(network), frame) for work in works])
    return medians(rounds)


def _with_new_names(network: Network) -> Network:
    """So that nothing which either side kept from an earlier round applies."""
    copy = next(_copies)
    return network.renamed({name: f"{name}_{copy}" for name in network.names}, lambda v: v.states)


def with_gaps(rows: pd.DataFrame, observed: float, rng: np.random.Generator) -> pd.DataFrame:
    """Each cell is kept with the chance `observed`."""
    return rows.where(rng.random(rows.shape) < observed)


def evidence(cases: pd.DataFrame) -> list[dict[str, str]]:
    names = list(cases.columns)
    rows = cases.astype(object).to_numpy().tolist()
    return [{name: s for name, s in zip(names, row, strict=True) if isinstance(s, str)} for row in rows]
