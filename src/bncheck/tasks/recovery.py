"""The task `recovery`: posteriors from an engine that has just refused a call, or taken virtual evidence."""

from bncheck.backends.driver import Call
from bncheck.backends.manifest import Engine
from bncheck.model.network import Network
from bncheck.tasks.common.cases import draw_cases, new_seed, pick_one
from bncheck.tasks.common.follow_ups import FollowUp
from bncheck.tasks.common.posterior import PosteriorTask, PosteriorTrial
from bncheck.tasks.common.questions import Query
from bncheck.tasks.common.regions import PART_ENTRIES, PART_VARIABLES, small_part
from bncheck.tasks.common.task import Rng

CASES = 8


class RecoveryTask(PosteriorTask):
    name = "recovery"
    about = "posteriors from an engine that has just refused a call, or taken virtual evidence"

    def prepare(self, network: Network) -> Network:
        """Each question needs a new engine, and tests the library more than the model."""
        return small_part(network, PART_VARIABLES, PART_ENTRIES)

    def draw(self, network: Network, rng: Rng) -> list[Query]:
        """The earlier call names few variables, so that an engine which stays pruned to them loses the rest."""
        questions: list[Query] = []
        for free, given in draw_cases(network, rng, CASES):
            question = Query(self.name, tuple(free), given, seed=new_seed(rng))
            other = Query("marginal", (pick_one(rng, network.names),))
            questions += self.follow_ups(network, question, other, rng)
        return questions

    def suited(self, trials: list[PosteriorTrial], engine: Engine) -> list[PosteriorTrial]:
        trials = super().suited(trials, engine)
        return [t for t in trials if not isinstance(t.question, FollowUp) or t.question.suits(engine)]

    def call(self, network: Network, question: Query) -> Call:
        return super().call(network, question)._replace(method="marginal")
