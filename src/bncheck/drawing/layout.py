"""Places boxes in layers, so that every arc runs one way: downward, or to the right if that is narrower."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from fast_sugiyama import from_edges

# Lengths in pixels.
PAGE_WIDTH = 700
"""What A4 leaves between its margins."""
LAYER_GAP = 30
BOX_GAP = 7
BEND_GAP = 3
"""The room for an arc that passes through a layer."""
MARGIN = 8
SWEEPS = 20
"""How often each box moves towards its neighbours. More changes nothing that the eye sees."""

Point = tuple[float, float]
Size = tuple[float, float]
Arc = tuple[int, int]
Layers = list[list[int]]
"""The boxes of each layer in order, and the bends of the arcs that pass it. Bends are numbered after boxes."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class GraphLayout(NamedTuple):
    boxes: list[Box]
    arcs: list[list[Point]]
    """From the parent's edge to the child's. Each pair of points is a straight stretch through one layer."""
    width: float
    height: float
    downward: bool


def lay_out(sizes: Sequence[Size], arcs: Sequence[Arc]) -> GraphLayout:
    """`sizes` are the boxes' widths and heights."""
    layers, segments = _layers(len(sizes), arcs)
    downward = _downward(sizes, layers, segments)
    if downward.width <= PAGE_WIDTH:
        return downward
    rightward = _transposed(_downward([(height, width) for width, height in sizes], layers, segments))
    return min(downward, rightward, key=lambda layout: layout.width)


def _layers(count: int, arcs: Sequence[Arc]) -> tuple[Layers, list[Arc]]:
    """The layers, in an order with few crossings, and the arcs cut into segments between adjacent layers."""
    by_depth: dict[int, list[int]] = defaultdict(list)
    segments: list[Arc] = []
    # The library numbers the bends after the boxes that have arcs, and afresh in each connected part.
    linked = sorted({box for arc in arcs for box in arc})
    number = {box: i for i, box in enumerate(linked)}
    bends = itertools.count(count)
    parts = from_edges([(number[a], number[b]) for a, b in arcs]) if arcs else []
    for positions, _, _, edges in parts:
        ours = {n: linked[int(n)] if int(n) < len(linked) else next(bends) for n, _ in positions}
        heights = sorted({y for _, (_, y) in positions}, reverse=True)
        depths = {y: depth for depth, y in enumerate(heights)}
        for n, (_, y) in sorted(positions, key=lambda position: position[1]):
            by_depth[depths[y]].append(ours[n])
        segments += [(ours[a], ours[b]) for a, b in edges or ()]
    alone = [box for box in range(count) if box not in number]
    depth = max(len(by_depth), math.isqrt(len(alone)))
    layers = [by_depth[i] for i in range(depth)]
    for box in alone:
        min(layers, key=len).append(box)
    return layers, sorted(segments)


def _downward(sizes: Sequence[Size], layers: Layers, segments: Sequence[Arc]) -> GraphLayout:
    room = defaultdict(lambda: float(BEND_GAP), {i: width + BOX_GAP for i, (width, _) in enumerate(sizes)})
    width = max(sum(room[item] for item in layer) for layer in layers)
    xs = _centres(layers, segments, room, width)
    boxes: dict[int, Box] = {}
    spans: dict[int, tuple[float, float]] = {}
    top: float = MARGIN
    for layer in layers:
        own = [item for item in layer if item < len(sizes)]
        height = max((sizes[box][1] for box in own), default=0)
        spans |= dict.fromkeys(layer, (top, top + height))
        for box in own:
            box_width, box_height = sizes[box]
            boxes[box] = Box(xs[box] - box_width / 2, top + (height - box_height) / 2, box_width, box_height)
        top += height + LAYER_GAP
    arcs = []
    for route in _routes(segments, first_bend=len(sizes)):
        points = [(xs[item], y) for item in route for y in spans[item]]
        parent, child = boxes[route[0]], boxes[route[-1]]
        points[0], points[-1] = (points[0][0], parent.y + parent.height), (points[-1][0], child.y)
        arcs.append(points)
    in_order = [boxes[box] for box in range(len(sizes))]
    return GraphLayout(
        in_order, arcs, width=width + 2 * MARGIN, height=top - LAYER_GAP + MARGIN, downward=True
    )


def _centres(
    layers: Layers, segments: Sequence[Arc], room: dict[int, float], width: float
) -> dict[int, float]:
    """Each item as near to its neighbours as the order, the others' room and the width allow."""
    neighbours = defaultdict(list)
    for a, b in segments:
        neighbours[a].append(b)
        neighbours[b].append(a)
    xs = {item: MARGIN + width / 2 for layer in layers for item in layer}
    for layer in [*layers, *reversed(layers)] * SWEEPS:
        rooms = np.array([room[item] for item in layer])
        packed = MARGIN + np.cumsum(rooms) - rooms / 2
        wanted = [fmean([xs[other] for other in neighbours[item] or [item]]) for item in layer]
        # Items stay apart as long as their shifts from the packed places never decrease along the layer.
        shifts = wanted - packed
        rising = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
        places = packed + rising.clip(0, width - rooms.sum())
        xs.update(zip(layer, places.round().tolist(), strict=True))
    return xs


def _routes(segments: Sequence[Arc], first_bend: int) -> Iterator[list[int]]:
    """Each arc's parent, bends and child."""
    following = dict(segments)
    for route in [[a, b] for a, b in segments if a < first_bend]:
        while route[-1] >= first_bend:
            route.append(following[route[-1]])
        yield route


def _transposed(layout: GraphLayout) -> GraphLayout:
    return GraphLayout(
        boxes=[Box(x=box.y, y=box.x, width=box.height, height=box.width) for box in layout.boxes],
        arcs=[[(y, x) for x, y in arc] for arc in layout.arcs],
        width=layout.height,
        height=layout.width,
        downward=False,
    )
