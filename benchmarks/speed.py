"""Times bncheck beside the libraries: one run, one thread, the public API, set-up included.

    python benchmarks/speed.py [--seed N] [--observed P] [--network NAME ...] [--compiled-knowledge PYTHON]
                               [PART ...]

Each line gives both times, their ratio and its target. Times are the processor's, or the clock's where
another process does the work. `each_case` and `one_target` put fresh cases to a network and an engine that
are both warm. Elsewhere, every timed call gets a network that no earlier call has seen. The parts that go
network by network end in Markdown tables. The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bncheck.backends.limits import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)  # BLAS and torch count their threads when they are imported.

import numpy as np
import pandas as pd

import bncheck
from bncheck import Network, Variable, formats
from bncheck.model import catalogue

BNLEARN = ["asia", *(entry.name for entry in catalogue.entries() if entry.source == "bnlearn")]
CASES = dict.fromkeys(
    ["barley", "diabetes", "link", "mildew", "munin", "munin1", "munin2", "munin3", "munin4"], 10
)
CASES |= dict.fromkeys(["andes", "pathfinder", "pigs", "water"], 100)
WARM_UP = 8
"""Cases that each side answers before the clock starts, so that it has done its planning."""
TURNS = 10
COMPILED_CASES = 1000
COMPILING_SECONDS = 60
Work = Callable[[Network, pd.DataFrame], Any]
Ask = Callable[[str, dict[str, str]], Any]
"""Answers one case, from an unobserved target and the evidence."""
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


def seconds(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - start


def elapsed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def race(name: str, rows: int, seen: float, seed: int, *works: Work, budget: float = 2) -> list[float]:
    """The median seconds of each work, taking turns on fresh rows until the budget is used."""
    loaded, rng, deadline = bncheck.load(name), np.random.default_rng(seed), time.monotonic() + budget
    rounds: list[list[float]] = []
    while not rounds or (len(rounds) < 25 and time.monotonic() < deadline):
        copy = next(_copies)
        network = loaded.renamed({name: f"{name}_{copy}" for name in loaded.names}, lambda v: v.states)
        frame = bncheck.sample(network, rows, seed=int(rng.integers(2**31)))
        frame = frame.where(rng.random(frame.shape) < seen) if seen < 1 else frame
        rounds.append([seconds(work, Network(network), frame) for work in works])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def evidence(cases: pd.DataFrame) -> list[dict[str, str]]:
    names = list(cases.columns)
    rows = cases.astype(object).to_numpy().tolist()
    return [{name: s for name, s in zip(names, row, strict=True) if isinstance(s, str)} for row in rows]


def pyagrum_marginals(network: Network, cases: pd.DataFrame) -> Any:
    import pyagrum as gum

    model = bncheck.to_native(network, "pyagrum")
    engine, found = gum.LazyPropagation(model), []
    for given in evidence(cases):
        engine.setEvidence(given)
        engine.makeInference()
        found.append([engine.posterior(name).toarray() for name in network.names if name not in given])
    return found


def pgmpy_marginals(network: Network, cases: pd.DataFrame) -> Any:
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(bncheck.to_native(network, "pgmpy"))
    return [
        [engine.query([n], given).values for n in network.names if n not in given]
        for given in evidence(cases)
    ]


def pomegranate_marginals(network: Network, cases: pd.DataFrame) -> Any:
    import torch

    codes = torch.tensor(np.column_stack([cases[name].cat.codes for name in cases]).astype(int))
    return bncheck.to_native(network, "pomegranate").predict_proba(
        torch.masked.MaskedTensor(codes, codes >= 0)
    )


def by_network(
    work: str, names: Sequence[str], times_of: Callable[[str], list[float]], each: float, mean: float
) -> Iterator[Line]:
    """A line for each network, and one for their geometric mean."""
    times = []
    for name in names:
        ours, theirs = times_of(name)
        times.append((ours, theirs))
        yield Line(work, ours, theirs, each, name)
    ours, theirs = map(statistics.geometric_mean, zip(*times, strict=True))
    yield Line(f"{work}, geometric mean", ours, theirs, mean)


def batches(settings: Settings) -> Iterator[Line]:
    def times_of(name: str) -> list[float]:
        rows = CASES.get(name, 500)
        return race(name, rows, settings.observed, settings.seed, bncheck.posteriors, pyagrum_marginals)

    return by_network("a batch, against pyAgrum", settings.networks, times_of, each=3, mean=30)


def random_questions(network: Network, count: int, settings: Settings) -> list[tuple[str, dict[str, str]]]:
    """Up to so many cases, each with an unobserved target. One that observes everything is left out."""
    rng = np.random.default_rng(settings.seed)
    frame = bncheck.sample(network, count, seed=settings.seed)
    questions = []
    for given in evidence(frame.where(rng.random(frame.shape) < settings.observed)):
        unobserved = [name for name in network.names if name not in given]
        if unobserved:
            questions.append((str(rng.choice(unobserved)), given))
    return questions


def one_at_a_time(network: Network, cases: int, settings: Settings, *askers: Ask) -> list[float]:
    """The mean seconds of a case for each asker. They warm up on other cases, and then take turns."""
    questions = random_questions(network, WARM_UP + cases, settings)

    def answer(ask: Ask, some: list[tuple[str, dict[str, str]]]) -> None:
        for target, given in some:
            ask(target, given)

    for ask in askers:
        answer(ask, questions[:WARM_UP])
    timed = questions[WARM_UP:]
    turns = [[seconds(answer, ask, timed[turn::TURNS]) for ask in askers] for turn in range(TURNS)]
    return [sum(times) / len(timed) for times in zip(*turns, strict=True)]


def each_case(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    def times_of(name: str) -> list[float]:
        network = bncheck.load(name)
        model = bncheck.to_native(network, "pyagrum")
        engine = gum.LazyPropagation(model)

        def ours(_: str, given: dict[str, str]) -> Any:
            return bncheck.query(network, given=given)

        def theirs(_: str, given: dict[str, str]) -> Any:
            engine.setEvidence(given)
            engine.makeInference()
            return [engine.posterior(other).toarray() for other in network.names if other not in given]

        return one_at_a_time(network, 10 if name in CASES else 100, settings, ours, theirs)

    return by_network("every marginal, against pyAgrum", settings.networks, times_of, each=2, mean=8)


def one_target(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    def times_of(name: str) -> list[float]:
        network = bncheck.load(name)
        model = bncheck.to_native(network, "pyagrum")
        engine = gum.LazyPropagation(model)

        def ours(target: str, given: dict[str, str]) -> Any:
            return bncheck.query(network, target, given)

        def theirs(target: str, given: dict[str, str]) -> Any:
            engine.setTargets({target})
            engine.setEvidence(given)
            engine.makeInference()
            return engine.posterior(target).toarray()

        # The time varies widely with the target, so even the largest networks get 40 cases.
        return one_at_a_time(network, 40 if name in CASES else 200, settings, ours, theirs)

    return by_network("one target, against pyAgrum", settings.networks, times_of, each=0, mean=2)


def first_query(settings: Settings) -> Iterator[Line]:
    """Ten questions, with 0 to 9 variables observed. pgmpy's model is built before the clock starts."""
    from pgmpy.inference import VariableElimination

    rng = np.random.default_rng(settings.seed)
    for name in settings.networks:
        network, ours, theirs = bncheck.load(name), [], []
        model = bncheck.to_native(network, "pgmpy")
        for count, world in enumerate(evidence(bncheck.sample(network, 10, seed=settings.seed))):
            target, *observed = rng.permutation(network.names)[: count + 1].tolist()
            given = {variable: world[variable] for variable in observed}
            ours.append(seconds(bncheck.query, Network(network), target, given))
            theirs.append(
                seconds(
                    lambda *asked: VariableElimination(asked[0]).query(*asked[1:]), model, [target], given
                )
            )
        yield Line("first query, against pgmpy", statistics.mean(ours), statistics.mean(theirs), 1, name)


def compiled_knowledge_seconds(python: str, network: Network, cases: list[dict[str, str]]) -> float | None:
    """Its time to compile the network and answer the cases, or None if it does not compile in time."""
    variables = [
        {"name": v.name, "states": v.states, "parents": v.parents, "table": v.table.tolist()} for v in network
    ]
    job = json.dumps({"variables": variables, "cases": cases, "limit": COMPILING_SECONDS})
    script = Path(__file__).with_name("compiled_knowledge_cases.py")
    run = subprocess.run([python, script], input=job, capture_output=True, text=True)
    if run.returncode == 0:
        return float(run.stdout)
    if "Timeout (" not in run.stderr:
        sys.exit(f"compiled-knowledge failed on {network.name}, with status {run.returncode}.\n{run.stderr}")
    return None


def compiling(settings: Settings) -> Iterator[Line]:
    """Every marginal of many cases, one at a time, with our planning and with compiled-knowledge's compiling."""
    if settings.compiled_knowledge is None:
        print("compiling: skipped, since no --compiled-knowledge is given")
        return

    def ours(network: Network, cases: list[dict[str, str]]) -> None:
        for given in cases:
            bncheck.query(network, given=given)

    for name in settings.networks:
        network = bncheck.load(name)
        cases = [given for _, given in random_questions(network, COMPILED_CASES, settings)]
        theirs = compiled_knowledge_seconds(settings.compiled_knowledge, network, cases)
        if theirs is None:
            print(f"compiling: {name} was not compiled in {COMPILING_SECONDS} s", flush=True)
            continue
        work = f"{COMPILED_CASES:,} cases, against compiled-knowledge"
        yield Line(work, seconds(ours, network, cases), theirs, 1, name)


def sampling(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    def ours(network: Network, like: pd.DataFrame) -> None:
        bncheck.sample(network, len(like))

    def theirs(network: Network, like: pd.DataFrame) -> None:
        model = bncheck.to_native(network, "pyagrum")
        gum.BNDatabaseGenerator(model).drawSamples(len(like))

    for name, rows in (("asia", 200_000), ("alarm", 100_000), ("hepar2", 50_000), ("pigs", 20_000)):
        mine, other = race(name, rows, 1, settings.seed, ours, theirs)
        yield Line(f"sampling {rows:,} rows, {name}, against pyAgrum", mine, other, 20)


def fitting(settings: Settings) -> Iterator[Line]:
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteMLE

    def theirs(network: Network, rows: pd.DataFrame) -> None:
        model = DiscreteBayesianNetwork(network.arcs)
        model.add_nodes_from(network.names)
        model.fit(rows, DiscreteMLE({v.name: list(v.states) for v in network}))

    for name in ("asia", "alarm", "hepar2", "pigs"):
        ours, other = race(name, 100_000, 1, settings.seed, bncheck.fit, theirs)
        yield Line(f"fitting 100,000 rows, {name}, against pgmpy", ours, other, 20)


def em(settings: Settings) -> Iterator[Line]:
    def ours(network: Network, rows: pd.DataFrame) -> None:
        bncheck.fit(network, rows, steps=1)

    def theirs(network: Network, rows: pd.DataFrame) -> None:
        import pyagrum as gum

        smooth = network.with_tables(0.9 * v.table + 0.1 / len(v.states) for v in network)
        model = bncheck.to_native(smooth, "pyagrum")
        learner = gum.BNLearner(rows[:1000], model).useSmoothingPrior(1e-6).useEM(1e-10, 0.0)
        learner.EMsetMaxIter(1)
        learner.learnParameters(model)

    mine, other = race("alarm", 50_000, 0.9, settings.seed, ours, theirs)
    yield Line("one EM step, alarm, against pyAgrum (1,000 rows x 50)", mine, other * 50, 100)


def loading(settings: Settings) -> Iterator[Line]:
    import pyagrum as gum

    with tempfile.TemporaryDirectory() as folder:
        for name in BNLEARN[1:]:
            path = Path(folder, f"{name}.bif")
            if path.write_bytes(formats.read_bytes(formats.locate(name))) > 100_000:
                pairs = [(seconds(bncheck.load, path), seconds(gum.loadBN, str(path))) for _ in range(3)]
                ours, theirs = map(statistics.median, zip(*pairs, strict=True))
                yield Line(f"loading {name}.bif, against pyAgrum", ours, theirs, 1)


def overhead(settings: Settings) -> Iterator[Line]:
    plain = {"pgmpy": pgmpy_marginals, "pomegranate": pomegranate_marginals, "pyagrum": pyagrum_marginals}
    for (library, direct), name in itertools.product(plain.items(), ("child", "alarm")):

        def ours(network: Network, cases: pd.DataFrame, library: str = library) -> None:
            bncheck.posteriors(network, cases, backend=library)

        rows = 15 if library == "pgmpy" else 500
        mine, other = race(name, rows, settings.observed, settings.seed, ours, direct, budget=15)
        yield Line(f"backend={library!r}, {name}, against calling it", mine, other, 1 / 1.05)


def starting(settings: Settings) -> Iterator[Line]:
    def command(*words: str) -> float:
        return elapsed(subprocess.run, words, check=True, capture_output=True)

    program = str(Path(sys.executable).with_name("bncheck"))
    asked = ["query", "fire-alarm", "Fire", "--given", "Report=true", "--backend", "reference"]
    for words, most in ((["--help"], 2), (asked, 8)):
        pairs = [(command(program, *words), command(sys.executable, "-c", "import numpy")) for _ in range(9)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        yield Line(f"bncheck {words[0]}, against importing NumPy", ours, theirs, 1 / most)


def scaling(settings: Settings) -> Iterator[Line]:
    works: dict[str, tuple[float, Work]] = {
        "posteriors": (settings.observed, bncheck.posteriors),
        "sample": (1, lambda network, rows: bncheck.sample(network, len(rows))),
        "fit": (1, bncheck.fit),
    }
    for name, (seen, work) in works.items():
        large, small = (
            race("alarm", rows, seen, settings.seed, work, budget=4)[0] for rows in (1_000_000, 100_000)
        )
        yield Line(f"{name}, alarm, 1,000,000 rows against 100,000", large, small, 1 / 11)


def chain(length: int) -> Network:
    step = [[0.9, 0.1], [0.2, 0.8]]
    links = (Variable(f"X{i}", "ab", [f"X{i - 1}"], step) for i in range(1, length))
    return Network([Variable("X0", "ab", table=[0.5, 0.5]), *links], "chain")


def chains(settings: Settings) -> Iterator[Line]:
    """Every tenth variable is observed, so on the long chain the evidence is too rare for rejection."""

    def times(length: int) -> dict[str, float]:
        network = chain(length)
        rows = bncheck.sample(network, 100, seed=settings.seed)
        gaps = rows.where(np.random.default_rng(settings.seed).random(rows.shape) < 0.8)
        given = evidence(rows[list(network.names[5::10])])[0]
        last = network.names[-1]
        works: dict[str, Callable[[Network], Any]] = {
            "em": lambda fresh: bncheck.fit(fresh, gaps, steps=1),
            "mpe": lambda fresh: bncheck.most_probable(fresh, given=given),
            "likelihood": lambda fresh: bncheck.query(fresh, given=given, likelihood={last: [3, 1]}),
            "intervention": lambda fresh: bncheck.query(fresh, given=given, do={"X1": "a"}),
            "conditional-sample": lambda fresh: bncheck.sample(fresh, 100, given=given, seed=settings.seed),
            "reorder": lambda fresh: bncheck.reorder(fresh, fresh.names[::-1]),
        }
        return {name: seconds(work, Network(network)) for name, work in works.items()}

    short, long = times(500), times(5000)
    for name in short:
        yield Line(f"{name}, a chain of 5,000 against 500", long[name], short[name], 1 / 15)


def second_check(settings: Settings) -> Iterator[Line]:
    first, second = (elapsed(bncheck.check, "asia", backends=["pgmpy"], tasks=["marginal"]) for _ in range(2))
    yield Line("a second check with pgmpy, against the first", second, first, 4)


def spreadsheet(settings: Settings) -> Iterator[Line]:
    network = bncheck.load("alarm")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.xlsx")
        bncheck.sample(network, 20_000, seed=settings.seed).to_excel(path, index=False)
        ours = seconds(bncheck.fit, network, path)
        theirs = seconds(pd.read_excel, path, engine="openpyxl")
    yield Line("fitting 20,000 rows of xlsx, against openpyxl's reading", ours, theirs, 5)


INFERENCE = (each_case, one_target, first_query, batches, compiling, chains)
OTHERS = (sampling, fitting, em, loading, spreadsheet, overhead, starting, second_check, scaling)
PARTS = {part.__name__: part for part in (*INFERENCE, *OTHERS)}


def figure(value: float) -> str:
    """Two significant digits, or a whole number if it has more."""
    return f"{value:,.0f}" if round(value, 1) >= 10 else f"{value:#.2g}"


def markdown(lines: Sequence[Line]) -> str:
    """The lines that go network by network as two tables: a summary, and each ratio with bncheck's time."""
    by_work: dict[str, dict[str, Line]] = {}
    for line in lines:
        by_work.setdefault(line.work, {})[line.network] = line
    rows = ["| Work | Networks | Times as fast | Geometric mean |", "|---|--:|--:|--:|"]
    for work, found in by_work.items():
        ratios = [line.ratio for line in found.values()]
        extremes = f"{figure(min(ratios))} to {figure(max(ratios))}"
        rows.append(f"| {work} | {len(ratios)} | {extremes} | {figure(statistics.geometric_mean(ratios))} |")

    def cell(line: Line | None) -> str:
        return "" if line is None else f"{figure(line.ratio)} ({figure(line.ours * 1000)} ms)"

    rows += ["", f"| Network | {' | '.join(by_work)} |", "|---|" + "--:|" * len(by_work)]
    for name in dict.fromkeys(line.network for line in lines):
        rows.append(f"| {name} | {' | '.join(cell(found.get(name)) for found in by_work.values())} |")
    return "\n".join(rows)


def parse_arguments() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--observed", type=float, default=0.2, metavar="P", help="the share of the variables")
    parser.add_argument(
        "--network",
        action="append",
        choices=BNLEARN,
        metavar="NAME",
        help="in place of all 24; may be repeated",
    )
    parser.add_argument("--compiled-knowledge", metavar="PYTHON", help="a Python that has that library")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    if not 0 <= arguments.observed <= 0.9:
        parser.error("--observed is from 0 to 0.9")
    python = arguments.compiled_knowledge
    if python is not None and not shutil.which(python):
        parser.error(f"there is no program {python}")
    settings = Settings(
        seed=arguments.seed,
        observed=arguments.observed,
        networks=arguments.network or BNLEARN,
        compiled_knowledge=python,
    )
    return arguments.parts or list(PARTS), settings


def main() -> int:
    parts, settings = parse_arguments()
    warnings.simplefilter("ignore")
    for library in ("pgmpy", "pomegranate", "pyagrum"):  # Imports are not timed.
        bncheck.posteriors("asia", bncheck.sample("asia", 2)[["smoke"]], backend=library)
    bncheck.fit("asia", bncheck.sample("asia", 2))
    bncheck.query("asia", "smoke")
    sys.modules["pyagrum"].setNumberOfThreads(1)
    print(f"{'':56}{'bncheck':>11}{'other':>11}{'ratio':>9}{'target':>8}")
    lines = []
    for part in parts:
        for line in PARTS[part](settings):
            lines.append(line)
            label = f"{line.work}, {line.network}" if line.network else line.work
            times = f"{line.ours * 1000:9.2f}ms{line.theirs * 1000:9.2f}ms"
            note = "  MISSED" if line.ratio < line.target else ""
            print(f"{label:56}{times}{line.ratio:9.3g}{line.target:8.3g}{note}", flush=True)
    by_name = [line for line in lines if line.network]
    if by_name:
        print(f"\n{markdown(by_name)}")
    return 1 if any(line.ratio < line.target for line in lines) else 0


if __name__ == "__main__":
    sys.exit(main())
