"""The check of a table's parentheses against its shape."""

import itertools

import numpy as np

from bncheck.formats.nesting import contradicts


def test_a_full_nesting_agrees_only_with_its_own_order_of_the_axes():
    for shape, written in itertools.product(itertools.permutations((1, 2, 3, 4)), repeat=2):
        text = str(np.full(written, 0.25).tolist()).replace("[", "(").replace("]", ")")
        same_order = [size for size in shape if size > 1] == [size for size in written if size > 1]
        assert contradicts(text, shape) != same_order
