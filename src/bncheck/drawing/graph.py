"""A network as SVG. Its colours are attributes, so the file stands alone and a page's style sheet can override them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from bncheck.drawing.layout import Box, GraphLayout, Point, Size, lay_out
from bncheck.errors import printable

Mark = Literal["plain", "given", "approximate", "wrong"]

MOST_VARIABLES = 500
"""A larger graph takes long to lay out, and nobody can read it."""
LINE_LETTERS = 12
"""A longer name is broken between its words."""
MOST_BARS = 12
ROUNDS_TO_ZERO = 0.00005

# Lengths in pixels.
FONT_SIZE = 12
LETTER_WIDTH = 7.25
"""Of the widest common monospaced font."""
LINE_HEIGHT = 14
PADDING = 4
CORNER = 7
BAR_WIDTH, BAR_HEIGHT = 60, 9
ARROWHEAD_DOWN, ARROWHEAD_RIGHT = "l-3 -7h6z", "l-7 -3v6z"

INK, PAPER, ARC_COLOUR, BAR_COLOUR = "#1c2128", "#fff", "#7b848f", "#0072b2"
STYLES: dict[Mark, dict[str, str]] = {
    "plain": {"fill": PAPER, "stroke": ARC_COLOUR},
    "given": {"fill": "#e4e7eb", "stroke": INK, "stroke-dasharray": "4 2"},
    "approximate": {"fill": "#ffe69a", "stroke": "#9a6c00", "stroke-width": "1.5"},
    "wrong": {"fill": "#ffc9c4", "stroke": "#a4161a", "stroke-width": "3"},
}


@dataclass(frozen=True)
class Node:
    name: str
    mark: Mark = "plain"
    bars: Mapping[str, float] = field(default_factory=dict)
    """The probability of each state."""


def svg(title: str, nodes: Sequence[Node], arcs: Iterable[tuple[str, str]]) -> str:
    """The nodes, and those of the arcs that join two of them."""
    index = {node.name: i for i, node in enumerate(nodes)}
    drawn = [(index[a], index[b]) for a, b in arcs if a in index and b in index]
    layout = lay_out([_size(node) for node in nodes], drawn)
    width, height = f"{layout.width:.0f}", f"{layout.height:.0f}"
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height, role="img")
    root.attrib |= {
        "viewBox": f"0 0 {width} {height}",
        "aria-label": f"The graph of {printable(title)}",
        "font-family": "ui-monospace, Menlo, Consolas, monospace",
        "font-size": str(FONT_SIZE),
        "fill": INK,
    }
    SubElement(root, "rect", {"class": "paper"}, width=width, height=height, fill=PAPER)
    _draw_arcs(root, layout)
    for node, box in zip(nodes, layout.boxes, strict=True):
        _draw_node(root, node, box)
    return tostring(root, encoding="unicode")


def with_neighbours(names: Iterable[str], arcs: Iterable[tuple[str, str]]) -> list[str]:
    """The names, and then their parents and children."""
    chosen = dict.fromkeys(names)
    near = [name for arc in arcs if not chosen.keys().isdisjoint(arc) for name in arc]
    return list(dict.fromkeys([*chosen, *near]))


def _draw_arcs(root: Element, layout: GraphLayout) -> None:
    lines = "".join(_line(points, layout.downward) for points in layout.arcs)
    arrowhead = ARROWHEAD_DOWN if layout.downward else ARROWHEAD_RIGHT
    heads = "".join(f"M{_at(end)}{arrowhead}" for end in sorted({points[-1] for points in layout.arcs}))
    SubElement(root, "path", d=lines, fill="none", stroke=ARC_COLOUR)
    SubElement(root, "path", d=heads, fill=ARC_COLOUR)


def _line(points: Sequence[Point], downward: bool) -> str:
    """Straight through each layer, and from one layer to the next with rounded corners."""
    dx, dy = (0, CORNER) if downward else (CORNER, 0)
    steps = [f"M{_at(points[0])}L{_at(points[1])}"]
    for (x0, y0), (x1, y1), end in zip(points[1::2], points[2::2], points[3::2], strict=False):
        steps.append(
            f"C{_at((x0 + dx, y0 + dy))} {_at((x1 - 2 * dx, y1 - 2 * dy))} {_at((x1, y1))}L{_at(end)}"
        )
    return "".join(steps)


def _draw_node(root: Element, node: Node, box: Box) -> None:
    group = SubElement(root, "g", {"class": node.mark}, transform=f"translate({_at((box.x, box.y))})")
    SubElement(group, "title").text = printable(node.name)
    size = {"width": f"{box.width:.0f}", "height": f"{box.height:.0f}"}
    SubElement(group, "rect", size | STYLES[node.mark], rx="5")
    lines = _name_lines(node)
    for line, words in enumerate(lines):
        label = _text(group, words, box.width / 2, line, "middle")
        if node.bars:
            label.set("font-weight", "bold")
    rows = _bar_rows(node)
    bar_start = box.width - PADDING - _widest(figure for _, _, figure in rows) - PADDING - BAR_WIDTH
    for line, (state, probability, figure) in enumerate(rows, len(lines)):
        _text(group, state, PADDING, line, "start")
        _text(group, figure, box.width - PADDING, line, "end")
        place = {"x": f"{bar_start:.0f}", "y": str(_baseline(line) - BAR_HEIGHT), "height": str(BAR_HEIGHT)}
        SubElement(group, "rect", place, width=str(BAR_WIDTH), fill=BAR_COLOUR, opacity="0.15")
        SubElement(group, "rect", place, width=f"{BAR_WIDTH * probability:.1f}", fill=BAR_COLOUR)


def _text(group: Element, words: str, x: float, line: int, anchor: str) -> Element:
    element = SubElement(group, "text", {"text-anchor": anchor}, x=f"{x:.0f}", y=str(_baseline(line)))
    element.text = words
    return element


def _baseline(line: int) -> int:
    return PADDING + FONT_SIZE - 1 + line * LINE_HEIGHT


def _size(node: Node) -> Size:
    lines, rows = _name_lines(node), _bar_rows(node)
    width = _widest(lines)
    if rows:
        states, _, figures = zip(*rows, strict=True)
        width = max(width, _widest(states) + PADDING + BAR_WIDTH + PADDING + _widest(figures))
    return round(width + 2 * PADDING), (len(lines) + len(rows)) * LINE_HEIGHT + 2 * PADDING


def _name_lines(node: Node) -> list[str]:
    """The whole name. Above bars there is room for twice as much on a line."""
    most = 2 * LINE_LETTERS if node.bars else LINE_LETTERS
    lines: list[str] = []
    for word in re.split(r"(?<=[_ -])(?=[^_ -])|(?<=[a-z])(?=[A-Z])", printable(node.name)):
        if lines and len(lines[-1] + word) <= most:
            lines[-1] += word
        else:
            lines.append(word)
    return lines


def _bar_rows(node: Node) -> list[tuple[str, float, str]]:
    """Each bar's state, length and figure. Of too many states, the least probable share the last bar."""
    bars = list(node.bars.items())
    if len(bars) > MOST_BARS:
        by_probability = sorted(node.bars, key=lambda state: -node.bars[state])
        rest = set(by_probability[MOST_BARS - 1 :])
        bars = [(state, probability) for state, probability in bars if state not in rest]
        bars.append((f"{len(rest)} others", sum(node.bars[state] for state in rest)))
    return [(printable(state), p, _figure(p, node.mark)) for state, p in bars]


def _figure(probability: float, mark: Mark) -> str:
    if mark == "given":
        return "given" if probability else ""
    return f"{probability:.0e}" if 0 < probability < ROUNDS_TO_ZERO else f"{probability:.4f}"


def _widest(texts: Iterable[str]) -> float:
    """An East Asian letter takes the room of two."""

    def letters(text: str) -> int:
        return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)

    return LETTER_WIDTH * max(map(letters, texts), default=0)


def _at(point: Point) -> str:
    return f"{point[0]:.0f} {point[1]:.0f}"
