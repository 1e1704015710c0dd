"""What changed between two results: against a baseline, or between releases that ran side by side."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from packaging.version import InvalidVersion, Version

from bncheck import __version__
from bncheck.results.details import FRAME, BaselineChanges, Details, Input, ReleaseChange
from bncheck.results.ranking import clearly_slower, slowdown
from bncheck.results.regressions import regressions
from bncheck.results.report import Report
from bncheck.results.result import BenchResult, Json, Result, grouped
from bncheck.results.units import factor_text, seconds_text

Kind = Literal["became wrong", "fixed", "changed", "slower", "faster", "same"]
"""The gravest first."""


@dataclass(frozen=True)
class Change:
    kind: Kind
    detail: str
    regression: bool = False
    """Whether it fails a check against a baseline."""


def compare(old: Result, new: Result) -> Change:
    """The gravest difference between two results of one engine and task."""
    verdicts = f"From {old.verdict} to {new.verdict}."
    if new.failed and not old.failed:
        kind: Kind = "became wrong" if old.accepted else "changed"
        return Change(kind, f"{verdicts} {new.reason}", regression=True)
    # A benchmark's budget decides how many questions it asks, so only its verdicts and times compare.
    worse = None if isinstance(new, BenchResult) else next(regressions(old, new), None)
    if worse:
        return Change("changed", f"{worse} {new.reason}".strip(), regression=True)
    if old.failed and new.accepted:
        return Change("fixed", f"{verdicts} Before: {old.reason}")
    if old.verdict != new.verdict:
        return Change("changed", f"{verdicts} {new.reason}".strip())
    if isinstance(old, BenchResult) and isinstance(new, BenchResult) and not new.failed:
        times = f"from {seconds_text(old.seconds)} to {seconds_text(new.seconds)}."
        if clearly_slower(new, old):
            return Change("slower", f"{factor_text(slowdown(new, old))}, {times}")
        if clearly_slower(old, new):
            return Change("faster", f"{factor_text(slowdown(old, new))}, {times}")
    return Change("same", f"Both are {new.verdict}.")


def against_baseline(report: Report[Result], baseline: Report[Result]) -> BaselineChanges:
    """What is worse than in the baseline, and the failures of its own that are gone."""
    earlier = grouped(baseline, _subject)
    changes = BaselineChanges(new=[], gone=[], notes=list(_changed_inputs(report, baseline)))
    for result in report:
        candidates = earlier.get(_subject(result))
        if not candidates:
            if result.failed:
                changes["new"].append(_row(result, f"It fails, and the baseline lacks it. {result.reason}"))
            continue
        # With several releases side by side, each is compared with itself.
        old = next((each for each in candidates if each.backend == result.backend), candidates[-1])
        change = compare(old, result)
        if change.regression:
            changes["new"].append(_row(result, change.detail))
        elif change.kind == "fixed":
            changes["gone"].append(_row(result, change.detail))
    checked_now = set(map(_subject, report))
    for old in baseline:
        if _subject(old) not in checked_now and (old.accepted or old.failed):
            changes["new"].append(_row(old, "The baseline checked it, and this run did not."))
    return changes


def _row(result: Result, detail: str) -> Json:
    return {**result.to_json(), "sentence": f"{result.spec} {result.task} on {result.model}: {detail}"}


def _changed_inputs(report: Report[Result], baseline: Report[Result]) -> Iterator[str]:
    """Why the questions are not the baseline's, so that failures compare only by kind and size."""
    old, new = baseline.details, report.details
    for model, digest in new.get("models", {}).items():
        if old.get("models", {}).get(model, digest) != digest:
            yield f"The model {model} has changed since the baseline."
    if old.get("settings", {}).get("seed") != new.get("settings", {}).get("seed"):
        yield "The baseline has another seed."
    for role in ("cases", "data"):
        if _has_changed(role, old, new):
            yield f"The {role} have changed since the baseline."
    if not any(result.question_set for result in baseline):
        yield "The baseline records no questions. Store a new one, to compare question by question."
    elif old.get("environment", {}).get("bncheck", __version__) != __version__:
        yield "The baseline is from another release of bncheck, which may draw other questions."
    if "arguments" in old and old["arguments"].get("targets") != new.get("arguments", {}).get("targets"):
        yield "The targets have changed since the baseline."


def _has_changed(role: str, old: Details, new: Details) -> bool:
    before, now = _input(role, old), _input(role, new)
    if before and now:
        return before["sha256"] != now["sha256"]
    # Release 0.1.0 kept no trace of a DataFrame.
    if now and now["source"] == FRAME and "arguments" not in old:
        return False
    return before != now


def _input(role: str, details: Details) -> Input | None:
    return next((each for each in details.get("inputs", ()) if each["role"] == role), None)


def between_releases(results: Sequence[BenchResult]) -> list[ReleaseChange]:
    """One entry for each workload and engine that two consecutive releases ran, the gravest first."""
    found = []
    alike = grouped(results, lambda result: (_subject(result), result.workload, result.machine))
    for group in alike.values():
        for old, new in itertools.pairwise(sorted(group, key=_age)):
            change = compare(old, new)
            found.append(
                ReleaseChange(
                    model=new.model,
                    workload=new.workload,
                    engine=new.engine,
                    old=old.release,
                    new=new.release,
                    change=change.kind,
                    detail=change.detail,
                )
            )
    return sorted(found, key=lambda entry: get_args(Kind).index(entry["change"]))


def _subject(result: Result) -> tuple[str, ...]:
    """What two results must share to be compared. The version is left out: that is what changes."""
    return result.model, result.library, result.engine, result.task


def _age(result: Result) -> tuple[Version, bool]:
    """A checkout is newer than the release whose version it still carries, and an odd version is the newest."""
    try:
        version = Version(result.version)
    except InvalidVersion:
        version = Version("9999")
    is_checkout = result.backend.partition("@")[2] not in ("", result.version)
    return version, is_checkout
