"""What `hunt` and `check --shrink` wrote for a fault: its script and its network."""

from pathlib import Path
from typing import NamedTuple

from bncheck import formats
from bncheck.reporting import diagram
from bncheck.reporting.folders import file_name
from bncheck.results import store
from bncheck.results.result import HuntResult, Result, ShrunkResult

MOST_CHARACTERS = 30_000
"""A longer script is mostly numbers, and stays in its folder."""


class Reproducer(NamedTuple):
    folder: str
    script: str = ""
    svg: str = ""


def reproducer(result: Result, run: Path | None) -> Reproducer | None:
    """A stored run may have moved, so its faults are looked for in its own folder, `run`."""
    if isinstance(result, HuntResult):
        written, about = result.folder, [result]
    elif isinstance(result, ShrunkResult) and result.shrunk:
        written, about = result.shrunk["folder"], []
    else:
        return None
    name = file_name(written)
    folder = Path(written) if run is None else run / name
    script, network = folder / store.REPRODUCER_SCRIPT, folder / store.REPRODUCER_NETWORK
    if not (script.is_file() and network.is_file()):
        return Reproducer(name)
    source = formats.read_text(script)
    picture = diagram.draw(formats.load(network), about).svg
    return Reproducer(name, source if len(source) <= MOST_CHARACTERS else "", picture)
