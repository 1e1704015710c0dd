"""The table rows whose parent states never occur in some data, by name."""

import itertools
from collections.abc import Sequence

import numpy as np

from bncheck.errors import counted
from bncheck.model.network import Floats, Network

NAMED_ROWS = 5
"""A sentence names this many rows, and counts the rest."""


def unseen_rows(network: Network, counts: Sequence[Floats]) -> str:
    """Such as `1 table row whose parent states never occur (Wet given Rain=yes)`, or nothing if all occur."""
    unseen = [count.sum(axis=-1) == 0 for count in counts]
    total = sum(int(rows.sum()) for rows in unseen)
    if not total:
        return ""
    labels = (
        network.row_label(name, row)
        for name, rows in zip(network.names, unseen, strict=True)
        for row in np.argwhere(rows)[:NAMED_ROWS].tolist()
    )
    named = "; ".join(itertools.islice(labels, NAMED_ROWS))
    if total > NAMED_ROWS:
        named += f"; and {total - NAMED_ROWS:,} more"
    return f"{counted(total, 'table row')} whose parent states never occur ({named})"
