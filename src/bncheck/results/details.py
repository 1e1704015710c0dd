"""What a run records beside its results. These are the other keys of its JSON document."""

import os
import platform
from typing import Literal, TypedDict

import numpy as np

from bncheck import __version__
from bncheck.backends.limits import WORKER_ENVIRONMENT
from bncheck.results.result import Json

Command = Literal["check", "query", "verify", "bench", "hunt"]
VerifiedPart = Literal["answers", "samples", "fit"]
FRAME = "<DataFrame>"
"""The source of an input that was no file."""


class Input(TypedDict):
    role: str
    source: str
    sha256: str


class BaselineChanges(TypedDict):
    """Rows of results, each with a `sentence` that says what changed."""

    new: list[Json]
    gone: list[Json]
    notes: list[str]


class ReleaseChange(TypedDict):
    model: str
    workload: str
    engine: str
    old: str
    new: str
    change: str
    detail: str


class Curve(TypedDict):
    axis: str
    kind: str
    fixed: str
    points: list[tuple[int, str, str]]
    """Each point's place on the axis, model and workload."""


class ReferenceAnswer(TypedDict, total=False):
    """The reference's answer to a query, in the keys of a `QueryResult` and some more."""

    impossible: bool
    method: str
    evidence_probability: float
    log_evidence: float
    posterior: Json | None
    joint: list[Json] | None
    assignment: Json | None
    probability: float
    """Of the assignment, given the evidence."""
    exact: Json
    """`posterior`, `joint` and `evidence_probability` again, as fractions in text."""
    simulation: Json


class Details(TypedDict, total=False):
    command: Command
    date: str
    arguments: Json
    """The call's keywords that were set, and its `models`."""
    environment: Json
    settings: Json
    models: dict[str, str]
    """Each model's digest."""
    unfinished: int
    """How many results are still to come, and 1 if that is not known. A finished run has 0, or lacks the key."""
    # check
    inputs: list[Input]
    notes: list[str]
    baseline: BaselineChanges
    # query
    question: Json
    asked: str
    """The question in words."""
    reference: ReferenceAnswer
    # verify
    estimator: Json
    unconfirmed_parts: list[VerifiedPart]
    """Those in which nothing passed and nothing failed."""
    # bench
    curves: list[Curve]
    machines: dict[str, Json]
    reused: int
    recommendation: Json
    changes: list[ReleaseChange]
    # hunt
    rounds: dict[str, int]
    answers: dict[str, int]
    """How many questions each backend answered."""
    unconfirmed: list[str]
    unconfirmed_faults: int
    """Those of them that were wrong answers or errors. A timeout may be the machine's doing."""


def environment() -> Json:
    return {
        "bncheck": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cores": os.cpu_count(),
        "worker": WORKER_ENVIRONMENT,
    }
