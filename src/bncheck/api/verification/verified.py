"""What each part of `verify` adds to its report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bncheck.results.result import Json, Result


@dataclass(frozen=True)
class Verified:
    results: list[Result]
    notes: list[str]
    estimator: Json = field(default_factory=dict)


def without_passes(results: Sequence[Result], why: str) -> list[Result]:
    """The results with each pass made inconclusive, so that none can make the run a pass."""
    return [
        replace(result, verdict="inconclusive", reason=f"{result.reason} {why}".strip())
        if result.accepted
        else result
        for result in results
    ]


def source_name(source: object, role: str) -> str:
    """What a result has in place of a backend: the file's path, or the role of a DataFrame."""
    return str(source) if isinstance(source, str | os.PathLike) else role
