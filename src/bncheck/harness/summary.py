"""Sums up the findings of one engine on one task as a result."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bncheck.backends.manifest import Engine
from bncheck.backends.selection import Backend
from bncheck.harness.trials import AnyTrial
from bncheck.results.result import FailedQuestion, Finding, KnownFault, Result, WorstCase, worst_finding
from bncheck.results.store import plain
from bncheck.tasks import TASKS
from bncheck.tasks.common.judgement import FAILURES, Judgement, Symptom

CHECKSUM_LENGTH = 16


def summarize(
    model: str,
    backend: Backend,
    version: str,
    engine: Engine,
    task: str,
    findings: Sequence[Finding],
    planned: Sequence[AnyTrial] = (),
) -> Result:
    """`planned` are all the trials, if a lost worker may have left some without a finding."""
    result = Result(
        model=model,
        backend=backend.label,
        version=version,
        engine=engine.name,
        task=task,
        verdict="inconclusive",
        reason="The reference has no question of this kind for this network.",
    )
    if not findings:
        return result
    judgements, worst = [finding.judgement for finding in findings], worst_finding(findings)
    verdict, known = worst.judgement.verdict, None
    if verdict in FAILURES and worst.outcome.place != "import":
        fault = backend.manifest.known_fault(version, engine.name, task, worst.signature)
        known = KnownFault(id=fault.id, kind=fault.kind, about=fault.about) if fault else None
    methods = Counter(each.trial.truth.method for each in findings if not each.trial.question.auxiliary)
    result = replace(
        result,
        verdict=verdict,
        reason=_notes_on_a_pass(judgements) if verdict == "pass" else worst.judgement.reason,
        error=max((each.error for each in judgements if each.error is not None), default=None),
        options=engine.options,
        questions=sum(each.verdict != "unsupported" for each in judgements),
        judged_by=methods.most_common(1)[0][0] if methods else worst.trial.truth.method,
        worst=_worst_case(worst),
        failures=dict(Counter(each.kind for each in judgements if each.verdict in FAILURES)),
        known=known,
        failed_questions=_failed_questions(findings),
        findings=findings,
    )
    result = _with_coverage(result, planned or [finding.trial for finding in findings])
    return result if result.failed else _after_refusals(result, engine)


def _with_coverage(result: Result, planned: Sequence[AnyTrial]) -> Result:
    answered = [
        finding.trial
        for finding in result.findings
        if finding.outcome.status == "ok" and not finding.in_build and not finding.trial.truth.skip_reason
    ]
    task, network = TASKS[result.task], planned[0].network
    covered = {name for trial in answered if not trial.question.auxiliary for name in task.covers(trial)}
    checksum = hashlib.sha256(network.digest.encode())
    for trial in planned:
        if trial.question.case is None:
            checksum.update(trial.question.fingerprint())
    return replace(
        result,
        asked=len(planned),
        answered=len(answered),
        covered_variables=len(covered),
        total_variables=len(network),
        question_set=checksum.hexdigest()[:CHECKSUM_LENGTH],
        answered_cases=_case_checksums(answered),
    )


def _case_checksums(trials: Sequence[AnyTrial]) -> str:
    """They are short, since there is one for each distinct case. Other targets or settings leave them the same."""
    cases = {ascii(sorted(t.question.fixed.items())) for t in trials if t.question.case is not None}
    return " ".join(sorted(f"{zlib.crc32(case.encode()):08x}" for case in cases))


def _after_refusals(result: Result, engine: Engine) -> Result:
    """What is left of a verdict when the engine refused most of the questions about the model."""
    own = [finding.judgement for finding in result.findings if not finding.trial.question.auxiliary]
    refusals = [judgement.reason for judgement in own if judgement.verdict == "unsupported"]
    if not refusals:
        return result
    if len(refusals) == len(own):
        return replace(result, verdict="unsupported", reason=refusals[0], error=None, worst=None)
    if 2 * len(refusals) <= len(own) or result.task in engine.restrictions:
        return result
    reason = (
        f"It refused {len(refusals)} of the {len(own)} questions about the model, "
        f"and its manifest declares no restriction: {refusals[0]}"
    )
    failures = {f"error: {Symptom.REFUSED_MOST}": len(refusals)}
    return replace(result, verdict="error", reason=reason, worst=None, failures=failures)


def _failed_questions(findings: Sequence[Finding]) -> dict[str, FailedQuestion]:
    if not any(finding.judgement.verdict in FAILURES for finding in findings):
        return {}
    failed, times_asked = {}, Counter[bytes]()
    for finding in findings:
        fingerprint, judgement = finding.trial.question.fingerprint(), finding.judgement
        times_asked[fingerprint] += 1  # A question that is repeated may fail only the second time.
        if judgement.verdict in FAILURES:
            checksum = hashlib.sha256(b"%d %b" % (times_asked[fingerprint], fingerprint)).hexdigest()
            failed[checksum[:CHECKSUM_LENGTH]] = FailedQuestion(
                kind=judgement.kind, error=judgement.error, wrong_entries=judgement.wrong_entries
            )
    return failed


def _notes_on_a_pass(judgements: Sequence[Judgement]) -> str:
    note = next((each.reason for each in judgements if each.verdict == "pass" and each.reason), "")
    refusals = [each.reason for each in judgements if each.verdict == "unsupported"]
    if refusals:
        reasons = " ".join(list(dict.fromkeys(refusals))[:2])
        note += f" {len(refusals)} of {len(judgements)} questions are unsupported: {reasons}"
    return note.strip()


def _worst_case(finding: Finding) -> WorstCase | None:
    judgement = finding.judgement
    if not judgement.asked:
        return None
    return WorstCase(
        asked=judgement.asked,
        expected=plain(judgement.expected),
        got=plain(judgement.got),
        question=plain(finding.trial.question.to_json()),
    )
