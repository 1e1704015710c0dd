"""Times bncheck beside the libraries: one run, one thread, the public API, set-up included.

    python benchmarks/speed.py [--seed N] [--observed P] [--network NAME ...] [--compiled-knowledge PYTHON]
                               [PART ...]

Each line gives both times, their ratio and its target. Times are the processor's, or the clock's where
another process does the work. `each_case` and `one_target` put fresh cases to a network and an engine that
are both warm. Elsewhere, every timed call gets a network that no earlier call has seen. The parts that go
network by network end in Markdown tables. The exit status is 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import sys
import warnings
from collections.abc import Sequence

from bncheck.backends.limits import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)  # BLAS and torch count their threads when they are imported.

from speed_parts import inference, other_work
from speed_parts.measuring import BNLEARN, Line, Settings

import bncheck

PARTS = {part.__name__: part for part in (*inference.PARTS, *other_work.PARTS)}
MOST_OBSERVED = 0.9
"""With more, few cases on a small network have a variable left to ask about."""


def figure(value: float) -> str:
    """Two significant digits, or a whole number if it has more."""
    return f"{value:,.0f}" if round(value, 1) >= 10 else f"{value:#.2g}"


def markdown(lines: Sequence[Line]) -> str:
    """The lines that go network by network as two tables: a summary, and each ratio with bncheck's time."""
    by_work: dict[str, dict[str, Line]] = {}
    for line in lines:
        by_work.setdefault(line.work, {})[line.network] = line
    rows = ["| Work | Networks | Times as fast | Geometric mean |", "|---|--:|--:|--:|"]
    for work, found in by_work.items():
        ratios = [line.ratio for line in found.values()]
        extremes = f"{figure(min(ratios))} to {figure(max(ratios))}"
        rows.append(f"| {work} | {len(ratios)} | {extremes} | {figure(statistics.geometric_mean(ratios))} |")

    def cell(line: Line | None) -> str:
        return "" if line is None else f"{figure(line.ratio)} ({figure(line.ours * 1000)} ms)"

    rows += ["", f"| Network | {' | '.join(by_work)} |", "|---|" + "--:|" * len(by_work)]
    for name in dict.fromkeys(line.network for line in lines):
        rows.append(f"| {name} | {' | '.join(cell(found.get(name)) for found in by_work.values())} |")
    return "\n".join(rows)


def parse_arguments() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--observed", type=float, default=0.2, metavar="P", help="the share of the variables")
    parser.add_argument(
        "--network",
        action="append",
        choices=BNLEARN,
        metavar="NAME",
        help="in place of all 24; may be repeated",
    )
    parser.add_argument("--compiled-knowledge", metavar="PYTHON", help="a Python that has that library")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    if not 0 <= arguments.observed <= MOST_OBSERVED:
        parser.error(f"--observed is from 0 to {MOST_OBSERVED}")
    python = arguments.compiled_knowledge
    if python is not None and not shutil.which(python):
        parser.error(f"there is no program {python}")
    settings = Settings(
        seed=arguments.seed,
        observed=arguments.observed,
        networks=arguments.network or BNLEARN,
        compiled_knowledge=python,
    )
    return arguments.parts or list(PARTS), settings


def import_everything() -> None:
    """Make a first call of each kind, so that no import is timed."""
    for library in ("pgmpy", "pomegranate", "pyagrum"):
        bncheck.posteriors("asia", bncheck.sample("asia", 2)[["smoke"]], backend=library)
    bncheck.fit("asia", bncheck.sample("asia", 2))
    bncheck.query("asia", "smoke")


def main() -> int:
    parts, settings = parse_arguments()
    warnings.simplefilter("ignore")
    import_everything()
    sys.modules["pyagrum"].setNumberOfThreads(1)
    print(f"{'':56}{'bncheck':>11}{'other':>11}{'ratio':>9}{'target':>8}")
    lines = []
    for part in parts:
        for line in PARTS[part](settings):
            lines.append(line)
            label = f"{line.work}, {line.network}" if line.network else line.work
            times = f"{line.ours * 1000:9.2f}ms{line.theirs * 1000:9.2f}ms"
            note = "  MISSED" if line.missed else ""
            print(f"{label:56}{times}{line.ratio:9.3g}{line.target:8.3g}{note}", flush=True)
    by_name = [line for line in lines if line.network]
    if by_name:
        print(f"\n{markdown(by_name)}")
    return 1 if any(line.missed for line in lines) else 0


if __name__ == "__main__":
    sys.exit(main())
