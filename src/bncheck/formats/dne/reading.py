"""From Netica's nodes to variables and tables."""

import math
import re
from functools import partial

import numpy as np

from bncheck.errors import InputError, listing
from bncheck.formats.blocks import title, unbracketed
from bncheck.formats.dne.syntax import DnetBlock, items, parse, string, unescape
from bncheck.formats.draft import Draft, Shape
from bncheck.formats.names import NAME_PROPERTY
from bncheck.formats.nesting import check_nesting
from bncheck.formats.numbers import certain, floats, shaped
from bncheck.formats.text import QUOTED_WORD
from bncheck.model.legend import Intervals, Legend, edge_text, interval_names
from bncheck.model.network import ROUNDING, Floats

MAX_COUNTED_STATES = 1_000_000
"""`numstates` makes any number of states from a few characters, so their total needs a limit of its own."""

_INNERMOST_LIST = re.compile(r"\(([^()]*+)\)")
_COUNT = re.compile(r"[0-9]{1,12}")
_STATE_INDEX = re.compile(r"#([0-9]{1,12})")
_IMPOSSIBLE = "@imposs"


def read(data: bytes, draft: Draft) -> None:
    net, nodes = parse(data, draft)
    draft.name = _own_fields(net).get(NAME_PROPERTY, net.name)
    variables = _nature_nodes(nodes, draft)
    _check_counted_states(variables, draft)
    for node in variables:
        draft.line = node.line
        _declare(node, draft)
    constants = {node.name for node in nodes if node.fields.get("kind") == "CONSTANT"}
    untabled = [node.name for node in variables if node.fields.keys().isdisjoint({"probs", "functable"})]
    has_tables = len(untabled) < len(variables)
    for node in variables:
        draft.line = node.line
        # A constant has one value, so it adds no rows to its child's table.
        parents = [name for name in items(node.fields.get("parents", "")) if name not in constants]
        draft.define(node.name, parents, partial(_table, node, has_tables, draft))
    if untabled and has_tables:
        draft.notes.append(f"Nodes that have no table were made uniform: {listing(untabled)}.")
    observed = [node.name for node in variables if node.fields.keys() & {"evidence", "likelihood", "value"}]
    if observed:
        draft.notes.append(f"The findings saved with the model are not entered: {listing(observed)}.")


def _own_fields(block: DnetBlock) -> dict[str, str]:
    """The fields in which bncheck keeps the names that are not identifiers."""
    return {key: string(value) for key, value in block.user_fields.items() if key.startswith(NAME_PROPERTY)}


def _nature_nodes(nodes: list[DnetBlock], draft: Draft) -> list[DnetBlock]:
    variables = []
    for node in nodes:
        draft.line = node.line
        kind = node.fields.get("kind", "NATURE")
        if re.search("[1-9]", node.fields.get("delays", "")):
            raise InputError(f"{node.name!r} has a link with a time delay. Expand time in Netica first.")
        if kind == "NATURE":
            variables.append(node)
        elif kind == "UTILITY":
            draft.leave_out_utility(node.name)
        elif kind != "CONSTANT":
            raise InputError(f"{node.name!r} is a {kind.lower()} node. Only nature nodes are supported.")
    return variables


def _counted_states(node: DnetBlock) -> int:
    count = node.fields.get("numstates", "0")
    if not _COUNT.fullmatch(count):
        raise InputError(f"Expected a number of states for {node.name!r}, found {count[:QUOTED_WORD]!r}.")
    return int(count)


def _check_counted_states(nodes: list[DnetBlock], draft: Draft) -> None:
    total = 0
    for node in nodes:
        draft.line = node.line
        total += _counted_states(node)
        if total > MAX_COUNTED_STATES:
            raise InputError(f"numstates gives more than {MAX_COUNTED_STATES:,} states, which is the limit.")


def _declare(node: DnetBlock, draft: Draft) -> None:
    levels = floats(unbracketed(node.fields.get("levels", ""))).tolist()
    is_continuous = node.fields.get("discrete") == "FALSE"
    if is_continuous and not levels:
        raise InputError(f"{node.name!r} is continuous and has no levels. Discretize it in Netica first.")
    legend = Legend(
        title=title(node.fields.get("title", ""), unescape),
        state_titles=tuple(title(item, unescape) for item in items(node.fields.get("statetitles", ""))),
        edges=tuple(levels) if is_continuous else (),
    )
    states = [string(item) for item in items(node.fields.get("states", ""))]
    states = states or _unnamed_states(node, legend, levels)
    if _counted_states(node) not in (0, len(states)):
        raise InputError(f"{node.name!r} declares {_counted_states(node)} states and has {len(states)}.")
    draft.declare(node.name, states, legend)
    draft.restore_names(node.name, _own_fields(node))


def _unnamed_states(node: DnetBlock, legend: Legend, levels: list[float]) -> list[str]:
    """States go by their titles if they have no names, or else by their intervals, values or indices."""
    titles = legend.state_titles
    if titles and all(titles) and len(set(titles)) == len(titles):
        return list(titles)
    if legend.edges:
        return interval_names(legend.edges, "to")
    if levels:
        return [edge_text(level) for level in levels]
    return [f"#{code}" for code in range(_counted_states(node) or len(titles))]


def _table(node: DnetBlock, has_tables: bool, draft: Draft, shape: Shape) -> Floats | None:
    """A file with no table at all is a structure."""
    probs, functable = node.fields.get("probs"), node.fields.get("functable")
    if functable is not None and (probs is None or node.fields.get("chance") == "DETERMIN"):
        return _function_table(node, functable, draft, shape)
    if probs is None:
        if "equation" in node.fields:
            raise InputError(f"{node.name!r} has an equation and no table. Run Equation to Table in Netica.")
        return np.broadcast_to(1 / shape[-1], shape) if has_tables else None
    if "#" in probs:  # Each row is the index of its certain state.
        return _function_table(node, probs, draft, shape)
    table = _probabilities(node.name, probs.replace(_IMPOSSIBLE, "0"), shape)
    if _IMPOSSIBLE in probs:
        _fill_impossible_rows(node.name, table, probs, draft)
    return table


def _probabilities(name: str, text: str, shape: Shape) -> Floats:
    """A table that is flat or nested. Old files leave out the last state of each row."""
    *parent_sizes, size = shape
    row_count = math.prod(parent_sizes)
    numbers = unbracketed(text)
    is_short = size > 1 and text.count(",") + 1 == row_count * (size - 1)
    width = size - 1 if is_short else size
    table = shaped(name, numbers, (*parent_sizes, width))
    # A nested table has a list for each row, and a flat one a single list.
    lengths = {row[1].count(",") + 1 for row in _INNERMOST_LIST.finditer(text)}
    if lengths not in ({width}, {table.size}):
        raise InputError(f"Each row of {name!r} must have {size} numbers, one for each state.")
    check_nesting(name, text, table.shape)
    if not is_short:
        return table
    with np.errstate(over="ignore", invalid="ignore"):
        rest = 1 - table.sum(axis=-1, keepdims=True)
    rest[(rest < 0) & (rest >= -ROUNDING)] = 0
    return np.concatenate([table, rest], axis=-1)


def _fill_impossible_rows(name: str, table: Floats, probs: str, draft: Draft) -> None:
    """Make a row uniform if the file says only that its parents' states cannot occur together."""
    marks = np.array([item == _IMPOSSIBLE for item in unbracketed(probs).split()])
    impossible = marks.reshape(*table.shape[:-1], -1).all(axis=-1)
    if impossible.any():
        table[impossible] = 1 / table.shape[-1]
        draft.notes.append(f"The rows of {name!r} that are marked impossible were made uniform.")


def _function_table(node: DnetBlock, text: str, draft: Draft, shape: Shape) -> Floats:
    """One result for each row: a state, its index after `#`, or a continuous node's value."""
    results = items(text)
    edges = draft.legends[node.name].edges
    intervals = Intervals.between(edges) if edges else None
    codes = dict(draft.codes(node.name))
    for result in sorted(set(results) - codes.keys() - {_IMPOSSIBLE}):
        index = _STATE_INDEX.fullmatch(result)
        if index and int(index[1]) < shape[-1]:
            codes[result] = int(index[1])
        elif intervals:
            codes[result] = _interval_code(node.name, result, intervals)
    has_impossible_rows = _IMPOSSIBLE in results
    if has_impossible_rows:
        codes[_IMPOSSIBLE] = 0
    table = certain(node.name, results, codes, shape)
    check_nesting(node.name, "".join(text.split()), shape[:-1])  # A state's name may hold spaces.
    if has_impossible_rows:
        _fill_impossible_rows(node.name, table, text, draft)
    return table


def _interval_code(name: str, value: str, intervals: Intervals) -> int:
    code = intervals.code(shaped(name, value, (1,))[0])
    if code is None:
        raise InputError(f"The value {value} in the table of {name!r} is outside its levels.")
    return code
