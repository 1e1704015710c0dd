"""A result is one row of a report. Each command's rows have a type, whose fields are its JSON keys."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NotRequired, TypeVar

from typing_extensions import TypedDict

from bncheck.backends.driver import Outcome
from bncheck.tasks.common.judgement import ACCEPTED, FAILURES, VERDICTS, Judgement, Verdict
from bncheck.tasks.common.task import Trial
from bncheck.tasks.common.traits import traits

Json = dict[str, Any]
K = TypeVar("K", bound=Hashable)
R = TypeVar("R", bound="Result")
ROUTE_LEAD = "This way in was checked:"


@dataclass(frozen=True)
class Finding:
    """One question, what the library did with it, and the judgement."""

    trial: Trial[Any, Any]
    outcome: Outcome
    judgement: Judgement
    in_build: bool = False
    """The import or the model failed, whatever the question."""

    @cached_property
    def signature(self) -> str:
        """The symptom, with the traits of the question that tell one cause from another."""
        return f"{self.judgement.symptom} [{', '.join(traits(self.trial))}]"


def worst_finding(findings: Iterable[Finding]) -> Finding:
    def rank(finding: Finding) -> tuple[int, float]:
        judgement = finding.judgement
        unmeasured = math.inf if judgement.verdict == "wrong" else 0.0
        error = unmeasured if judgement.error is None else judgement.error
        return VERDICTS.index(judgement.verdict), -error

    return min(findings, key=rank)


class WorstCase(TypedDict):
    asked: str
    expected: Any
    got: Any
    question: Json
    row: NotRequired[str]
    """The row of the user's case, if it is one."""


class FailedQuestion(TypedDict):
    kind: str
    error: float | None
    wrong_entries: NotRequired[int | None]


class KnownFault(TypedDict):
    id: str
    kind: str
    about: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """How one engine did on one task and model."""

    model: str
    backend: str
    version: str = ""
    engine: str = ""
    task: str
    verdict: Verdict
    reason: str = ""
    error: float | None = None
    """The worst absolute error."""
    seconds: float | None = None
    """The library's own time, building the model included."""
    options: Json = field(default_factory=dict)
    questions: int = 0
    """How many it did not refuse."""
    judged_by: str = ""
    worst: WorstCase | None = None
    """The question that decided the verdict, with the right value and the value given."""
    failures: dict[str, int] = field(default_factory=dict)
    """How many questions failed in each way."""
    known: KnownFault | None = None
    """The known fault that the worst failure looks like."""
    asked: int | None = None
    answered: int | None = None
    covered_variables: int | None = None
    """The variables that an answered question was about."""
    total_variables: int | None = None
    question_set: str = ""
    """A checksum of the model and the drawn questions. Where it is the same, runs compare question by question."""
    failed_questions: dict[str, FailedQuestion] = field(default_factory=dict)
    """By a checksum of the question."""
    answered_cases: str = ""
    """A checksum of the evidence in each of the user's cases that was answered, with spaces between them."""
    route: str = ""
    """For a user's file that the library does not read faithfully, a command or call that was seen to work."""
    findings: Sequence[Finding] = field(default=(), repr=False, compare=False)
    """Every question and answer. These are not saved."""

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def accepted(self) -> bool:
        """Whether something was checked, and nothing failed."""
        return self.verdict in ACCEPTED

    @property
    def library(self) -> str:
        """The backend without its version or interpreter."""
        return self.backend.partition("@")[0]

    @property
    def release(self) -> str:
        """The backend with its version, or as the user named it."""
        return self.backend if "@" in self.backend else f"{self.backend} {self.version}".strip()

    @property
    def spec(self) -> str:
        """The backend and engine, as `--backend` takes them."""
        return f"{self.backend}/{self.engine}" if self.engine else self.backend

    @property
    def sentence(self) -> str:
        """The result in words that stand alone."""
        library = f"{self.library} {self.version}".strip()
        engine = f" ({self.engine})" if self.engine else ""
        finding = f"{library}{engine}, {self.task} on {self.model}: {self.verdict}. {self.reason}".strip()
        return f"{finding} {ROUTE_LEAD} {self.route}" if self.route else finding

    def name_among(self, results: Iterable["Result"]) -> str:
        """The backend, and the engine too if that backend ran this task on several."""
        alike = sum((other.backend, other.task) == (self.backend, self.task) for other in results)
        return self.spec if alike > 1 else self.backend

    def extended(self, kind: type[R], /, **more: Any) -> R:
        """The result as a row of another command, with that command's further fields."""
        return kind(**{**{each.name: getattr(self, each.name) for each in fields(Result)}, **more})

    def to_json(self) -> Json:
        return {key: getattr(self, key) for key in keys(type(self))}


class Shrunk(TypedDict):
    folder: str
    variables: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class ShrunkResult(Result):
    """A failure of `check --shrink`."""

    shrunk: Shrunk | None
    """None if the failure did not repeat in a script."""


@dataclass(frozen=True, kw_only=True)
class QueryResult(Result):
    """A library's answer to one question. An answer in the wrong form, which its verdict says, is None."""

    posterior: dict[str, dict[str, float | None]] | None
    joint: list[Json] | None = None
    assignment: Json | None = None


@dataclass(frozen=True, kw_only=True)
class FigureResult(Result):
    """One printed figure that `verify` judged."""

    row: Any
    """The row of a table, or the figure's place in a .MAR file counting from 1."""
    target: str
    state: str
    given: dict[str, str]
    do: Json = field(default_factory=dict)
    likelihood: dict[str, list[float]] = field(default_factory=dict)
    printed: str
    reference: float | None


@dataclass(frozen=True, kw_only=True)
class HuntResult(Result):
    """A fault that `hunt` found."""

    folder: str
    variables: int
    """The size of the smallest network that shows it."""
    seed: int
    replay: str
    """The command that plays its round again."""
    met_in: list[str]
    """Each engine and task in which it was met."""


@dataclass(frozen=True, kw_only=True)
class BenchResult(Result):
    """One engine's times on one workload. `seconds` is the median warm call's work, if every call answered."""

    workload: str
    kind: str
    size: int
    machine: str
    budget: float
    timeout: float
    memory_limit: int
    low_seconds: float | None = None
    high_seconds: float | None = None
    noise: float | None = None
    """The median's interval, as a factor."""
    calls: int | None = None
    first_seconds: float | None = None
    about: str = ""
    import_seconds: float | None = None
    build_seconds: float | None = None
    peak_memory: int | None = None
    distance: float | None = None
    conversion_seconds: float | None = None
    """The median warm call's conversion, which `seconds` leaves out. None if the adapter does not tell it apart."""


def keys(kind: type[Result]) -> list[str]:
    """The JSON keys of a type of result."""
    return [name for name in kind.__dataclass_fields__ if name != "findings"]


def grouped(results: Iterable[R], key: Callable[[R], K]) -> dict[K, list[R]]:
    """The results by key, in order of first appearance."""
    groups: dict[K, list[R]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups
