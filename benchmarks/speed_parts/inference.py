"""The parts that time inference."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import bncheck
from bncheck import Network, Variable
from speed_parts.libraries import (
    COMPILING_SECONDS,
    compiled_knowledge_seconds,
    pyagrum_case,
    pyagrum_engine,
    pyagrum_marginals,
)
from speed_parts.measuring import Line, Settings, evidence, race, seconds, with_gaps

SLOWEST = {"barley", "diabetes", "link", "mildew", "munin", "munin1", "munin2", "munin3", "munin4"}
SLOW = {"andes", "pathfinder", "pigs", "water", *SLOWEST}
"""These networks get fewer cases, since each case takes a library long."""
WARM_UP = 8
"""Cases that each side answers before the clock starts, so that it has done its planning."""
TURNS = 10
"""The sides alternate so often, so that a busy moment hits both."""
FIRST_QUERIES = 10
COMPILED_CASES = 1000
CHAIN_WORK = 25_000
"""Variables times rounds. With equal work, both chains pay their share of the rare full garbage collections."""
Ask = Callable[[str, dict[str, str]], Any]
"""Answers one case, from an unobserved target and the evidence."""


def by_network(
    work: str, names: Sequence[str], times_of: Callable[[str], list[float]], each: float, mean: float
) -> Iterator[Line]:
    """A line for each network, with the target `each`, and one for their geometric mean, with `mean`."""
    times = []
    for name in names:
        ours, theirs = times_of(name)
        times.append((ours, theirs))
        yield Line(work, ours, theirs, target=each, network=name)
    ours, theirs = map(statistics.geometric_mean, zip(*times, strict=True))
    yield Line(f"{work}, geometric mean", ours, theirs, target=mean)


def random_questions(network: Network, count: int, settings: Settings) -> list[tuple[str, dict[str, str]]]:
    """Up to so many cases, each with an unobserved target. One that observes everything is left out."""
    rng = np.random.default_rng(settings.seed)
    frame = bncheck.sample(network, count, seed=settings.seed)
    questions = []
    for given in evidence(with_gaps(frame, settings.observed, rng)):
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
    def times_of(name: str) -> list[float]:
        network = bncheck.load(name)
        engine = pyagrum_engine(network)

        def ours(_: str, given: dict[str, str]) -> Any:
            return bncheck.query(network, given=given)

        def theirs(_: str, given: dict[str, str]) -> Any:
            return pyagrum_case(engine, network, given)

        return one_at_a_time(network, 10 if name in SLOW else 100, settings, ours, theirs)

    return by_network("every marginal, against pyAgrum", settings.networks, times_of, each=2, mean=8)


def one_target(settings: Settings) -> Iterator[Line]:
    def times_of(name: str) -> list[float]:
        network = bncheck.load(name)
        engine = pyagrum_engine(network)

        def ours(target: str, given: dict[str, str]) -> Any:
            return bncheck.query(network, target, given)

        def theirs(target: str, given: dict[str, str]) -> Any:
            engine.setTargets({target})
            engine.setEvidence(given)
            engine.makeInference()
            return engine.posterior(target).toarray()

        # The time varies widely with the target, so even the largest networks get 40 cases.
        return one_at_a_time(network, 40 if name in SLOW else 200, settings, ours, theirs)

    return by_network("one target, against pyAgrum", settings.networks, times_of, each=0, mean=2)


def first_query(settings: Settings) -> Iterator[Line]:
    """Each question observes one variable more, from none. pgmpy's model is built before the clock starts."""
    from pgmpy.inference import VariableElimination

    def with_pgmpy(model: Any, target: str, given: dict[str, str]) -> Any:
        return VariableElimination(model).query([target], given)

    rng = np.random.default_rng(settings.seed)
    for name in settings.networks:
        network = bncheck.load(name)
        model = bncheck.to_native(network, "pgmpy")
        ours, theirs = [], []
        for count, world in enumerate(evidence(bncheck.sample(network, FIRST_QUERIES, seed=settings.seed))):
            target, *observed = rng.permutation(network.names)[: count + 1].tolist()
            given = {variable: world[variable] for variable in observed}
            ours.append(seconds(bncheck.query, Network(network), target, given))
            theirs.append(seconds(with_pgmpy, model, target, given))
        work = "first query, against pgmpy"
        yield Line(work, statistics.mean(ours), statistics.mean(theirs), target=1, network=name)


def batch_size(name: str) -> int:
    if name in SLOWEST:
        return 10
    return 100 if name in SLOW else 500


def batches(settings: Settings) -> Iterator[Line]:
    def times_of(name: str) -> list[float]:
        works = bncheck.posteriors, pyagrum_marginals
        return race(name, batch_size(name), *works, seed=settings.seed, observed=settings.observed)

    return by_network("a batch, against pyAgrum", settings.networks, times_of, each=3, mean=30)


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
        yield Line(work, seconds(ours, network, cases), theirs, target=1, network=name)


def chain(length: int) -> Network:
    step = [[0.9, 0.1], [0.2, 0.8]]
    links = (Variable(f"X{i}", "ab", [f"X{i - 1}"], step) for i in range(1, length))
    return Network([Variable("X0", "ab", table=[0.5, 0.5]), *links], "chain")


def chains(settings: Settings) -> Iterator[Line]:
    """Every tenth variable is observed, so on the long chain the evidence is too rare for rejection."""

    def times(length: int) -> dict[str, float]:
        network = chain(length)
        rows = bncheck.sample(network, 100, seed=settings.seed)
        gaps = with_gaps(rows, 0.8, np.random.default_rng(settings.seed))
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
        return {
            name: statistics.mean(seconds(work, Network(network)) for _ in range(CHAIN_WORK // length))
            for name, work in works.items()
        }

    short, long = times(500), times(5000)
    for name in short:
        yield Line(f"{name}, a chain of 5,000 against 500", long[name], short[name], target=1 / 15)


PARTS = (each_case, one_target, first_query, batches, compiling, chains)
