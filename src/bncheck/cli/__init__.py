"""The command line: a thin layer over the Python API. Commands import what they need when they run."""

import atexit
import gc
import io
import signal
import sys
import warnings
from typing import Any

import click

from bncheck import __version__
from bncheck.cli import bench, check, data, hunt, listings, model_files, query, show, verify
from bncheck.errors import BncheckError

INTERRUPTED = 128 + signal.SIGINT
"""The status that a shell gives a process which Ctrl-C has ended."""
YOUNG_OBJECTS = 10_000
"""How many new objects start a search for cycles. Python's own number is 700 or 2,000."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal's encoding may lack a name's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(ctx)
        except BncheckError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(error.status)
        except BrokenPipeError:  # click ends quietly.
            raise
        except OSError as error:  # Such as a full disk, which must not look like a failed check.
            click.echo(f"Error: {error}.", err=True)
            sys.exit(BncheckError.status)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bncheck")
def main() -> None:
    """Check Bayesian-network libraries against an exact reference.

    Start with: bncheck check alarm

    MODEL is a file, or a name from `bncheck models`. The exit status is 0 when something was checked and
    nothing failed, 1 for a failure, and 2 for bad input or when nothing could be checked.
    """
    _collect_garbage_seldom()


def _collect_garbage_seldom() -> None:
    """Searching the imported modules for cycles, as they load and at exit, is a seventh of a short command."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)


for _command in (
    check.check,
    query.query,
    data.sample,
    data.fit,
    verify.verify,
    check.edges,
    bench.bench,
    bench.report,
    hunt.hunt,
    show.show,
    model_files.reorder,
    model_files.convert,
    model_files.diff,
    listings.backends,
    listings.models,
):
    main.add_command(_command)
