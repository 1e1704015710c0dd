"""Hugin's NET language, also written by SamIam, bnlearn, pgmpy and aGrUM."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from bncheck.errors import InputError, listing
from bncheck.formats.blocks import (
    ESCAPED_STRING,
    attributes,
    blocks,
    mask,
    quoted,
    title,
    unbracketed,
    unmask,
)
from bncheck.formats.draft import Draft, Shape, check_count
from bncheck.formats.names import NAME_PROPERTY, identifiers, refuse_names, warn_renamed
from bncheck.formats.nesting import check_nesting
from bncheck.formats.numbers import floats, nested, shaped
from bncheck.formats.text import QUOTED_TEXT, decode
from bncheck.model.legend import Legend, edge_text, legend_of
from bncheck.model.network import Floats, Network

_STRING_OR_COMMENT = re.compile(rf"{ESCAPED_STRING}|%[^\n]*+", re.DOTALL)
# aGrUM leaves states such as [0;1[ unquoted, so a semicolon inside a flat list does not end it.
_VALUE = r"\([^(){}]*+\)(?=\s*+;)|(?>(?:[^;{}=]++|==|(?<=[<>!])=)*)"
_ATTRIBUTE = re.compile(rf"(?P<key>[^\s=;{{}}()]++)\s*+=\s*+(?P<value>{_VALUE})\s*+;")
_BLOCK = re.compile(
    rf"""{_ATTRIBUTE.pattern} | class \s++ (?P<class>[^\s{{}}]++) \s*+ \{{ | (?P<end>\}})
    | (?: potential \s*+ \( (?P<family>[^(){{}}]*+) \) \s*+ | (?P<header>\w[^{{}}]*+) )
      \{{ (?P<body>[^{{}}]*+) \}}""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r'\\([\\"n])')
_QUOTED_HEADER = 80  # A message quotes a header at more length, since the node's name comes last.


@dataclass(frozen=True)
class _Potential:
    line: int
    head: str
    """What stands before the bar."""
    parents: str
    attributes: dict[str, str]


def read(data: bytes, draft: Draft) -> None:
    draft.normalize = True  # Hugin takes a row as weights.
    potentials = _read_blocks(mask(decode(data), _STRING_OR_COMMENT), draft)
    potentials = [potential for potential in potentials if not draft.is_utility(_text(potential.head))]
    has_tables = any("data" in potential.attributes for potential in potentials)
    for potential in potentials:
        _define(potential, has_tables, draft)


def _read_blocks(text: str, draft: Draft) -> list[_Potential]:
    """Declare the nodes. The potentials are returned, since one may come before its nodes."""
    potentials = []
    in_class = False
    for block in blocks(text, _BLOCK, "a complete net, node or potential", draft):
        if block["class"] and not (in_class or draft.name or draft.states):
            draft.name = _text(block["class"])
            in_class = True
        elif block["end"] and in_class:
            in_class = False
        elif block["family"] is not None:
            head, _, parents = block["family"].partition("|")
            potentials.append(_Potential(draft.line, head.strip(), parents, _attributes(block, draft)))
            check_count(len(potentials))
        elif block["header"]:
            _declare(block["header"].split(), _attributes(block, draft), draft)
        elif not (block["key"] and in_class):  # A class's own attributes are skipped.
            raise InputError(f"Expected a node or a potential, found {block[0][:QUOTED_TEXT]!r}.")
    if in_class:
        raise InputError("The class has no closing brace.")
    return potentials


def _attributes(block: re.Match[str], draft: Draft) -> dict[str, str]:
    return attributes(block, "body", _ATTRIBUTE, ("states", "data"), draft)


def _declare(header: list[str], fields: dict[str, str], draft: Draft) -> None:
    match header:
        case ["net"]:
            draft.name = _text(fields.get("name", ""))
        case ["node", name] | ["discrete", "node", name]:
            _declare_node(_text(name), fields, draft)
        case ["utility", name]:
            draft.leave_out_utility(_text(name))
        case ["node", _, *_] | ["discrete", "node", _, *_]:
            name = " ".join(header[header.index("node") + 1 :])[:_QUOTED_HEADER]
            raise InputError(
                f"A name in a NET file may not hold spaces, as {name!r} does. Use underscores in their place."
            )
        case _:
            found = " ".join(header)[:_QUOTED_HEADER]
            raise InputError(f"Only discrete chance nodes are supported, not {found!r}.")


def _declare_node(name: str, fields: dict[str, str], draft: Draft) -> None:
    edges = fields.get("state_values", "") if fields.get("subtype") == "interval" else ""
    legend = Legend(
        title(fields.get("label", ""), _unescaped), edges=tuple(floats(unbracketed(edges)).tolist())
    )
    draft.declare(name, _states(fields), legend)
    if NAME_PROPERTY in fields:
        draft.restore_names(name, {NAME_PROPERTY: _text(fields[NAME_PROPERTY])})


def _states(fields: dict[str, str]) -> list[str]:
    """A node's labels. A numbered or interval node may leave them empty, and then its values serve."""
    labels = _list(fields.get("states", ""))
    if any(labels):
        return labels
    values = _list(fields.get("state_values", ""))
    if fields.get("subtype") == "interval":
        values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return values or [str(code) for code in range(len(labels))]


def _define(potential: _Potential, has_tables: bool, draft: Draft) -> None:
    draft.line = potential.line
    if len(potential.head.split()) != 1:
        raise InputError(f"A potential is for one variable; this is for ({potential.head[:QUOTED_TEXT]}).")
    name = _text(potential.head)
    data = potential.attributes.get("data")
    if data is None and potential.attributes:
        found = listing(potential.attributes)
        raise InputError(f"The potential of {name!r} has {found}, but no numbers (data).")
    draft.define(name, _list(potential.parents), partial(_table, name, data, has_tables))


def _table(name: str, data: str | None, has_tables: bool, shape: Shape) -> Floats | None:
    """Hugin takes an empty potential as uniform. A file with no data at all is a structure."""
    if data is None:
        return np.broadcast_to(1 / shape[-1], shape) if has_tables else None
    table = shaped(name, unbracketed(data), shape)
    check_nesting(name, data, shape)
    return table


def _list(value: str) -> list[str]:
    return [_text(item) for item in unbracketed(value).split()]


def _text(masked: str) -> str:
    return _unescaped(unmask(masked))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], text)


def write(network: Network) -> Iterator[str]:
    refuse_names(network, "NET")
    ids = identifiers(network.names, re.ASCII, "net")
    warn_renamed("NET", ids)
    yield f"net\n{{\n    name = {quoted(network.name)};\n}}"
    for v in network:
        legend = legend_of(v)
        yield f"\nnode {ids[v.name]}\n{{\n    label = {quoted(legend.title or v.name)};"
        yield f"    states = ({' '.join(map(quoted, v.states))});"
        if legend.rising_edges:
            yield "    subtype = interval;"
            yield f"    state_values = ({' '.join(map(edge_text, legend.rising_edges))});"
        if ids[v.name] != v.name:
            yield f"    {NAME_PROPERTY} = {quoted(v.name)};"
        yield "}"
    for v in network:
        given = f" | {' '.join(ids[parent] for parent in v.parents)}" if v.parents else ""
        yield f"\npotential ({ids[v.name]}{given})\n{{\n    data ="
        yield "\n".join(nested(v.table, brackets=("(", ")"), separator="", indent=8)) + ";\n}"
