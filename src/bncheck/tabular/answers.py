"""Long tables of answers: one printed probability in each row, with the question that it answers."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import pandas as pd

from bncheck.errors import InputError, listing
from bncheck.model import naming
from bncheck.model.matching import candidates, fold
from bncheck.model.network import Network
from bncheck.tabular import conditions, event_columns, totals
from bncheck.tabular.cells import conversion_hint, heading
from bncheck.tabular.conditions import Conditions
from bncheck.tabular.ids import is_saved_index
from bncheck.tabular.numerals import Figures, as_text, read_figures
from bncheck.tabular.sheets import Sheet, Source, column_names, load

REQUIRED = ("target", "state", "probability")
COLUMNS = (*REQUIRED, *conditions.COLUMNS)


@dataclass(frozen=True)
class PrintedAnswer:
    row: Hashable
    event: dict[str, str]
    """The state of each target."""
    conditions: Conditions
    printed: str


@dataclass(frozen=True)
class Answers:
    rows: list[PrintedAnswer]
    figures: Figures
    notes: list[str]
    is_float32: bool = False
    """Whether the column says so itself, as one in a DataFrame or a Parquet file can."""


def load_outputs(source: Source, network: Network) -> Sheet:
    """A table of figures, long or wide."""
    labels = event_columns.usual_labels(network)
    states = naming.cell_values(network)

    def holds_figures(label: str) -> bool:
        return "probability" in candidates(label, COLUMNS) or event_columns.names_an_event(network, label)

    names = (*COLUMNS, *naming.headings(network), *labels)
    sheet = load(source, names, values=states, holds_figures=holds_figures)
    return totals.set_aside(_with_flat_header(sheet, network), states)


def _with_flat_header(sheet: Sheet, network: Network) -> Sheet:
    """`bncheck.posteriors` labels its columns `(variable, state)`. A variable's name may be a tuple too."""
    labels = [label if naming.variables_called(network, label) else heading(label) for label in sheet.frame]
    return replace(sheet, frame=sheet.frame.set_axis(list(map(str, labels)), axis=1))


def is_long(sheet: Sheet, network: Network) -> bool:
    """Whether the table has a figure in each row. Otherwise it is wide, with a case in each row."""
    found = {fold(str(label)) for label in sheet.frame.columns}.intersection(REQUIRED)
    if len(found) == len(REQUIRED):
        return True
    own = [name for name in found if not naming.variables_called(network, name)]
    return bool(own) and not event_columns.events(sheet, network)


def read_answers(sheet: Sheet, network: Network) -> Answers:
    columns = sheet.columns(COLUMNS, lambda label: candidates(label, COLUMNS)[0])
    unused = conditions.without(sheet.frame, columns.values())
    unused = unused.loc[:, [not is_saved_index(label) for label in unused.columns]]
    _require_columns(sheet, columns, has_others=len(unused.columns) > 0)
    _refuse_variables(sheet, network, unused)
    conditions.refuse_hidden_conditions(sheet, network, unused)
    texts = {name: as_text(sheet.frame.iloc[:, position]).tolist() for name, position in columns.items()}
    rows = []
    for position, row in enumerate(sheet.frame.index.tolist()):
        cells = {name: column[position] for name, column in texts.items()}
        rows.append(_answer(sheet, network, row, cells))
    figures = read_figures(sheet, columns["probability"])
    is_float32 = str(sheet.frame.dtypes.iloc[columns["probability"]]).lower() == "float32"
    return Answers(rows, figures, notes=[*sheet.notes, *conditions.ignored(unused)], is_float32=is_float32)


def _require_columns(sheet: Sheet, found: Collection[str], *, has_others: bool) -> None:
    # `given` is optional, but with an unknown column present it may only be misnamed.
    needed = [*REQUIRED, "given"] if has_others else REQUIRED
    missing = [name for name in needed if name not in found]
    if missing:
        raise sheet.error(
            f"An answers table has the columns target, state, given and probability. This one lacks "
            f"{listing(missing)}; it has {column_names(sheet.frame)}."
        )


def _refuse_variables(sheet: Sheet, network: Network, unused: pd.DataFrame) -> None:
    for label in unused.columns:
        if naming.variables_called(network, label):
            raise sheet.error(
                f"The column {label!r} is named like a variable, but a table with a figure in each row has "
                "its evidence in the column 'given'. Move it there."
            )


def _answer(sheet: Sheet, network: Network, row: Hashable, cells: dict[str, str]) -> PrintedAnswer:
    try:
        event = conditions.parse_event(network, cells["target"], cells["state"])
    except InputError as error:
        targets = naming.variables_called(network, cells["target"])
        states = [state for name in targets for state in network[name].states]
        hint = conversion_hint(cells["state"], states) if sheet.is_text else ""
        raise sheet.error(f"{error}{hint}", f"row {row}", "columns 'target' and 'state'") from None
    if not cells["probability"]:
        raise sheet.error("The cell is empty.", f"row {row}", "column 'probability'")
    asked = conditions.parse_conditions(network, cells, sheet, row)
    return PrintedAnswer(row=row, event=event, conditions=asked, printed=cells["probability"])
