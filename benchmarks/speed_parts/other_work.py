"""The parts that time sampling, fitting, reading and starting, and what bncheck adds to a library's time."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import bncheck
from bncheck import Network, formats
from speed_parts.libraries import pgmpy_marginals, pomegranate_marginals, pyagrum_marginals
from speed_parts.measuring import BNLEARN, Line, Settings, Work, elapsed, medians, race, seconds

EM_ROWS, PYAGRUM_EM_ROWS = 50_000, 1000
"""pyAgrum's step is too slow for all the rows, so its time for the first few is scaled up."""
LARGE_FILE_BYTES = 100_000
LOADING_ROUNDS, STARTING_ROUNDS = 3, 9


def sampling(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    def ours(network: Network, like: pd.DataFrame) -> None:
        bncheck.sample(network, len(like))

    def theirs(network: Network, like: pd.DataFrame) -> None:
        model = bncheck.to_native(network, "pyagrum")
        gum.BNDatabaseGenerator(model).drawSamples(len(like))

    for name, rows in (("asia", 200_000), ("alarm", 100_000), ("hepar2", 50_000), ("pigs", 20_000)):
        mine, other = race(name, rows, ours, theirs, seed=settings.seed)
        yield Line(f"sampling {rows:,} rows, {name}, against pyAgrum", mine, other, target=20)


def fitting(settings: Settings) -> Iterator[Line]:
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteMLE

    def theirs(network: Network, rows: pd.DataFrame) -> None:
        model = DiscreteBayesianNetwork(network.arcs)
        model.add_nodes_from(network.names)
        model.fit(rows, DiscreteMLE({v.name: list(v.states) for v in network}))

    for name in ("asia", "alarm", "hepar2", "pigs"):
        mine, other = race(name, 100_000, bncheck.fit, theirs, seed=settings.seed)
        yield Line(f"fitting 100,000 rows, {name}, against pgmpy", mine, other, target=20)


def em(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    def ours(network: Network, rows: pd.DataFrame) -> None:
        bncheck.fit(network, rows, steps=1)

    def theirs(network: Network, rows: pd.DataFrame) -> None:
        smooth = network.with_tables(0.9 * v.table + 0.1 / len(v.states) for v in network)
        model = bncheck.to_native(smooth, "pyagrum")
        learner = gum.BNLearner(rows[:PYAGRUM_EM_ROWS], model).useSmoothingPrior(1e-6).useEM(1e-10, 0.0)
        learner.EMsetMaxIter(1)
        learner.learnParameters(model)

    mine, other = race("alarm", EM_ROWS, ours, theirs, seed=settings.seed, observed=0.9)
    scale = EM_ROWS // PYAGRUM_EM_ROWS
    work = f"one EM step, alarm, against pyAgrum ({PYAGRUM_EM_ROWS:,} rows x {scale})"
    yield Line(work, mine, other * scale, target=100)


def loading(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    with tempfile.TemporaryDirectory() as folder:
        for name in BNLEARN:
            content = formats.read_bytes(formats.locate(name))
            if len(content) <= LARGE_FILE_BYTES:
                continue
            path = Path(folder, f"{name}.bif")
            path.write_bytes(content)
            ours, theirs = medians(
                (seconds(bncheck.load, path), seconds(gum.loadBN, str(path))) for _ in range(LOADING_ROUNDS)
            )
            yield Line(f"loading {name}.bif, against pyAgrum", ours, theirs, target=1)


def spreadsheet(settings: Settings) -> Iterator[Line]:
    network = bncheck.load("alarm")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.xlsx")
        bncheck.sample(network, 20_000, seed=settings.seed).to_excel(path, index=False)
        ours = seconds(bncheck.fit, network, path)
        theirs = seconds(pd.read_excel, path, engine="openpyxl")
    yield Line("fitting 20,000 rows of xlsx, against openpyxl's reading", ours, theirs, target=5)


def overhead(settings: Settings) -> Iterator[Line]:
    plain = {"pgmpy": pgmpy_marginals, "pomegranate": pomegranate_marginals, "pyagrum": pyagrum_marginals}
    for (library, direct), name in itertools.product(plain.items(), ("child", "alarm")):
        ours = partial(bncheck.posteriors, backend=library)
        rows = 15 if library == "pgmpy" else 500
        mine, other = race(
            name, rows, ours, direct, seed=settings.seed, observed=settings.observed, budget=15
        )
        yield Line(f"backend={library!r}, {name}, against calling it", mine, other, target=1 / 1.05)


def starting(settings: Settings) -> Iterator[Line]:
    def command(*words: str) -> float:
        return elapsed(subprocess.run, words, check=True, capture_output=True)

    program = str(Path(sys.executable).with_name("bncheck"))
    import_numpy = [sys.executable, "-c", "import numpy"]
    asked = ["query", "fire-alarm", "Fire", "--given", "Report=true", "--backend", "reference"]
    for words, target in ((["--help"], 1 / 2), (asked, 1 / 8)):
        ours, theirs = medians(
            (command(program, *words), command(*import_numpy)) for _ in range(STARTING_ROUNDS)
        )
        yield Line(f"bncheck {words[0]}, against importing NumPy", ours, theirs, target)


def second_check(settings: Settings) -> Iterator[Line]:
    check = partial(bncheck.check, "asia", backends=["pgmpy"], tasks=["marginal"])
    first = elapsed(check)
    second = elapsed(check)
    yield Line("a second check with pgmpy, against the first", second, first, target=4)


def scaling(settings: Settings) -> Iterator[Line]:
    works: dict[str, tuple[float, Work]] = {
        "posteriors": (settings.observed, bncheck.posteriors),
        "sample": (1, lambda network, rows: bncheck.sample(network, len(rows))),
        "fit": (1, bncheck.fit),
    }
    for name, (observed, work) in works.items():
        (large,) = race("alarm", 1_000_000, work, seed=settings.seed, observed=observed, budget=4)
        (small,) = race("alarm", 100_000, work, seed=settings.seed, observed=observed, budget=4)
        yield Line(f"{name}, alarm, 1,000,000 rows against 100,000", large, small, target=1 / 11)


PARTS = (sampling, fitting, em, loading, spreadsheet, overhead, starting, second_check, scaling)
