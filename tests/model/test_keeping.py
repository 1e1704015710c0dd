"""What is remembered of a network is bounded, and goes with it."""

import gc
import weakref

import pytest

import bncheck
from bncheck.model import graph, items, keeping
from bncheck.tasks import read
from bncheck.tasks.common import cases, regions
from support.strategies import chain


def test_a_result_is_made_once_for_each_network_and_argument(monkeypatch):
    monkeypatch.setattr(keeping, "MOST_RESULTS", 3)
    made = []

    @keeping.per_network
    def doubled(network, number):
        made.append(number)
        return 2 * number

    network, equal = chain(2), chain(2)
    assert [doubled(network, 1), doubled(network, 2), doubled(network, 1), doubled(equal, 1)] == [2, 4, 2, 2]
    assert made == [1, 2, 1]
    for number in (3, 4, 1):
        doubled(network, number)
    assert made == [1, 2, 1, 3, 4, 1]


USES = {
    "graph": graph.is_polytree,
    "typed evidence": lambda network: items.parse_given(network, ["x0=S1"]),
    "a batch": lambda network: bncheck.posteriors(network, bncheck.sample(network, 9)),
    "drawing questions": lambda network: (cases.flattened(network), regions.children(network)),
    "writing files": read.with_identifiers,
    "a check": lambda network: bncheck.check(network, backends=["reference"], tasks=["marginal"]),
}


@pytest.mark.parametrize("use", USES)
def test_no_use_keeps_a_network_alive(use):
    network = chain(4)
    USES[use](network)
    alive = weakref.ref(network)
    del network
    gc.collect()
    assert alive() is None
