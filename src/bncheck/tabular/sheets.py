"""From a user's file to a frame of text cells under the right header, whatever the table is about."""

import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bncheck.errors import InputError, listing
from bncheck.model.matching import candidates
from bncheck.paths import PathLike
from bncheck.tabular import delimited, excel, grid
from bncheck.tabular.cells import unescape
from bncheck.tabular.header import ExpectedHeader

Source = PathLike | pd.DataFrame
_PARQUET = (".parquet", ".pq")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table, indexed by the rows that its user knows. `origin` is the file's path, if there is one."""

    frame: pd.DataFrame
    origin: str = ""
    notes: tuple[str, ...] = ()
    is_text: bool = False
    """Whether the cells were read as text. If not, the columns have the types that their user gave them."""
    saved_index: "pd.Index[Any] | None" = None
    """The index with no name that pandas saved in a Parquet file, for every row of the file."""

    @property
    def own_index(self) -> "pd.Index[Any] | None":
        """The index that the user's DataFrame has or had. A file's row numbers are none."""
        if not self.origin:
            return self.frame.index
        return None if self.saved_index is None else self.saved_index[self.frame.index - 1]

    @cached_property
    def series(self) -> "list[pd.Series[Any]]":
        """The columns, which pandas is slow to take out of a frame."""
        return [column for _, column in self.frame.items()]

    def error(self, message: str, *place: str) -> InputError:
        where = ", ".join(filter(None, (self.origin, *place)))
        return InputError(f"{where}: {message}" if where else message)

    def columns(
        self, names: tuple[str, ...], match: Callable[[object], str], skip: int | None = None
    ) -> dict[str, int]:
        """The position of the column for each of the names that has one, other than at `skip`."""
        exact = set(names)
        found: dict[str, int] = {}
        for position, label in enumerate(self.frame.columns.tolist()):
            if position != skip and (label in exact or candidates(label, names)):
                name = match(label)
                if name in found:
                    raise self.error(f"Columns {found[name] + 1} and {position + 1} are both {name!r}.")
                found[name] = position
        return found


def column_names(frame: pd.DataFrame) -> str:
    """The labels of the columns, for a message."""
    return listing(repr(str(label)) for label in frame.columns)


def load(
    source: Source,
    names: tuple[str, ...],
    *,
    values: Collection[str] = (),
    holds_figures: Callable[[str], bool] = lambda label: False,
) -> Sheet:
    """Read a table whose header has some of `names`, and whose cells may hold `values`.

    In the columns whose label `holds_figures`, a workbook's numbers are taken as their formats show them.
    """
    if isinstance(source, pd.DataFrame):
        return Sheet(source)
    with reading(source):
        if Path(source).suffix.lower() in _PARQUET:
            return _parquet(source)
        frame, notes = _read_text(Path(source), ExpectedHeader(names, values), holds_figures)
    return Sheet(frame, str(source), tuple(notes), is_text=True)


@contextmanager
def reading(source: PathLike) -> Iterator[None]:
    """Turn a failure to read the file into an error that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {source}: {reason}.") from error
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _read_text(
    path: Path, expected: ExpectedHeader, holds_figures: Callable[[str], bool]
) -> tuple[pd.DataFrame, list[str]]:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return excel.read(path, expected, holds_figures)
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError("This kind of spreadsheet cannot be read. Save it as .xlsx or CSV.")
    return grid.below_header(delimited.rows(path, expected), expected, clean=unescape)


def _parquet(source: PathLike) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path, saved_index = Path(source), None
    try:
        frame = pd.read_parquet(path)
        written_by_pandas = pq.ParquetDataset(path).schema.pandas_metadata or {}
        if any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        elif written_by_pandas.get("index_columns"):
            saved_index = frame.index
    except (pa.ArrowException, ValueError, KeyError) as error:
        raise InputError(f"This is not a readable Parquet file ({error}).") from error
    return Sheet(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(source), saved_index=saved_index)
