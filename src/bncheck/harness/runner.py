"""Runs a backend's engines in its worker. `check`, `bench` and `hunt` all ask through this."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bncheck.backends.driver import UNPACED, Outcome, Pace
from bncheck.backends.limits import Limits
from bncheck.backends.manifest import Engine
from bncheck.backends.registry import unknown_api
from bncheck.backends.selection import Backend
from bncheck.backends.supervisor import Reply, Worker
from bncheck.harness.judging import judge, judge_build
from bncheck.harness.settings import Settings
from bncheck.harness.summary import summarize
from bncheck.harness.trials import AnyTrial, request, sized
from bncheck.model.network import Network
from bncheck.results.result import Finding, Result
from bncheck.tasks import TASKS
from bncheck.tasks.common.follow_ups import FollowUp
from bncheck.tasks.common.judgement import ACCEPTED, FAILURES, Judgement
from bncheck.tasks.common.questions import Question

REPLAYED = 3
"""An engine may go wrong by what earlier questions left behind. Asking all again would take quadratic time."""


@dataclass(frozen=True)
class Examination:
    trials: Sequence[AnyTrial] = ()
    """All that were to be asked."""
    findings: list[Finding] = field(default_factory=list)
    """In the order asked. A worker that had to be killed leaves the later questions out."""
    replies: list[Reply] = field(default_factory=list)
    """One for each network."""

    @property
    def reply(self) -> Reply | None:
        """The one on the model itself, if anything was asked."""
        return self.replies[0] if self.replies else None


class Runner:
    """One backend in one worker, which starts on demand. Use it as a context manager."""

    def __init__(
        self, backend: Backend, limits: Limits, *, tolerance: float | None = None, rows: int | None = None
    ) -> None:
        self.backend, self.tolerance, self.rows = backend, tolerance, rows
        self.worker = Worker(backend.manifest.path, backend.manifest.distribution, backend.python, limits)
        self.answered = 0
        """How many questions have been answered and judged."""

    @classmethod
    def with_settings(cls, backend: Backend, settings: Settings) -> Self:
        return cls(backend, settings.limits, tolerance=settings.tolerance, rows=settings.rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.close()

    def version(self) -> str:
        """The library's version. A worker can tell only that of a Python package."""
        return self.backend.version if self.backend.manifest.version_command else self.worker.version()

    def run(
        self,
        model: str,
        task: str,
        engine: Engine | None,
        trials: Callable[[], Sequence[AnyTrial]],
        pace: Pace = UNPACED,
    ) -> tuple[Result, Examination]:
        """One engine's result on one task. With no engine, the result says why the backend has none."""
        if engine is None:
            return self._unsupported(model, task, self.backend.why_not(task)), Examination()
        self.worker.start()  # The library is imported while the reference works.
        asked = trials()
        version = self.version()
        if not self.backend.manifest.knows(version):
            return self._unsupported(model, task, unknown_api(self.backend.manifest, version)), Examination()
        exam = self.examine(engine, asked, pace)
        # A benchmark asks only as many as its budget allows.
        planned = exam.trials[: len(exam.findings)] if pace.budget else exam.trials
        result = summarize(model, self.backend, version, engine, task, exam.findings, planned)
        seconds = sum(reply.seconds for reply in exam.replies) if exam.replies else None
        return replace(result, seconds=seconds), exam

    def examine(self, engine: Engine, trials: Sequence[AnyTrial], pace: Pace = UNPACED) -> Examination:
        """Ask one engine the trials, one after another, and judge each answer. It is built for each network."""
        exam = Examination(sized(trials, engine, self.rows))
        for trial in exam.trials:
            if trial.truth.skip_reason:
                exam.findings.append(
                    Finding(trial, Outcome("ok"), Judgement("inconclusive", trial.truth.skip_reason))
                )
        solved = (trial for trial in exam.trials if not trial.truth.skip_reason)
        for network, group in itertools.groupby(solved, lambda trial: trial.network):
            asked = list(group)
            calls = request(network, engine, [trial.question for trial in asked])
            reply = self.worker.run(replace(calls, read_back=True, pace=pace))
            exam.replies.append(reply)
            if unbuilt := judge_build(network, engine, reply.built):
                exam.findings.append(Finding(_by_itself(asked[0]), reply.built, unbuilt, in_build=True))
                break
            exam.findings.extend(self._judge_all(engine, asked, reply.outcomes))
            if len(reply.outcomes) < len(asked):  # The worker was lost, or a benchmark's budget is spent.
                break
        return exam

    def ask(self, network: Network, engine: Engine, questions: Sequence[Question]) -> Reply:
        """What a newly built engine says, unjudged."""
        return self.worker.run(request(network, engine, questions))

    def _judge_all(
        self, engine: Engine, trials: Sequence[AnyTrial], outcomes: Sequence[Outcome]
    ) -> Iterator[Finding]:
        earlier: list[tuple[AnyTrial, Any]] = []
        for trial, outcome in zip(trials, outcomes, strict=False):
            finding = self._judge(trial, engine, outcome)
            accepted = finding.judgement.verdict in ACCEPTED
            if accepted:
                contradiction = TASKS[trial.question.task].cross_check(trial, outcome.value, earlier)
                finding = replace(finding, judgement=contradiction) if contradiction else finding
            self.answered += outcome.status == "ok"
            if finding.judgement.by_chance:
                finding = self._confirm(engine, finding, [each.question for each, _ in earlier[-REPLAYED:]])
            earlier.append((trial, outcome.value if accepted else None))
            yield self._attribute(engine, finding)

    def _judge(self, trial: AnyTrial, engine: Engine, outcome: Outcome) -> Finding:
        return Finding(trial, outcome, judge(trial, engine, outcome, self.tolerance))

    def _confirm(self, engine: Engine, first: Finding, before: Sequence[Question]) -> Finding:
        """A statistical failure stands only if a fresh seed fails too, after the questions that came before."""
        trial = replace(first.trial, question=first.trial.question.reseeded())
        reply = self.ask(trial.network, engine, [*before, trial.question])
        second = self._judge(trial, engine, reply.outcomes[-1] if reply.outcomes else reply.built)
        return first if second.judgement.verdict == "wrong" else second

    def _attribute(self, engine: Engine, finding: Finding) -> Finding:
        """A follow-up's failure is put down to its earlier call only if a new engine does not fail."""
        question, judgement = finding.trial.question, finding.judgement
        if not isinstance(question, FollowUp) or judgement.verdict not in FAILURES:
            return finding
        (control,) = self.examine(engine, [_by_itself(finding.trial)]).findings
        if control.judgement.verdict in FAILURES:
            return replace(control, judgement=control.judgement.after("It fails on a new engine too."))
        lead = f"A new engine does not fail, but one that is used again after {question.history} does."
        return replace(finding, judgement=judgement.after(lead))

    def _unsupported(self, model: str, task: str, reason: str) -> Result:
        result = unsupported(model, self.backend, task, reason)
        return replace(result, version=self.version()) if self.backend.python else result


def _by_itself(trial: AnyTrial) -> AnyTrial:
    """The trial with no earlier call."""
    question = trial.question
    return replace(trial, question=question.by_itself()) if isinstance(question, FollowUp) else trial


def unsupported(model: str, backend: Backend, task: str, reason: str) -> Result:
    """The result of a backend that is not asked. Only a worker can tell the version in another Python."""
    version = "" if backend.python else backend.version
    return Result(
        model=model, backend=backend.label, version=version, task=task, verdict="unsupported", reason=reason
    )
