"""What each part of `verify` adds to its report."""

import os
from dataclasses import dataclass, field

from bncheck.results.result import Json, Result


@dataclass(frozen=True)
class Verified:
    results: list[Result]
    notes: list[str]
    estimator: Json = field(default_factory=dict)

    @property
    def is_conclusive(self) -> bool:
        """A result that passes does not make up for one that is inconclusive."""
        if any(result.failed for result in self.results):
            return True
        return all(result.accepted for result in self.results)


def source_name(source: object, role: str) -> str:
    """What a result has in place of a backend: the file's path, or the role of a DataFrame."""
    return str(source) if isinstance(source, str | os.PathLike) else role
