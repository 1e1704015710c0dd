"""The syntax of DNET: nested `kind name { field = value; };` blocks, lists and strings."""

import re
from dataclasses import dataclass, field

from bncheck.errors import InputError, unknown
from bncheck.formats.blocks import C_COMMENT, ESCAPED_STRING, blocks, mask, unexpected, unmask
from bncheck.formats.draft import Draft, check_count
from bncheck.formats.files import MEGABYTE
from bncheck.formats.text import decode

MAX_INHERITED = 16 * MEGABYTE
"""Every node reads its inherited fields again, so their total length needs a limit of its own."""

_STRING_OR_COMMENT = re.compile(rf"{ESCAPED_STRING}|{C_COMMENT}", re.DOTALL)
_STATEMENT = re.compile(r"(?P<header>[^;{}]*+)\{|(?P<end>\})|(?P<field>[^;{}]*+);")
_NODE = re.compile(r"(?P<define>define\s++)?node\s++(?P<name>\w++)\s*+(?:\((?P<classes>[\w\s,]*+)\))?")
_NODE_AFTER_TEXT = re.compile(r"\snode\s++\w")
_NET = re.compile(r"bnet\s++(?P<name>\w++)")
_FIELD = re.compile(r"(?P<key>\w++)\s*+=(?P<value>[^=]*+)")
# A backslash at the end of a line continues the string after the next line's indent, or after `\|`.
_ESCAPE = re.compile(r"\\(?:\n[ \t]*+(?:\\\|)?|(?P<character>.))")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class DnetBlock:
    """The net or a node. The fields of its `user` blocks are kept apart, and other blocks are skipped."""

    name: str
    line: int
    classes: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    user_fields: dict[str, str] = field(default_factory=dict)


class _Parser:
    def __init__(self, text: str, draft: Draft) -> None:
        self.draft = draft
        self.statements = blocks(text, _STATEMENT, "'name = value;' or a block", draft)
        self.nodes: list[DnetBlock] = []
        self.classes: dict[str, DnetBlock] = {}
        self.inherited = 0

    def net(self) -> DnetBlock:
        first = next(self.statements, None)
        header = _NET.fullmatch((first["header"] or "").strip()) if first else None
        if not header:
            raise unexpected("'bnet NAME {'", first[0] if first else "")
        net = DnetBlock(header["name"], self.draft.line)
        self._fill(net, is_net=True)
        for statement in self.statements:
            if statement[0] != ";":
                raise unexpected("nothing after the net", statement[0])
        return net

    def _next(self) -> re.Match[str]:
        statement = next(self.statements, None)
        if statement is None:
            raise InputError("The file ends before a block's closing brace.")
        return statement

    def _fill(self, block: DnetBlock, *, is_net: bool) -> None:
        """Read up to the block's closing brace."""
        while True:
            statement = self._next()
            if statement["end"]:
                return
            if statement["header"] is None:
                _add_field(block.fields, statement["field"])
            elif statement["header"].split()[:1] not in (["node"], ["define"]):
                self._inner_block(statement["header"], block)
            elif is_net:
                self._node(statement["header"].strip())
            else:
                raise InputError(f"The node {block.name!r} has no closing brace.")

    def _inner_block(self, header: str, owner: DnetBlock) -> None:
        # A field that lost its semicolon would be skipped with the block.
        if "=" in header and "(" in header:
            raise unexpected("'name = value;'", header)
        if _NODE_AFTER_TEXT.search(header):  # The node would be skipped as a block of another kind.
            raise unexpected("nothing before 'node'", header)
        is_user = header.split()[:1] == ["user"]
        depth = 1
        while depth:
            statement = self._next()
            if statement["end"]:
                depth -= 1
            elif statement["header"] is not None:
                depth += 1
                if _NODE.match(statement["header"]):
                    raise InputError("A block before this node has no closing brace.")
            elif is_user:
                key, _, value = statement["field"].partition("=")
                owner.user_fields[key.strip()] = value.strip()

    def _node(self, text: str) -> None:
        header = _NODE.fullmatch(text)
        if not header:
            raise unexpected("'node NAME {', with no spaces in the name", text)
        node = DnetBlock(header["name"], self.draft.line, items(header["classes"] or ""))
        self._fill(node, is_net=False)
        self._inherit(node)
        if header["define"]:
            self.classes[node.name] = node
        else:
            self.nodes.append(node)
        check_count(max(len(self.nodes), len(self.classes)))

    def _inherit(self, node: DnetBlock) -> None:
        """Give the node the fields of its classes that it does not set itself."""
        own = set(node.fields)
        for name in node.classes:
            if name not in self.classes:
                raise unknown("class", name, self.classes, f" of {node.name}")
            for key, value in self.classes[name].fields.items():
                self.inherited += len(key) + len(value)
                if key not in own and node.fields.setdefault(key, value) != value:
                    raise InputError(f"The classes of {node.name!r} disagree on {key!r}. Set it in the node.")
            if self.inherited > MAX_INHERITED:
                limit = MAX_INHERITED // MEGABYTE
                raise InputError(f"The nodes inherit more than {limit} MB of text, which is the limit.")


def _add_field(fields: dict[str, str], text: str) -> None:
    if not text:  # The semicolon after a block.
        return
    match = _FIELD.fullmatch(text)
    if not match:
        raise unexpected("'name = value;'", text)
    if match["key"] in fields:
        raise InputError(f"{match['key']!r} is given twice.")
    fields[match["key"]] = match["value"].strip()


def parse(data: bytes, draft: Draft) -> tuple[DnetBlock, list[DnetBlock]]:
    """The net and its nodes."""
    parser = _Parser(mask(decode(data), _STRING_OR_COMMENT), draft)
    return parser.net(), parser.nodes


def items(value: str) -> list[str]:
    """The entries of a list, however it is nested. An entry that is left empty keeps its place."""
    flat = value.replace("(", " ").replace(")", " ")
    return [item.strip() for item in flat.split(",")] if flat.strip() else []


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape["character"], escape["character"] or ""), text)


def string(masked: str) -> str:
    return unescape(unmask(masked))
