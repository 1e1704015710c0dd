"""Correct samplers that share no code with the reference, as an adapter. calibrate.py judges them."""

import numpy as np

from bncheck.contract import Array, Columns, Given, Variables

MANIFEST = """
name = "samplers"

[engines]
forward = { class = "Forward", tasks = ["sample"] }
rejection = { class = "Rejection", tasks = ["conditional-sample", "marginal"], method = "rejection", exact = "limit" }
weighting = { class = "Weighting", tasks = ["conditional-sample", "marginal"], method = "weighting", exact = "limit" }
gibbs = { class = "Gibbs", tasks = ["conditional-sample"], method = "gibbs", effort = 20_000 }
"""

# Rejection sampling draws this many rows at a time: enough to hide NumPy's overhead.
BATCH_ROWS = 5000


def choose(weights: Array, uniform: Array) -> Array:
    """The state that each number in [0, 1) picks from its row of weights."""
    sums = weights.cumsum(axis=-1)
    cumulative = sums / sums[..., -1:]
    return np.asarray((uniform[:, None] >= cumulative).sum(axis=-1))


class Forward:
    def __init__(self, network: Variables) -> None:
        self.variables = {v.name: v for v in network}

    def row(self, name: str, drawn: Columns) -> Array:
        v = self.variables[name]
        return np.asarray(v.table[tuple(drawn[parent] for parent in v.parents)])

    def entry(self, name: str, drawn: Columns) -> Array:
        v = self.variables[name]
        return np.asarray(v.table[tuple(drawn[other] for other in (*v.parents, name))])

    def uniforms(self, rows: int, rng: np.random.Generator) -> Columns:
        return {name: rng.random(rows) for name in self.variables}

    def draw(self, given: Given, rows: int, rng: np.random.Generator) -> Columns:
        """Rows with the given variables fixed, and each other one drawn after its parents."""
        drawn = {name: np.full(rows, self.variables[name].code(state)) for name, state in given.items()}
        uniforms = self.uniforms(rows, rng)

        def visit(name: str) -> None:
            if name not in drawn:
                for parent in self.variables[name].parents:
                    visit(parent)
                drawn[name] = choose(self.row(name, drawn), uniforms[name])

        for name in self.variables:
            visit(name)
        return drawn

    def sample(self, rows: int, seed: int) -> Columns:
        return self.draw({}, rows, np.random.default_rng(seed))

    def shares(self, targets: list[str], drawn: Columns, weights: Array) -> Array:
        sums = [np.bincount(drawn[t], weights, len(self.variables[t].states)) for t in targets]
        return np.asarray(np.concatenate(sums) / weights.sum())


class Rejection(Forward):
    def matches(self, given: Given, drawn: Columns) -> list[Array]:
        return [drawn[name] == self.variables[name].code(state) for name, state in given.items()]

    def conditional_sample(self, given: Given, rows: int, seed: int) -> Columns:
        rng = np.random.default_rng(seed)
        parts, kept = [], 0
        while kept < rows:
            drawn = self.draw({}, BATCH_ROWS, rng)
            keep = np.all([np.full(BATCH_ROWS, True), *self.matches(given, drawn)], axis=0)
            parts.append({name: column[keep] for name, column in drawn.items()})
            kept += keep.sum()
        return {name: np.concatenate([part[name] for part in parts])[:rows] for name in self.variables}

    def marginal(self, targets: list[str], given: Given, rows: int, seed: int) -> Array:
        return self.shares(targets, self.conditional_sample(given, rows, seed), np.ones(rows))


class Weighting(Forward):
    def conditional_sample(self, given: Given, rows: int, seed: int) -> tuple[Columns, Array]:
        drawn = self.draw(given, rows, np.random.default_rng(seed))
        weights = np.ones(rows)
        for name in given:
            weights *= self.entry(name, drawn)
        return drawn, weights

    def marginal(self, targets: list[str], given: Given, rows: int, seed: int) -> Array:
        return self.shares(targets, *self.conditional_sample(given, rows, seed))


class Gibbs(Forward):
    def with_children(self, name: str) -> list[str]:
        """The variables whose tables mention this one."""
        return [v.name for v in self.variables.values() if name in (v.name, *v.parents)]

    def full_conditional(self, name: str, drawn: Columns) -> Array:
        """For each row, the weight of each state of one variable when all the others stay as they are."""
        members = self.with_children(name)
        weights = []
        for code in range(len(self.variables[name].states)):
            changed = drawn | {name: np.full(len(drawn[name]), code)}
            weights.append(np.prod([self.entry(member, changed) for member in members], axis=0))
        return np.transpose(weights)

    def sweep(self, given: Given, drawn: Columns, rng: np.random.Generator) -> Columns:
        for name in self.variables:
            if name not in given:
                weights = self.full_conditional(name, drawn)
                drawn = drawn | {name: choose(weights, rng.random(len(weights)))}
        return drawn

    def conditional_sample(
        self, given: Given, rows: int, seed: int, starts: Columns | None = None
    ) -> Columns:
        rng = np.random.default_rng(seed)
        if starts is not None:
            return self.sweep(given, starts, rng)
        chain = [self.draw(given, 1, rng)]
        while len(chain) < rows:
            chain.append(self.sweep(given, chain[-1], rng))
        return {name: np.concatenate([row[name] for row in chain]) for name in self.variables}
