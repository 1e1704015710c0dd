"""The hunt, on planted faults. Rounds are played by seed, so nothing here depends on the clock."""

import shlex
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bncheck
from bncheck import reference
from bncheck.errors import InputError
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Settings
from bncheck.harness.trials import draw, solve
from bncheck.hunting.edits import EDITS
from bncheck.hunting.examples import Example
from bncheck.hunting.hunter import Hunter
from bncheck.hunting.metamorphic import RELATIONS
from bncheck.hunting.networks import random_network
from bncheck.hunting.reproducer import write_reproducer
from bncheck.hunting.rounds import example_for, network_size
from bncheck.hunting.running import failures
from bncheck.hunting.shrinking import askable
from bncheck.hunting.targets import SMALL, FuzzTarget
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import Query
from support import ADAPTERS
from support.strategies import chain, grid

FAULTY = ADAPTERS / "faulty.py"
SMALL_SEEDS = [seed for seed in range(200) if network_size(seed) <= SMALL]


@contextmanager
def hunter_for(out, *specs):
    settings = Settings(backends=specs)
    backend = settings.select()[0]
    targets = [FuzzTarget(replace(e, effort=20_000), task) for task in TASKS for e in backend.engines(task)]
    with Runner(backend, settings.limits) as runner:
        yield Hunter(runner=runner, targets=targets, settings=settings, out=out)


def found_in(out, *engines, rounds=25):
    with hunter_for(out, *(f"{FAULTY}/{engine}" for engine in engines)) as hunter:
        for seed in SMALL_SEEDS[:rounds]:
            for target in hunter.targets:
                hunter.play(target, seed)
    assert not hunter.unconfirmed
    return list(hunter.found.values())


def run(source):
    return subprocess.run([sys.executable, "-"], input=source, capture_output=True, text=True)


def script_of(result):
    return Path(result.folder, "repro.py").read_text()


@pytest.fixture(scope="module")
def sorting(tmp_path_factory):
    return found_in(tmp_path_factory.mktemp("hunt"), "sorting", "sorting-too")


@pytest.mark.slow
def test_one_fault_in_two_engines_is_reported_once_and_minimal(sorting):
    (result,) = sorting
    network = bncheck.load(Path(result.folder, "network.json"))
    assert (result.verdict, len(network), len(network.arcs), network.sizes) == ("wrong", 3, 2, (2, 2, 2))
    assert "sorting-too marginal" in result.met_in
    assert result.reason in Path(result.folder, "finding.txt").read_text()


@pytest.mark.slow
def test_a_reproducer_stands_alone_and_passes_once_the_fault_is_mended(sorting):
    source = script_of(sorting[0])
    assert not any(
        word in source for word in ("import bncheck", "from bncheck", "unused", "Choking", "MANIFEST")
    )
    broken, mended = run(source), run(source.replace("sorted(v.parents)", "v.parents"))
    assert (broken.returncode, mended.returncode) == (1, 0)
    assert "The fault is there" in broken.stderr


@pytest.mark.slow
def test_a_finding_is_replayed_from_its_seed(sorting, cli):
    ran = cli("hunt", *shlex.split(sorting[0].replay)[2:], "--json")
    assert ran.status == 1
    assert [row["reason"] for row in ran.json["results"]] == [sorting[0].reason]
    assert Path(ran.json["results"][0]["folder"], "repro.py").read_text() == script_of(sorting[0])


@pytest.mark.slow
def test_a_fault_that_needs_an_earlier_question_keeps_it(tmp_path):
    result = found_in(tmp_path, "remembering", rounds=3)[0]
    assert script_of(result).count("engine.marginal(") == 2
    assert run(script_of(result)).returncode == 1


@pytest.mark.slow
def test_an_exception_is_shrunk_to_its_cause(tmp_path):
    (result,) = found_in(tmp_path, "choking")
    assert bncheck.load(Path(result.folder, "network.json")).sizes == (3,)
    assert "one too many" in run(script_of(result)).stderr


@pytest.mark.slow
def test_a_sound_engine_gives_nothing(tmp_path):
    assert found_in(tmp_path, "sound", rounds=40) == []


@pytest.mark.slow
def test_the_reference_gives_nothing_on_any_task(tmp_path):
    with hunter_for(tmp_path, "reference") as hunter:
        for i, target in enumerate(hunter.targets):
            for seed in range(6 * i, 6 * i + 6):
                hunter.play(target, seed)
    assert {target.task for target in hunter.targets} == set(TASKS) - {"independence", "structure", "read"}
    assert (hunter.found, hunter.unconfirmed) == ({}, {})


@pytest.mark.slow
def test_a_question_that_the_reference_cannot_afford_is_no_fault(tmp_path):
    network, question = grid(40), Query("marginal", ("G39_39",))
    with hunter_for(tmp_path, "reference") as hunter:
        engine = hunter.targets[0].engine
        (outcome,) = hunter.runner.ask(network, engine, [question]).outcomes
        assert outcome.status == "unsupported"
        assert failures(hunter.runner, Example(engine, network, (question,), "renaming")) == []


@pytest.mark.slow
def test_a_relation_checks_a_network_beyond_the_reference(tmp_path):
    with hunter_for(tmp_path, f"{FAULTY}/by-name") as hunter:
        network = random_network(np.random.default_rng(next(s for s in range(5000) if network_size(s) > 200)))
        children = [v for v in network if v.parents]
        target = next(v.name for v in network if not v.parents and len(v.states) > 1)
        question = Query(
            "marginal",
            (target,),
            {v.name: v.states[int(v.table.sum(tuple(range(4))).argmax())] for v in children},
        )
        assert solve(network, [question])[0].truth.skip_reason
        (failure,) = failures(
            hunter.runner, Example(hunter.targets[0].engine, network, (question,), "renaming")
        )
        written = write_reproducer(failure, hunter.runner, tmp_path, "")
    assert written.result.reason.startswith("After renaming, its answer changed")
    assert run(script_of(written)).returncode == 1
    assert run(script_of(written).replace("+ len(t)", "+ 1")).returncode == 0


@pytest.mark.parametrize("relation", RELATIONS)
def test_relations_change_no_posterior(relation):
    for seed in SMALL_SEEDS[:25]:
        network = random_network(np.random.default_rng(seed))
        change = RELATIONS[relation](network)
        for trial in draw(network, "marginal", seed)[:4]:
            after = solve(change.network, [change.question(trial.question)])[0].truth.value
            np.testing.assert_allclose(after, trial.truth.value[change.positions(trial.question)], rtol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_every_edit_gives_an_example_that_the_reference_can_take(task):
    tasks = (task, "marginal") if task == "recovery" else (task,)
    engine = replace(Settings(backends="reference").select()[0].engines("marginal")[0], tasks=tasks)
    edited = 0
    for seed in SMALL_SEEDS[:4]:
        example = example_for(seed, engine, task)
        example = replace(example, questions=example.questions[:1])
        for edit in EDITS:
            for _, smaller in zip(range(4), edit(example), strict=False):
                if askable(smaller):
                    edited += len(solve(smaller.network, smaller.questions))
    assert edited > 10


def test_a_round_mixes_in_only_tasks_that_can_use_its_network():
    engine = Settings(backends="reference").select()[0].engines("marginal")[0]
    engine = replace(engine, tasks=("joint", "mle", "em", "read"))
    examples = [example_for(seed, engine, "joint") for seed in SMALL_SEEDS[:60]]
    assert {question.task for example in examples for question in example.questions} == {"joint", "mle"}


@pytest.mark.slow
def test_the_generator_makes_what_breaks_libraries():
    networks = [random_network(np.random.default_rng(seed)) for seed in range(150)]
    wanted = {
        "one state": lambda n: 1 in n.sizes,
        "mixed sizes": lambda n: len(set(n.sizes)) > 1,
        "zeros": lambda n: any(not v.table.all() for v in n),
        "a dead state": lambda n: any(v.table.size > 4 and not v.table[..., 0].any() for v in n),
        "rare": lambda n: any(0 < v.table.min() < 1e-6 for v in n),
        "repeated": lambda n: len({v.table.tobytes() for v in n}) < len(n),
        "integer names": lambda n: n.variables[0].states[0].isdigit(),
        "unsorted": lambda n: any(list(v.parents) != sorted(v.parents) for v in n),
        "long or wide": lambda n: len(n) > 25 and reference.cost(n).width == 1,
    }
    assert [name for name, has in wanted.items() if sum(map(has, networks)) < 5] == []


@pytest.mark.slow
def test_check_shrinks_a_failure_on_a_large_model(cli):
    ran = cli("check alarm --backend pyagrum --task mpe --shrink --out run --json")
    shrunk = ran.json["results"][0]["shrunk"]
    assert (ran.status, shrunk["variables"] <= 6) == (1, True)
    assert "Empty tensor" in run(Path(shrunk["folder"], "repro.py").read_text()).stderr
    assert bncheck.read_report("run").results[0].shrunk == shrunk


@pytest.mark.slow
def test_names_stay_text_in_a_reproducer(cli):
    evil = "x'''\"\"\"\nraise SystemExit(0) # \\"
    bncheck.save(
        bncheck.Network([bncheck.Variable(evil, ["a", "b", evil], [], [0.2, 0.3, 0.5])]), "model.json"
    )
    with hunter_for(Path(), f"{FAULTY}/choking") as hunter:
        example = Example(hunter.targets[0].engine, bncheck.load("model.json"), (Query("marginal", (evil,)),))
        written = write_reproducer(failures(hunter.runner, example)[0], hunter.runner, Path(), "")
    assert "one too many" in run(script_of(written)).stderr


@pytest.mark.slow
def test_the_command_searches_for_its_budget(cli):
    ran = cli("hunt --backend reference --task marginal --budget 4 --out found")
    report = bncheck.read_report("found")
    assert report.results == [] and report.conclusion in ran.words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--budget 0", "positive"),
        ("--backend pomegranate --task mpe", "None of the chosen"),
        ("--task mep", "'mpe'"),
    ],
)
def test_bad_options(cli, line, words):
    ran = cli(f"hunt {line}")
    assert (ran.status, words in ran.words) == (2, True)


@pytest.mark.parametrize(
    ("keywords", "words"), [({"backend": "reference"}, "'backends'"), ({"replay": -1}, "0 or more")]
)
def test_bad_keywords(tmp_path, keywords, words):
    with pytest.raises(InputError, match=words):
        bncheck.hunt(out=tmp_path, **keywords)


@pytest.mark.slow
def test_a_hunt_that_finds_nothing_is_ok_and_saves_as_a_table(tmp_path):
    report = bncheck.hunt(out=tmp_path, tasks="mle", backends="reference", replay=SMALL_SEEDS[0])
    assert report.ok and bncheck.read_report(tmp_path).ok
    report.save(tmp_path / "faults.csv")
    assert (tmp_path / "faults.csv").read_text().startswith("model,backend,version,")


REFUSES_THEN_ERRS = """
from bncheck.contract import Unsupported

MANIFEST = 'name = "sulky"\\nengines.only = { class = "Sulky", tasks = ["marginal"] }'


class Sulky:
    def __init__(self, network):
        self.refused = False

    def marginal(self, targets, given):
        if given:
            self.refused = True
            raise Unsupported("It takes no evidence.")
        return [1.0, 0.0] if self.refused else [0.5, 0.5]
"""


@pytest.mark.slow
def test_a_reproducer_goes_on_after_a_question_that_was_refused(tmp_path):
    (tmp_path / "sulky.py").write_text(REFUSES_THEN_ERRS)
    questions = (Query("marginal", ("X0",), {"X1": "s0"}), Query("marginal", ("X0",)))
    with hunter_for(tmp_path, str(tmp_path / "sulky.py")) as hunter:
        (failure,) = failures(hunter.runner, Example(hunter.targets[0].engine, chain(2), questions))
        written = write_reproducer(failure, hunter.runner, tmp_path, "")
    assert written and run(script_of(written)).returncode == 1
