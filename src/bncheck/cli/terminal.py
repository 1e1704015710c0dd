"""Printing. Users' text is never read as markup, and its control characters are shown, not sent."""

import json
import sys
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bncheck.errors import counted, printable

if TYPE_CHECKING:
    from bncheck.model.network import Network

NOTABLE_RESCALING = 1e-6
"""A row that misses 1 by less was only printed with six or seven digits."""
# Widths in characters.
LEAST_WIDTH = 20
UNLIMITED_WIDTH = 1000
COLUMN_GAP = 2
BAR_WIDTH = 20

PROGRESS_SECONDS = 5
"""Between lines of progress, where there is no terminal to draw a bar on."""
_COLOURS = {"pass": "green", "approximate": "yellow", "inconclusive": "yellow", "unsupported": "dim"}


def text(words: object, style: str = "") -> Text:
    if isinstance(words, Text):
        return words
    return Text(printable(str(words)), style)


def verdict(word: str) -> Text:
    return text(word, _COLOURS.get(word, "bold red"))


def say(
    *parts: object, indent: int = 0, style: str = "", stderr: bool = False, hang: int = 0, wrap: bool = True
) -> None:
    """A paragraph, wrapped to the terminal. Lines after the first are indented by `hang` more."""
    console = Console(stderr=stderr)
    paragraph = Text.assemble(*map(text, parts), style=style)
    width = max(LEAST_WIDTH, console.width - indent - hang)
    lines = list(paragraph.wrap(console, width)) if wrap else [paragraph]
    for i, part in enumerate(lines):
        part.rstrip()
        margin = Text(" " * (indent + hang if i else indent))
        console.print(margin + part if part else part, soft_wrap=True)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Container[int] = (), *, fold: bool = True
) -> None:
    """A table whose columns in `right` are aligned right. Unless cells `fold`, it may outgrow the terminal."""
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, header in enumerate(headers):
        shown.add_column(text(header), justify="right" if i in right else "left", overflow="fold")
    for row in rows:
        shown.add_row(*map(text, row))
    console = Console(width=None if fold else UNLIMITED_WIDTH)
    console.line()
    console.print(shown)
    console.line()


def fits(rows: Sequence[Sequence[object]]) -> bool:
    """Whether a table of these rows needs no cell folded."""
    widths = [max(text(cell).cell_len for cell in column) for column in zip(*rows, strict=True)]
    return sum(widths) + COLUMN_GAP * (len(widths) - 1) <= Console().width


def heading(label: str, network: "Network") -> None:
    say(text(label, "bold"), f": {counted(len(network), 'variable')}, {counted(len(network.arcs), 'arc')}")
    if network.rescaled > NOTABLE_RESCALING:
        say(f"Table rows were rescaled to sum to 1. The worst missed by {network.rescaled:.2g}.", style="dim")


def print_json(document: Any) -> None:
    from bncheck.results.store import plain

    print(json.dumps(plain(document), indent=1), flush=True)


@contextmanager
def progress() -> Iterator[Callable[[int, int, str], None]]:
    """Progress on standard error: a bar on a terminal, and otherwise a line every few seconds."""
    console = Console(stderr=True)
    if not sys.stderr.isatty():
        last = -float("inf")

        def line(done: int, total: int, doing: str) -> None:
            nonlocal last
            if time.monotonic() - last >= PROGRESS_SECONDS:
                last = time.monotonic()
                console.print(text(f"[{done}/{total}] {doing}"), soft_wrap=True)

        yield line
        return
    from rich import progress as bars

    words = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), bars.BarColumn(BAR_WIDTH), bars.MofNCompleteColumn(), words
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda done, total, doing: bar.update(
            task, completed=done, total=total, description=text(doing).plain
        )
