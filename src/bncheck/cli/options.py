"""Options that mean the same in every command. Their values are the Python API's keyword arguments."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

LARGEST_SEED = 2**31 - 2
"""Every library accepts a seed up to this."""


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _pairs(_context: click.Context, _parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    for item in items:
        if "=" not in item:
            raise click.BadParameter(f"expected NAME=VALUE, not {item!r}.")
    return dict(item.split("=", 1) for item in items)


def not_empty(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    """An unset shell variable must not lose an output, or send it into the current folder."""
    if path == "":
        raise click.BadParameter("the name is empty.")
    return path


_SPEC = "library[@version or interpreter][/engine], `reference`, or an adapter's path."

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
output = click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
out = click.option("--out", metavar="DIR", callback=not_empty, help="Store the run in this folder.")
targets = click.option(
    "--target", "targets", multiple=True, metavar="X", help="Ask for X in each case. Repeats."
)
given = click.option("--given", multiple=True, metavar="X=x", help="Evidence. Repeats.")
do_and_likelihood = together(
    click.option(
        "--do",
        multiple=True,
        metavar="X=x",
        help="Set X by intervention: to a state, or as X=0.5,0.5 to a probability for each. Repeats.",
    ),
    click.option(
        "--likelihood", multiple=True, metavar="X=0.8,0.2", help="A weight for each state of X. Repeats."
    ),
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, LARGEST_SEED),
    metavar="N",
    default=0,
    help="Fixes what is drawn. Default: 0.",
)
tasks = click.option(
    "--task",
    "tasks",
    multiple=True,
    metavar="NAME",
    help="A task from `bncheck backends`, or `all`. Repeats.",
)
tolerance = click.option("--tolerance", type=float, metavar="X", help="An absolute error above X is wrong.")
rows = click.option(
    "--rows", type=int, metavar="N", help="Rows or draws for each sampler. Default: by engine and model."
)
engine_options = click.option(
    "--option",
    "options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_pairs,
    help="Set an engine's option. Repeats.",
)
_memory = click.option(
    "--memory", metavar="SIZE", help="The limit for a library, such as 500MB. Default: 4GB."
)


def _timeout(default: float | None, unless: str = "") -> Callable[[F], F]:
    words = f"The limit for any one question. Default: 60{unless}."
    return click.option("--timeout", type=float, default=default, metavar="SECONDS", help=words)


backends = together(
    click.option(
        "--backend",
        "backends",
        multiple=True,
        metavar="BACKEND",
        help=f"{_SPEC} Repeats. Default: every installed library.",
    ),
    click.option("--all-engines", is_flag=True, help="Run every engine, not only each task's default."),
    engine_options,
    seed,
    _timeout(None, unless=", except in a suite or a hunt, which has its own"),
    _memory,
)
one_backend = together(
    click.option("--backend", default="reference", metavar="BACKEND", help=f"{_SPEC} Default: reference."),
    engine_options,
    seed,
    _timeout(60),  # Given a limit, the API runs the library in a worker.
    _memory,
)
reading = together(
    click.option("--normalize", is_flag=True, help="Rescale table rows that do not sum to 1."),
    click.option(
        "--parent-order",
        type=click.Choice(["standard", "agrum"]),
        help="For XDSL and UAI files that aGrUM wrote.",
    ),
)
