"""The files of a stored run: results.json, each network, and cases.csv for the user's own cases."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bncheck import formats
from bncheck.errors import InputError
from bncheck.model.network import Network
from bncheck.paths import write_text
from bncheck.results.result import Json

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "bncheck-results/1"
RESULTS_FILE = "results.json"
CASES_FILE = "cases.csv"
TABLE_FILE = "results.csv"
DATABASE_FILE = "run.sqlite"
PAGE_FILE = "report.html"
REPRODUCER_SCRIPT, REPRODUCER_NETWORK = "repro.py", "network.json"
"""In the folder of a fault, where `hunt` and `check --shrink` write them and the page reads them."""
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
DATA_SUFFIXES = (".json", ".xml", *TABLE_SUFFIXES)


def prepare(folder: Path, command: str) -> None:
    """Create a run's folder, before any work is done. Another command's run there is never replaced."""
    if folder.suffix.lower() in DATA_SUFFIXES:
        raise InputError(f"A run is stored in a folder, and {folder} is named like a file.")
    create_folder(folder)
    other = command
    if (folder / DATABASE_FILE).exists():
        other = "bench"
    elif (folder / RESULTS_FILE).exists():
        other = read_document(folder).get("command", "check")
    if other != command:
        raise InputError(
            f"{folder} holds a run of {other}, which {command} would replace. Choose another folder."
        )


def create_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the folder {folder}: {error.strerror}.") from error


def plain(value: Any) -> Any:
    """The value in strict JSON's types. NaN and the infinities become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(document: Any, path: Path) -> None:
    write_text(path, json.dumps(plain(document), indent=1) + "\n")


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    from bncheck import tabular

    tabular.write(frame, path)


def read_document(path: Path) -> Json:
    """The results.json of a run, without its format."""
    file = path / RESULTS_FILE if path.is_dir() else path
    try:
        document: Json = json.loads(file.read_bytes())
        found = document.pop("format")
    except OSError as error:
        raise InputError(f"Cannot read the run {file}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not a stored bncheck run.") from error
    if found != FORMAT:
        raise InputError(f"{file} has the format {found!r}; this release reads {FORMAT}.")
    return document


def network_path(folder: Path, digest: str) -> Path:
    """Where a run keeps a network. `models` in its results.json gives each model's digest."""
    return folder / f"network-{digest[:16]}.json.gz"


def save_network(network: Network, folder: Path) -> None:
    path = network_path(folder, network.digest)
    if not path.exists():
        formats.save(network, path)
