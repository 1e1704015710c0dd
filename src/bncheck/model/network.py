"""The neutral model: an immutable, validated discrete Bayesian network."""

from __future__ import annotations

import graphlib
import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bncheck.errors import InputError, listing, unknown
from bncheck.model.counts import Counts

Floats = NDArray[np.float64]
Codes = NDArray[np.signedinteger]
"""Rows of state indices, one column for each variable in the network's order; -1 is unobserved."""

# These limits refuse a damaged file before it exhausts memory.
MAX_VARIABLES = 100_000
MAX_ENTRIES = 100_000_000
MAX_PARENTS = 32
ROUNDING = 0.002
"""A row that misses 1 by no more than this was rounded when it was written down."""
EPSILON = 2.0**-52
"""The gap between 1 and the next float64."""


class RowError(InputError):
    """One row of a table is at fault. `row`, the parents' state indices, lets a reader find its line."""

    row: tuple[int, ...] = ()


@dataclass(frozen=True, init=False, eq=False)
class Variable:
    """A variable with its table, indexed `table[first parent]...[last parent][own state]`."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    _table: Floats | None
    _parent_states: tuple[tuple[str, ...], ...]
    """For labelling the table's rows. A variable learns them when it joins a network."""
    _sums_to_one: bool
    """Whether a network has found its rows in order, so that the next one to hold it need not check them."""

    def __init__(
        self, name: str, states: Iterable[str], parents: Iterable[str] = (), table: ArrayLike | None = None
    ) -> None:
        try:
            array = None if table is None else np.array(table, dtype=np.float64, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The table of {name!r} is not a regular array of numbers.", name) from error
        if array is not None:
            array.flags.writeable = False
        vars(self).update(name=name, states=tuple(states), parents=tuple(parents), _table=array)
        vars(self).update(_parent_states=(), _sums_to_one=False)

    def __reduce__(self) -> tuple[object, ...]:
        return Variable, (self.name, self.states, self.parents, self._table)

    def _repr_html_(self) -> str | None:
        """In a notebook, the labelled table."""
        from bncheck.drawing.table import html_table

        if self._table is None or len(self._parent_states) != len(self.parents):
            return None
        parents = dict(zip(self.parents, self._parent_states))
        return html_table(self.name, self.states, parents, self._table)

    @property
    def table(self) -> Floats:
        if self._table is None:
            raise InputError(f"{self.name!r} has no table: this model is only a structure. Run fit first.")
        return self._table

    def with_table(self, table: ArrayLike | None) -> Variable:
        return Variable(self.name, self.states, self.parents, table)

    def code(self, state: str) -> int:
        """The index of a state."""
        if state not in self.states:
            raise unknown("state", state, self.states, f" of {self.name}")
        return self.states.index(state)

    def is_distribution(self, probabilities: Sequence[float]) -> bool:
        """Whether there is a probability for each state, and they sum to 1 but for rounding."""
        if len(probabilities) != len(self.states):
            return False
        are_probabilities = all(isinstance(p, Real) and p >= 0 for p in probabilities)
        return are_probabilities and abs(sum(probabilities) - 1) <= ROUNDING

    def set_to(self, setting: str | Sequence[float]) -> Variable:
        """The variable with no parents, and certain of a state or with a probability for each."""
        if isinstance(setting, str):
            return Variable(self.name, self.states, table=np.arange(len(self.states)) == self.code(setting))
        if not self.is_distribution(setting):
            raise InputError(
                f"An intervention on {self.name} is a state, or a probability for each of "
                f"{listing(self.states)}, with a sum of 1; not {listing(setting)}."
            )
        return Variable(self.name, self.states, table=setting)

    def check_names(self) -> None:
        """Refuse names that are not text, and states or parents that are listed twice."""
        name = self.name
        for text in (name, *self.states, *self.parents):
            if not isinstance(text, str) or not text:
                raise InputError(f"Names and states are non-empty text; {name!r} has {text!r}.", name)
        if not self.states:
            raise InputError(f"{name!r} has no states.", name)
        for kind, names in (("state", self.states), ("parent", self.parents)):
            if len(set(names)) < len(names):
                twice = Counter(names).most_common(1)[0][0]
                raise InputError(f"{name!r} lists the {kind} {twice!r} twice.", name)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Network:
    """Variables in any order, all with tables or all without (a structure).

    Rows that miss 1 by rounding are rescaled, and `rescaled` is the worst such miss. Other rows are
    refused, unless `normalize` is set. Iterating gives the variables; `network[name]` gives one.
    """

    variables: tuple[Variable, ...]
    name: str
    description: str
    index: Mapping[str, int]
    order: tuple[int, ...]
    """Positions of the variables, parents first."""
    rescaled: float
    counts: Counts | None
    """What `fit` counted. A network that is made from this one has none, and equality ignores them."""
    settings: Mapping[str, Mapping[str, object]]
    """A live object's own settings, under its library's name. Like the counts, they are not passed on."""

    def __init__(
        self,
        variables: Iterable[Variable],
        name: str = "network",
        description: str = "",
        *,
        normalize: bool = False,
    ) -> None:
        variables = tuple(variables)
        index = _index(variables)
        # The class is frozen, so its fields are set through `vars`.
        vars(self).update(variables=variables, name=name, description=description, index=index)
        vars(self).update(order=_parents_first(self), rescaled=0.0, counts=None, settings={})
        check_size(sum(math.prod(shape) for shape in self.shapes))
        if self.has_tables:
            checked = [_checked(self, position, normalize) for position in range(len(variables))]
            rescaled, misses = zip(*checked)
            vars(self).update(variables=tuple(_labelled(self, v) for v in rescaled), rescaled=max(misses))

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def __contains__(self, name: object) -> bool:
        return name in self.index

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.position(name)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[object, ...]:
        state = {"counts": self.counts, "settings": self.settings}
        return Network, (self.variables, self.name, self.description), state

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {len(self)} variables, {len(self.arcs)} arcs>"

    def _repr_svg_(self) -> str | None:
        """In a notebook, the graph."""
        from bncheck.drawing.graph import MOST_VARIABLES, Node, svg

        if len(self) > MOST_VARIABLES:
            return None
        return svg(self.name, [Node(name) for name in self.names], self.arcs)

    def require_tables(self) -> None:
        """Refuse a model that is only a structure."""
        if not self.has_tables:
            raise InputError(f"{self.name} has no tables: this model is only a structure. Run fit first.")

    def position(self, name: str) -> int:
        try:
            return self.index[name]
        except KeyError:
            raise unknown("variable", name, self.index, f" in {self.name}") from None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.index)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of states of each variable."""
        return tuple(len(v.states) for v in self)

    @cached_property
    def families(self) -> tuple[tuple[int, ...], ...]:
        """For each variable, the positions of its table's axes: the parents, then itself."""
        return tuple((*(self.index[p] for p in v.parents), i) for i, v in enumerate(self))

    @cached_property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(self.sizes[i] for i in family) for family in self.families)

    @cached_property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        return tuple((parent, v.name) for v in self for parent in v.parents)

    @cached_property
    def has_tables(self) -> bool:
        return any(v._table is not None for v in self)

    @cached_property
    def has_zeros(self) -> bool:
        return not all(v.table.all() for v in self)

    @cached_property
    def parameters(self) -> int:
        """The number of free parameters."""
        return sum(math.prod(shape[:-1]) * (shape[-1] - 1) for shape in self.shapes)

    @cached_property
    def code_type(self) -> np.dtype[np.signedinteger]:
        """The smallest integer type that holds every state index and -1."""
        signed_type = np.min_scalar_type(-max(self.sizes) - 1)
        return np.dtype(signed_type.name)

    @cached_property
    def digest(self) -> str:
        """A checksum of the variables and tables, in order. Equal networks have equal digests."""
        sha = hashlib.sha256()
        for v in self:
            sha.update(ascii((v.name, v.states, v.parents)).encode())
            sha.update(b"" if v._table is None else v._table.tobytes())
        return sha.hexdigest()

    def row_label(self, name: str, row: Sequence[int]) -> str:
        """A name for one row of a table, such as `Wet given Rain=yes`."""
        parents = self[name].parents
        given = ", ".join(f"{p}={self[p].states[i]}" for p, i in zip(parents, row))
        return f"{name} given {given}" if given else name

    def encode(self, cases: Sequence[Mapping[str, str]]) -> Codes:
        """One row of codes for each mapping from variable to state."""
        codes = np.full((len(cases), len(self)), -1, dtype=self.code_type)
        for row, case in zip(codes, cases):
            for name, state in case.items():
                position = self.position(name)
                row[position] = self.variables[position].code(state)
        return codes

    def decode(self, codes: Codes) -> list[dict[str, str]]:
        """The observed states of each row, by name."""
        labels = [(v.name, v.states) for v in self]
        return [
            {name: states[code] for (name, states), code in zip(labels, row) if code >= 0}
            for row in codes.tolist()
        ]

    def with_tables(self, tables: Iterable[ArrayLike | None]) -> Network:
        """The same structure with other tables, given in the variables' order."""
        tables = list(tables)
        if len(tables) != len(self):
            raise InputError(f"{self.name} has {len(self)} variables, but there are {len(tables)} tables.")
        variables = (v.with_table(table) for v, table in zip(self, tables))
        return Network(variables, self.name, self.description)

    def with_counts(self, counts: Counts) -> Network:
        """The same network, holding the counts that its tables were estimated from."""
        if tuple(table.shape for table in counts.tables) != self.shapes:
            raise InputError("The counts do not have the shapes of the tables.")
        return self._holding(counts=counts)

    def with_settings(self, settings: Mapping[str, Mapping[str, object]]) -> Network:
        """The same network, holding the settings of the live object that it was read from."""
        return self._holding(settings=settings)

    def with_name(self, name: str) -> Network:
        return self._holding(name=name)

    def _holding(self, **fields: object) -> Network:
        network = object.__new__(Network)  # The tables need no second check.
        vars(network).update(vars(self), **fields)
        return network

    def renamed(self, names: Mapping[str, str], states: Callable[[Variable], Iterable[str]]) -> Network:
        """The same network with other names for its variables, and for each variable's states."""
        variables = (
            Variable(names[v.name], states(v), [names[p] for p in v.parents], v._table) for v in self
        )
        return Network(variables, self.name, self.description)

    def do(self, settings: Mapping[str, str | Sequence[float]]) -> Network:
        """The network after an intervention: each set variable takes a state, or a distribution, of its own."""
        if not settings:
            return self
        variables = list(self.variables)
        for name, setting in settings.items():
            variables[self.position(name)] = self[name].set_to(setting)
        return Network(variables, self.name)


def check_size(entries: int) -> None:
    """Refuse a model with too many table entries. Readers call this before they allocate."""
    if entries > MAX_ENTRIES:
        raise InputError(f"The tables would hold more than {MAX_ENTRIES:,} entries, which is the limit.")


def check_parents(name: str, count: int) -> None:
    if count > MAX_PARENTS:
        raise InputError(f"{name!r} has {count} parents; the limit is {MAX_PARENTS}.", name)


def _index(variables: tuple[Variable, ...]) -> Mapping[str, int]:
    if not 0 < len(variables) <= MAX_VARIABLES:
        raise InputError(f"A network has 1 to {MAX_VARIABLES:,} variables; this has {len(variables):,}.")
    index: dict[str, int] = {}
    for v in variables:
        v.check_names()
        if v.name in index:
            raise InputError(f"The variable {v.name!r} is defined twice.", v.name)
        check_parents(v.name, len(v.parents))
        index[v.name] = len(index)
    for v in variables:
        for parent in v.parents:
            if parent not in index:
                raise InputError(str(unknown("parent", parent, index, f" of {v.name}")), v.name)
    return MappingProxyType(index)


def _parents_first(network: Network) -> tuple[int, ...]:
    parents = {position: family[:-1] for position, family in enumerate(network.families)}
    try:
        return tuple(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        cycle = [network.names[i] for i in error.args[1]]
        raise InputError(f"The arcs form a cycle: {' -> '.join(cycle)}.", cycle[0]) from None


def _labelled(network: Network, variable: Variable) -> Variable:
    """The variable knowing its parents' states. It is copied, since another network may hold it too."""
    parent_states = tuple([network[parent].states for parent in variable.parents])
    if parent_states == variable._parent_states:
        return variable
    copy = object.__new__(type(variable))  # The table is shared, where the constructor would copy it.
    vars(copy).update(vars(variable), _parent_states=parent_states)
    return copy


def _checked(network: Network, position: int, normalize: bool) -> tuple[Variable, float]:
    """The variable with rows that sum to 1, and by how much its worst row missed."""
    v, shape = network.variables[position], network.shapes[position]
    if v._table is None:
        raise InputError(f"{v.name!r} has no table, though other variables have one.", v.name)
    if v.table.shape != shape:
        message = f"The table of {v.name!r} has shape {v.table.shape}; its parents and states need {shape}."
        raise InputError(message, v.name)

    if v._sums_to_one:
        return v, 0.0

    def refuse(rows: NDArray[np.bool_], problem: str) -> InputError:
        row = tuple(np.argwhere(rows)[0].tolist())
        error = RowError(f"The row for {network.row_label(v.name, row)} {problem.format(sums[row])}", v.name)
        error.row = row
        return error

    with np.errstate(over="ignore", invalid="ignore"):
        sums = v.table.sum(axis=-1)
    miss = np.abs(sums - 1)
    worst = float(miss.max())
    if not (v.table.min() >= 0 and math.isfinite(worst)):
        bad = ~((v.table >= 0).all(axis=-1) & np.isfinite(sums))
        raise refuse(bad, "has an entry that is negative, infinite or NaN.")
    # Rows within float64's own rounding stay as they are, so that saving and loading changes nothing.
    # NumPy adds pairwise, so that rounding grows with the logarithm of the row's length.
    noise = (2 + math.log2(shape[-1])) * EPSILON
    if worst <= noise:
        vars(v).update(_sums_to_one=True)
        return v, 0.0
    if not sums.all():
        raise refuse(sums == 0, "is all zeros.")
    if worst > ROUNDING + noise and not normalize:
        raise refuse(miss > ROUNDING + noise, "sums to {:.6g}, not 1. To rescale it, use --normalize.")
    divisors = np.where(miss > noise, sums, 1.0)
    return v.with_table(v.table / divisors[..., None]), worst
