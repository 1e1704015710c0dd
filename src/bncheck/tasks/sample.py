"""The task `sample`: forward sampling."""

from dataclasses import replace
from typing import Any

from bncheck.backends.manifest import Engine
from bncheck.model.network import Network
from bncheck.tasks.common.cases import new_seed
from bncheck.tasks.common.judgement import Judgement
from bncheck.tasks.common.questions import SampleQuestion
from bncheck.tasks.common.samples import (
    HUNTED_SEED_TESTS,
    LEAST_ROWS,
    SamplingTask,
    judge_forward,
    judge_possible,
    rows_asked_for,
)
from bncheck.tasks.common.task import LARGE_NETWORK, Demand, Rng, Trial, Truth, Workload

SampleTrial = Trial[SampleQuestion, None]
MOST_ROWS = 49_999
"""A prime, so that a sampler that works in chunks has some rows left over."""
TIMED_ROWS = 1000
"""Some samplers take a millisecond for each row of a small network."""


class SampleTask(SamplingTask[None]):
    name = "sample"
    about = "forward sampling"
    default = True

    def draw(self, network: Network, rng: Rng) -> list[SampleQuestion]:
        return [SampleQuestion(self.name, seed=new_seed(rng))]

    def sized(self, trial: SampleTrial, engine: Engine, rows: int | None) -> list[SampleTrial]:
        usual = max(LEAST_ROWS, min(MOST_ROWS, engine.effort // len(trial.network)))
        question = replace(trial.question, rows=trial.question.rows or rows or usual)
        return [replace(trial, question=question)]

    def solve(self, network: Network, question: SampleQuestion) -> Truth[None]:
        return Truth(method="statistical tests")

    def arguments(self, network: Network, question: SampleQuestion) -> dict[str, Any]:
        return {"rows": question.rows, "seed": question.seed}

    def describe(self, question: SampleQuestion) -> str:
        return f"a sample of {question.rows:,} rows"

    def judge(self, trial: SampleTrial, engine: Engine, answer: Any) -> Judgement:
        rows = rows_asked_for(trial.network, trial.question, answer)
        if trial.question.auxiliary:
            return judge_possible(trial.network, rows)
        return judge_forward(trial.network, rows)

    def draw_varied(self, network: Network, rng: Rng) -> list[SampleQuestion]:
        if rng.random() < HUNTED_SEED_TESTS:
            return self.seed_tests(network, rng)
        return self.draw(network, rng)

    def workloads(self) -> list[Workload]:
        workload = Workload(
            name=self.name,
            task=self.name,
            about=self.about,
            draw=self._timed,
            axis="rows",
            usual_size=lambda network: TIMED_ROWS if len(network) <= LARGE_NETWORK else LEAST_ROWS,
            default=True,
        )
        return [workload]

    def _timed(self, network: Network, demand: Demand, rng: Rng) -> list[SampleQuestion]:
        return [SampleQuestion(self.name, rows=demand.size, seed=new_seed(rng)) for _ in range(demand.calls)]
