"""The command `query`."""

import sys
from typing import Any

import click

import bncheck
from bncheck.cli import options


@click.command()
@click.argument("model")
@click.argument("targets", nargs=-1, metavar="TARGET...")
@options.given
@options.do_and_likelihood
@click.option("--joint", is_flag=True, help="The joint posterior of the targets.")
@click.option(
    "--map",
    "most_probable",
    is_flag=True,
    help="The most probable states of the targets, or with none the MPE.",
)
@click.option("--exact", is_flag=True, help="Print the reference's answer in fractions.")
@click.option(
    "--simulate",
    type=click.IntRange(1),
    metavar="N",
    help="Also estimate by rejection from N rows, with the counts.",
)
@options.together(options.backends, options.tolerance, options.rows, options.reading, options.as_json)
def query(
    model: str,
    targets: tuple[str, ...],
    given: tuple[str, ...],
    do: tuple[str, ...],
    likelihood: tuple[str, ...],
    normalize: bool,
    parent_order: str | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Ask one question of each library and of the reference.

    With no target, every unobserved variable is one. For the reference alone, add --backend reference.
    """
    from bncheck.api.invocation import invocation
    from bncheck.api.models import load_labelled
    from bncheck.api.posing import as_asked, impossible, pose, split_do
    from bncheck.cli import answers, terminal
    from bncheck.model.items import parse_do, parse_given, parse_likelihood

    network = load_labelled(model, normalize=normalize, parent_order=parent_order)
    observed, forced = parse_given(network, given), parse_do(network, do)
    weights = parse_likelihood(network, likelihood) or None
    with terminal.progress() as progress:
        report = bncheck.compare(
            network, targets, observed, do=forced, likelihood=weights, progress=progress, **keywords
        )
    # `compare` saw only the loaded network, and the run is to name its file.
    loading = invocation(models=[model], normalize=normalize, parent_order=parent_order)
    report.details["arguments"] |= loading["arguments"]
    if as_json:
        terminal.print_json(report.to_json())
    else:
        answers.show(report, network.name)
    if report.details["reference"]["impossible"]:
        hard, soft = split_do(network, forced)
        raise impossible(as_asked(pose(network, "evidence", (), observed, hard, weights), soft))
    sys.exit(1 if report.failures else 0)
