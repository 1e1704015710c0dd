"""What a misread model file does to the posteriors."""

from collections.abc import Mapping, Sequence

import numpy as np

from bncheck import reference
from bncheck.errors import OutOfReach
from bncheck.model.network import Floats, Network
from bncheck.reference.queries import end_to_end
from bncheck.tasks.common import rules
from bncheck.tasks.common.cases import distinct_cases
from bncheck.tasks.common.regions import is_dense

Cases = Sequence[Mapping[str, str]]
DRAWN_CASES = 100
OBSERVED_SHARE = 0.3


def effect_of_misread(network: Network, as_read: Network, cases: Cases | None, targets: Sequence[str]) -> str:
    """A sentence on the user's cases, or else on drawn ones. Nothing if the reference cannot afford them."""
    which = "{:,} drawn cases" if cases is None else "your {:,} cases"
    if cases is None:
        count = 1 if is_dense(network) else DRAWN_CASES
        cases = distinct_cases(network, np.random.default_rng(0), count, OBSERVED_SHARE)
    codes, targets = network.encode(cases), targets or network.names
    try:
        right = reference.posteriors(network, codes, targets)
        misread = reference.posteriors(as_read, codes, targets)
    except OutOfReach:
        return ""
    possible = np.isfinite(right.log_evidence)
    both = possible & np.isfinite(misread.log_evidence)
    errors = np.abs(right.values[both] - misread.values[both]).max(axis=1, initial=0)
    sizes = [len(network[name].states) for name in targets]
    flipped = _flipped(right.values[both], misread.values[both], sizes)
    sentence = (
        f"In {(errors > rules.SIGN_OFF).sum():,} of {which.format(possible.sum())} a posterior is then off by "
        f"more than {rules.SIGN_OFF:g}, the worst by {errors.max(initial=0):.2g}. "
        f"The most probable state changes in {flipped:,}."
    )
    if lost := int((possible & ~both).sum()):
        sentence += f" The evidence becomes impossible in {lost:,}."
    return sentence


def _flipped(right: Floats, misread: Floats, sizes: Sequence[int]) -> int:
    """How many cases have a target whose most probable state, as misread, is not truly most probable."""
    flipped = np.zeros(len(right), bool)
    for span in end_to_end(sizes):
        ours, theirs = right[:, span], misread[:, span]
        chosen = ours[np.arange(len(ours)), theirs.argmax(axis=1)]
        flipped |= ~np.isclose(chosen, ours.max(axis=1))
    return int(flipped.sum())
