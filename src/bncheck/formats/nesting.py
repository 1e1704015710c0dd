"""Whether the parentheses of a NET or Netica table agree with its declared shape."""

from bncheck.errors import InputError
from bncheck.formats.draft import Shape
from bncheck.model.network import MAX_PARENTS

_PUNCTUATION = dict.fromkeys(b" \t\n\r\f\v,", ord(" ")) | {byte: byte for byte in b"()"}
_TO_WORDS = bytes(_PUNCTUATION.get(byte, ord("x")) for byte in range(256))
"""Keeps the parentheses, and makes each separator a space and each entry a word of x's."""


def check_nesting(name: str, text: str, shape: Shape) -> None:
    """Refuse a table whose parentheses suggest another order of its rows, since it would be read scrambled."""
    if contradicts(text, shape):
        sizes = " x ".join(map(str, shape))
        raise InputError(
            f"The parentheses in the table of {name!r} contradict its shape, {sizes}. List the parents in the "
            "order of the nesting, outermost first. If they are in order already, remove the inner parentheses."
        )


def contradicts(text: str, shape: Shape) -> bool:
    """Whether a parenthesis cuts through a row, or through the rows of one state of a parent.

    The text has the right number of entries. Any level of parentheses may be left out.
    """
    if text.count("(") <= 1:
        return False
    outline = _outline(text)
    for size in reversed(shape):  # Each X is an entry at first, then a row, and so on outwards.
        outline = _unwrapped(outline).replace(b"X" * size, b"#")
        if b"X" in outline:
            return True
        outline = outline.replace(b"#", b"X")
    return False


def _outline(text: str) -> bytes:
    """The parentheses, with an X for each entry. A loop over the entries would slow a large table down."""
    if not text.isascii():  # The translation knows only ASCII spaces.
        text = " ".join(text.split())
    words = text.encode().translate(_TO_WORDS)
    # title() makes the first letter of each word an X, and the other letters are dropped.
    return words.title().translate(None, delete=b"x ")


def _unwrapped(outline: bytes) -> bytes:
    """Without the parentheses around a single X. The depth is bounded, so that time stays linear."""
    for _ in range(MAX_PARENTS + 1):
        if b"(X)" not in outline:
            break
        outline = outline.replace(b"(X)", b"X")
    return outline
