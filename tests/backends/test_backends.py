"""Finding adapters, reading their manifests, and what the manifests claim."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import bncheck
from bncheck.backends import driver, registry, selection
from bncheck.harness.judging import judge
from bncheck.harness.trials import draw, request, sized
from support import ROOT, UNRULY, strict_json

EXAMPLE = ROOT / "docs" / "example_adapter.py"
# A known fault spoils every answer of these on this network. tests/adapters asserts each fault.
ALL_SPOILED = {
    ("pomegranate", "fit64", "mle"),
    ("pomegranate", "from-edges", "mle"),
    ("pyagrum", "learner-defaults", "mle"),
}
CLAIMS = [
    pytest.param(manifest, engine, task, id=f"{manifest.name}/{engine.name}-{task}", marks=pytest.mark.slow)
    for manifest in registry.manifests().values()
    if manifest.name in ("pgmpy", "pomegranate", "pyagrum")  # The optional toolkits have tests of their own.
    for engine in manifest.engines.values()
    for task in engine.tasks
    if (manifest.name, engine.name, task) not in ALL_SPOILED
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("manifest", "engine", "task"), CLAIMS)
def test_each_engine_answers_each_task_that_it_claims(manifest, engine, task):
    """A library's faults may spoil some answers, but not all."""
    trials = sized(draw(bncheck.load("learning"), task, 0), engine, 300)
    calls = request(trials[0].network, engine, [trial.question for trial in trials])
    built, outcomes = next(answers := driver.drive(driver.load_adapter(str(manifest.path)), calls)), answers
    assert built.status == "ok", built.message
    judged = (judge(trial, engine, outcome) for trial, outcome in zip(trials, outcomes, strict=True))
    assert any(j.verdict in ("pass", "approximate") or (j.verdict == "wrong" and j.error) for j in judged)


@pytest.mark.parametrize("arguments", [["--help"], ["backends"], ["backends", "--json"], ["models"]])
@pytest.mark.slow
def test_no_library_is_imported(arguments):
    code = (
        "import sys, bncheck.cli; bncheck.cli.main(standalone_mode=False); bncheck.check;"
        "sys.exit(' '.join({'pgmpy', 'pomegranate', 'pyagrum', 'torch'} & set(sys.modules)) or 0)"
    )
    ran = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0 and ran.stdout, ran.stderr


def test_the_capability_table(cli):
    ran = cli("backends")
    assert "Task bnlearn" in ran.words and "pgmpy pomegranate pyagrum" in ran.words
    assert "sequential - learner fit fit learner" in ran.words
    assert max(map(len, ran.out.splitlines())) <= 80
    listed = {backend["name"]: backend for backend in cli("backends --json").json["backends"]}
    assert (
        listed["pomegranate"]["installed"] and listed["pomegranate"]["engines"]["lbp"]["exact"] == "polytree"
    )


def test_the_example_adapter_by_path(cli):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    ran = cli("check asia --task all --json --backend", EXAMPLE)
    verdicts = {row["task"]: row["verdict"] for row in ran.json["results"] if row["verdict"] != "unsupported"}
    assert (ran.status, verdicts) == (0, {"marginal": "pass", "joint": "pass", "mle": "pass"})
    (row,) = cli("query asia tub --option precision=float32 --json --backend", f"{EXAMPLE}/contract").json[
        "results"
    ]
    assert row["verdict"] == "pass" and row["error"] > 1e-12
    assert "at most 52 variables" in cli("check hailfinder --task joint --backend", EXAMPLE).words


def with_entry_point(folder, module, *arguments):
    info = folder / "plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[bncheck.adapters]\neinsum = {module}\n")
    (folder / "einsum_adapter.py").write_text(EXAMPLE.read_text())
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-m", "bncheck", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_an_adapter_by_entry_point(tmp_path):
    ran = with_entry_point(
        tmp_path, "einsum_adapter", "query", "asia", "tub", "--backend", "einsum", "--json"
    )
    (row,) = strict_json(ran.stdout)["results"]
    assert (ran.returncode, row["backend"], row["verdict"]) == (0, "einsum", "pass")


@pytest.mark.slow
def test_an_entry_point_whose_package_is_gone(tmp_path):
    ran = with_entry_point(tmp_path, "gone.adapter", "backends")
    assert ran.returncode == 2 and "gone.adapter, which is missing" in ran.stderr


@pytest.mark.slow
def test_another_interpreter(cli):
    (row,) = cli("query asia tub --json --backend", f"pyagrum@{sys.executable}/ve").json["results"]
    assert (row["engine"], row["verdict"]) == ("ve", "pass") and row["version"]


def test_a_missing_library_names_its_extra(cli, monkeypatch):
    installed = {"pgmpy": "1.1.2", "pomegranate": "1.1.2"}
    monkeypatch.setattr(registry, "_version_here", installed.get)
    monkeypatch.setattr(registry, "_printed_by", lambda *command: None)
    ran = cli("check asia --backend pyagrum")
    assert ran.status == 2 and "the extra 'pyagrum'" in ran.words
    assert [backend.label for backend in selection.select()] == ["pgmpy", "pomegranate"]


def test_engines_are_chosen_by_name_by_default_or_all():
    def chosen(*specs, **settings):
        (backend,) = selection.select(specs, **settings)
        return [engine.name for engine in backend.engines("marginal")]

    assert chosen("pomegranate") == chosen("POMEGRANATE", "pomegranate") == ["lbp"]
    assert chosen("pomegranate/lbp64", all_engines=True) == ["lbp64"]
    assert (
        chosen("pomegranate", all_engines=True)
        == chosen("pomegranate", "pomegranate/lbp64")
        == ["lbp", "lbp64"]
    )


def edited(old, new):
    text = Path(UNRULY).read_text()
    assert old in text
    Path("mine.py").write_text(text.replace(old, new))
    return "check chain --task marginal --backend mine.py"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("MANIFEST", "NOTES", "no MANIFEST string"),
        ('class = "Unruly"', "", "lacks 'class'"),
        ('class = "Unruly"', 'class = "Unruly"\nexakt = "never"', "exakt"),
        ('class = "Unruly"', 'class = "Unruly"\nexact = "nevr"', "Did you mean 'never'?"),
        ('class = "Unruly"', 'class = "Unruly"\nexact = "limit"', "rejection or weighting"),
        ('"marginal", "mle"', '"marginals"', "Did you mean 'marginal'?"),
        ('name = "unruly"', "name = unruly", "cannot read the adapter's manifest"),
    ],
)
def test_a_bad_manifest(cli, old, new, words):
    ran = cli(edited(old, new))
    assert ran.status == 2 and words in ran.words


def test_a_release_that_the_adapter_does_not_know(cli):
    ran = cli(edited('name = "unruly"', 'name = "unruly"\ndistribution = "numpy"\nversions = "<1"'))
    assert ran.status == 2 and "does not know the API" in ran.words


@pytest.mark.parametrize(
    ("versions", "symptom", "known"),
    [(">=2", "RuntimeError in raises", True), ("<2", "RuntimeError", False), (">=2", "KeyError", False)],
)
def test_a_known_fault_is_only_a_label(cli, versions, symptom, known):
    fields = f'versions = "{versions}", symptom = "{symptom}", engines = ["unruly"], tasks = ["marginal"]'
    head = (
        f'name = "unruly"\ndistribution = "numpy"\nfaults = [{{ id = "luck", about = "Unlucky.", {fields} }}]'
    )
    ran = cli(edited('name = "unruly"', head), "--option", "does=raises")
    assert ran.status == 1 and ("Known bug: Unlucky." in ran.words) == known


def test_the_numpy_with_which_pgmpy_cannot_sample_is_excluded():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (numpy,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "numpy")
    assert list(numpy.specifier.filter(["2.0.0", "2.0.1"])) == ["2.0.1"]


def test_an_adapter_is_loaded_as_its_file_is_now(tmp_path, monkeypatch):
    """The edits keep the size and the time, so cached bytecode would hide them."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path = tmp_path / "edited.py"
    for value in (1, 2):
        path.write_text(f"value = {value}")
        os.utime(path, (0, 0))
        assert driver.load_adapter(str(path)).value == value
    assert driver.load_adapter(str(path)) is driver.load_adapter(str(path))
