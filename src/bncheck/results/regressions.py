"""The ways in which a result can be worse than an earlier one, though its verdict may be the same."""

from collections.abc import Iterator

from bncheck.errors import counted
from bncheck.results.result import FailedQuestion, Result
from bncheck.results.units import error_text

NEGLIGIBLE = 1e-12
"""A change in an error that is no larger is rounding."""
CLEARLY_WORSE = 2
"""The factor by which a failure's error must grow, on the same question."""
APPROXIMATE_GROWTH, APPROXIMATE_FLOOR = 1.1, 1e-5
"""An approximate error has grown when it passes this factor of the old one, plus the floor."""
SAMPLED_GROWTH = 3
"""The same for a sampler, whose next release may draw other random numbers from the same seed."""
OTHER_QUESTIONS_GROWTH = 100
"""On other questions the same fault has another size, so only a growth of this factor counts."""
OTHER_QUESTIONS_SHARE = 0.5
"""Other questions also move the point at which an engine stops, so only getting under this share as far counts."""


def regressions(old: Result, new: Result) -> Iterator[str]:
    """A sentence for each way in which `new` is worse, the gravest first."""
    if (old.accepted or old.failed) and not (new.accepted or new.failed):
        yield f"It was {old.verdict}, and is no longer checked: {new.verdict}."
    if kinds := [kind for kind in new.failures if kind not in old.failures]:
        yield f"It fails in a new way ({', '.join(kinds)})."
    if old.question_set and old.question_set == new.question_set:
        yield from _on_the_same_questions(old, new)
    else:
        yield from _on_other_questions(old, new)


def _on_the_same_questions(old: Result, new: Result) -> Iterator[str]:
    if more := new.failed_questions.keys() - old.failed_questions.keys():
        yield f"Questions that did not fail before: {len(more):,}."
    for checksum, now in new.failed_questions.items():
        before = old.failed_questions.get(checksum, now)
        if now["kind"] != before["kind"] or _grew(before["error"], now["error"], CLEARLY_WORSE):
            yield f"A failure got worse: from {_in_words(before)} to {_in_words(now)}."
        wrong_before, wrong_now = before.get("wrong_entries"), now.get("wrong_entries")
        if wrong_before and wrong_now and wrong_now > wrong_before:
            yield f"An answer has {wrong_now:,} wrong entries, where it had {wrong_before:,}."
    if lost := set(old.answered_cases.split()) - set(new.answered_cases.split()):
        yield f"Cases that were answered before, and are now refused or not asked: {len(lost):,}."
    if (new.answered or 0) < (old.answered or 0):
        yield f"It answers {counted(new.answered or 0, 'question')}, where it answered {old.answered:,}."
    if (new.covered_variables or 0) < (old.covered_variables or 0):
        covered = counted(new.covered_variables or 0, "variable")
        yield f"It covers {covered}, where it covered {old.covered_variables:,}."
    sampled = new.worst is not None and "rows" in new.worst["question"] and "seed" in new.worst["question"]
    factor = CLEARLY_WORSE if new.failed else APPROXIMATE_GROWTH
    yield from _error_grew(old, new, SAMPLED_GROWTH if sampled else factor)


def _on_other_questions(old: Result, new: Result) -> Iterator[str]:
    cut_short = new.asked is not None and new.questions < new.asked
    if cut_short and new.questions < OTHER_QUESTIONS_SHARE * old.questions:
        yield f"It gets through {new.questions:,} questions, where it got through {old.questions:,}."
    yield from _error_grew(old, new, OTHER_QUESTIONS_GROWTH)


def _error_grew(old: Result, new: Result, factor: float) -> Iterator[str]:
    """The worst error of all, which may be that of an approximate answer beside the failures."""
    if new.verdict != "pass" and _grew(old.error, new.error, factor, APPROXIMATE_FLOOR):
        yield f"Its error grew from {error_text(old.error)} to {error_text(new.error)}."


def _grew(old: float | None, new: float | None, factor: float, floor: float = NEGLIGIBLE) -> bool:
    return old is not None and new is not None and new > factor * old + floor


def _in_words(failure: FailedQuestion) -> str:
    if failure["error"] is None:
        return failure["kind"]
    return f"{failure['kind']} by {error_text(failure['error'])}"
