"""Measures each toolkit on each task, and writes docs/scoreboard.md and its top in README.md.

    python benchmarks/scoreboard.py [FOLDER] [--backend LIBRARY@VERSION ...]

FOLDER holds model files, which are scored apart from the 24 bnlearn networks. The run is a benchmark of spot
checks, stored in --out, and the same command resumes it.
"""

import argparse
import json
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

import scoreboard_page
from pydantic import ValidationError
from scoreboard_scores import LARGE, SETTINGS, Plan

import bncheck
from bncheck.backends.selection import select
from bncheck.bench.giving_up import Size
from bncheck.cli import INTERRUPTED, terminal
from bncheck.errors import BncheckError, InputError, unknown
from bncheck.paths import bundled, check_output, write_text
from bncheck.results import store
from bncheck.results.result import Json
from bncheck.tasks import TASKS, split_names, task_names

SUITE_FILE, PLAN_FILE = "scoreboard.toml", "scoreboard.json"
START, END = "\n<!-- scoreboard -->\n", "\n<!-- end of scoreboard -->\n"

Sizes = dict[str, Size]
"""By a model's name or path."""


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add, default = parser.add_argument, "Default: %(default)s."
    add("folder", nargs="?", type=Path, metavar="FOLDER")
    add("--backend", action="append", help="Repeats. Default: every installed library.")
    add("--out", type=Path, default=Path("scoreboard-run"), help=f"The run's folder. {default}")
    add("--render", action="store_true", help="Write the pages from the stored run, and measure nothing.")
    add("--checkout", type=Path, default=Path(__file__).parents[1], help="Holds README.md and docs/.")
    add("--networks", help="Some of the bnlearn networks, separated by commas. Default: all.")
    add("--tasks", default="all", help=f"On the bnlearn networks. {default}")
    add("--folder-tasks", default="read,marginal", help=f"On the folder's models. {default}")
    add("--questions", type=int, default=4, help=f"For each task and network. {default}")
    add(
        "--bulk-questions",
        type=int,
        default=1,
        help=f"For samples, data, files and large networks. {default}",
    )
    add("--rows", type=int, default=500, help=f"In a sample. {default}")
    add("--timeout", type=float, default=1.0, help=f"Seconds for a call. {default}")
    add("--folder-timeout", type=float, default=1.5, help=f"The same, on the folder's models. {default}")
    add("--give-up-after", type=int, default=2, help=f"Timeouts on smaller networks; 0 is never. {default}")
    add("--side-by-side", type=int, default=2, help=f"Backends that run at once. {default}")
    return parser.parse_args(words)


def bnlearn_networks(chosen: str | None) -> Sizes:
    names = tomllib.loads((bundled("benchmarks") / "bnlearn.toml").read_text("utf-8"))["models"]
    for name in split_names(chosen):
        if name not in names:
            raise unknown("bnlearn network", name, names)
    return {name: Size.of(bncheck.load(name)) for name in split_names(chosen) or names}


def models_in(folder: Path) -> tuple[Sizes, int]:
    """The models, and how many other files there are. Each of those is reported."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    files = sorted(path for path in folder.resolve().iterdir() if path.is_file())
    sizes = {}
    for path in files:
        try:
            network = bncheck.load(path)
            network.require_tables()
            sizes[str(path)] = Size.of(network)
        except InputError as error:
            terminal.say(f"Left out {path.name}: {error}", stderr=True)
    if not sizes:
        raise InputError(f"{folder} holds no model that bncheck can read.")
    return sizes, len(files) - len(sizes)


def studies(plan: Plan, sizes: Sizes, tasks: str, timeout: float) -> list[Json]:
    """Each task meets the models from small to large. Where every call is much work, it asks fewer questions."""
    models, names = sorted(sizes, key=sizes.__getitem__), task_names(tasks)
    small = [model for model in models if sizes[model].variables <= LARGE]
    bulk = [name for name in names if TASKS[name].noisy or TASKS[name].takes in ("data", "file")]
    light = [name for name in names if name not in bulk]
    parts = [
        {"models": small, "spot_checks": light, "questions": plan.questions},
        {"models": small, "spot_checks": bulk, "questions": plan.bulk_questions},
        {"models": models[len(small) :], "spot_checks": names, "questions": plan.bulk_questions},
    ]
    shared = {
        "rows": plan.rows,
        "timeout": timeout,
        "give_up_after": plan.give_up_after,
        "side_by_side": plan.side_by_side,
    }
    return [part | shared for part in parts if part["models"] and part["spot_checks"]]


def as_toml(study: Json) -> str:
    """JSON's numbers, strings and arrays are TOML's too."""
    keys = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in study.items()]
    return "".join(["[[study]]\n", *keys])


def measure(options: argparse.Namespace) -> None:
    if any(backend.chosen for backend in select(options.backend)):
        raise InputError("The scoreboard runs each library's default engines. Name no engine in --backend.")
    settings = {name: getattr(options, name) for name in SETTINGS}
    networks = bnlearn_networks(options.networks)
    plan = Plan(networks=list(networks), **settings)
    suite = studies(plan, networks, options.tasks, plan.timeout)
    if options.folder:
        files, plan.left_out = models_in(options.folder)
        plan.folder = options.folder.resolve().name
        suite += studies(plan, files, options.folder_tasks, plan.folder_timeout)
    store.prepare(options.out, "bench")
    write_text(options.out / SUITE_FILE, "\n".join(map(as_toml, suite)))
    with terminal.progress() as progress:
        report = bncheck.benchmark(
            options.out / SUITE_FILE, out=options.out, backends=options.backend, progress=progress
        )
    plan.folder_models = [model for model in report.details["models"] if model not in plan.networks]
    write_text(options.out / PLAN_FILE, plan.model_dump_json(indent=1))


def render(out: Path) -> scoreboard_page.Pages:
    unfinished = f"{out} holds no finished scoreboard. Run the command without --render to finish it."
    try:
        plan = Plan.model_validate_json((out / PLAN_FILE).read_bytes())
    except (OSError, ValidationError):
        raise InputError(unfinished) from None
    report = bncheck.read_report(out)
    if report.unfinished or set(report.details["models"]) != {*plan.networks, *plan.folder_models}:
        raise InputError(unfinished)
    return scoreboard_page.pages(report, plan)


def around_the_block(readme: Path) -> tuple[str, str]:
    """The README before and after the scoreboard's top."""
    text = readme.read_text("utf-8") if readme.is_file() else ""
    before, _, rest = text.partition(START)
    _, end, after = f"\n{rest}".partition(END)
    if not end:
        raise InputError(f"{readme} needs the lines {START.strip()} and {END.strip()}.")
    return before, after


def run(options: argparse.Namespace) -> None:
    page, readme = options.checkout / "docs" / "scoreboard.md", options.checkout / "README.md"
    check_output(page)
    around_the_block(readme)  # Refused now, and not after the measuring.
    if not options.render:
        measure(options)
    pages = render(options.out)
    before, after = around_the_block(readme)
    write_text(page, pages.whole)
    write_text(readme, f"{before}{START}{pages.top}{END}{after}")
    terminal.say(f"Wrote {page}, and its top in {readme}.")


def main(words: Sequence[str]) -> int:
    try:
        run(parse(words))
    except BncheckError as error:
        terminal.say(str(error), stderr=True)
        return 2
    except KeyboardInterrupt:
        terminal.say("The same command resumes the run.", stderr=True)
        return INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
