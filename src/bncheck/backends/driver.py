"""Puts calls to an adapter's engine and times them. Needs only the standard library and NumPy."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from bncheck.backends.observing import ConversionClock, collected_warnings
from bncheck.contract import Unsupported
from bncheck.errors import OutOfReach
from bncheck.model.network import Network

BUILD = "build"
"""As an engine's class, the adapter's own function that makes the library's object."""
BATCH = "_batch"
"""Ends the name of a method that takes many questions at once."""
BATCH_ENTRIES = 50_000_000
"""Cases times table entries in one call to an engine that takes batches."""
MESSAGE_LENGTH = 300
MOST_WARNINGS = 3
"""Of one call. A library may warn once for each variable."""

Status = Literal["ok", "unsupported", "error", "timeout", "memory", "done"]
"""`done` is no outcome of a call: with it a worker ends its reply."""


class Call(NamedTuple):
    method: str
    arguments: dict[str, Any]
    alone: bool = False
    """Not to be made in a batch."""
    earlier: tuple[str, dict[str, Any]] | None = None
    """The method and arguments of a call to make just before, whose outcome is dropped. The two get an engine
    to themselves, which is not built again between them."""


class CallStep(NamedTuple):
    """One call of an engine's method, with the arguments of one question or of a batch."""

    method: str
    batch: list[dict[str, Any]]
    earlier: CallStep | None = None


class Pace(NamedTuple):
    """How a benchmark makes its calls. By default all are made, in batches as large as will fit."""

    batch: int = 10_000
    """The most cases in one call to an engine that takes batches."""
    budget: float = 0.0
    """If set, stop at the first failure, or once the calls after the first have taken this many seconds."""

    def ends(self, outcomes: Sequence[Outcome], warm_seconds: float) -> bool:
        return bool(self.budget) and (warm_seconds >= self.budget or any(o.status != "ok" for o in outcomes))


UNPACED = Pace()


@dataclass(frozen=True)
class Request:
    """Build one engine on one network, then make the calls on it in order."""

    engine_class: str
    options: dict[str, Any]
    network: Network
    calls: Sequence[Call]
    read_back: bool = False
    """The answers are to be judged, so the library's tables and its warnings are sent too."""
    pace: Pace = UNPACED


class Outcome(NamedTuple):
    """What came of one call."""

    status: Status
    value: Any = None
    seconds: float = 0.0
    message: str = ""
    place: str = ""
    """The kind of exception and the function that raised it, which tells one fault from another."""
    cause: BaseException | None = None
    conversion_seconds: float | None = None
    """The part of `seconds` that was spent in the adapter's `CONVERSIONS`, if it lists them."""
    warnings: Sequence[str] = ()
    """What the library warned of during the call."""


Observe = Callable[[Callable[[], Any]], Outcome]
_CONVERSION = ConversionClock()


def load_adapter(path: str) -> ModuleType:
    """Import an adapter as its file is now, and with it its library."""
    with open(path, "rb") as file:
        return _module_of(path, file.read())


@functools.cache
def _module_of(path: str, source: bytes) -> ModuleType:
    """Python's cached bytecode is not used, since it misses an edit within a second that keeps the size."""
    name = f"_bncheck_adapter_{abs(hash((path, source)))}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    _CONVERSION.attach(module)
    return module


def attempt(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Outcome:
    """Call a function and time it. What it raises becomes the outcome."""
    start = time.perf_counter()
    try:
        value = function(*args, **kwargs)
        return Outcome("ok", value, time.perf_counter() - start)
    except (Unsupported, OutOfReach) as error:  # The reference, as a backend, refuses what it cannot afford.
        return Outcome("unsupported", message=str(error), cause=error)
    except Exception as error:
        return _failure(error, time.perf_counter() - start)


def _failure(error: Exception, seconds: float) -> Outcome:
    frames = traceback.extract_tb(error.__traceback__)
    outside_numpy = [frame for frame in frames if "numpy" not in Path(frame.filename).parts]
    last = (outside_numpy or frames)[-1]
    kind = type(error).__name__.lstrip("_")
    out_of_memory = isinstance(error, MemoryError) or re.search("can't allocate|bad_alloc", str(error))
    return Outcome(
        "memory" if out_of_memory else "error",
        seconds=seconds,
        message=f"{kind}: {_tidy(str(error))}".rstrip(": "),
        place=f"{kind} in {getattr(error, 'raised_in', last.name)}",
        cause=error,
    )


def _tidy(message: str) -> str:
    """One short line. Scratch files have random names, and the same fault must read the same each time."""
    words = re.sub(rf"{re.escape(tempfile.gettempdir())}[/\\]tmp\w+[/\\]", "", " ".join(message.split()))
    return re.sub(r"\btmp\w{8}(?=\.\w)", "scratch", words)[:MESSAGE_LENGTH]


def _observe(adapter: ModuleType, request: Request, call: Callable[[], Any]) -> Outcome:
    """Attempt a call, and note its conversion time and warnings."""
    _CONVERSION.seconds = 0.0
    if request.read_back:
        with collected_warnings() as said:
            outcome = attempt(call)
        if said:
            distinct = list(dict.fromkeys(map(_tidy, said)))
            outcome = outcome._replace(warnings=distinct[:MOST_WARNINGS])
    else:
        outcome = attempt(call)
    if hasattr(adapter, "CONVERSIONS"):
        outcome = outcome._replace(conversion_seconds=_CONVERSION.seconds)
    return outcome


def drive(adapter: ModuleType, request: Request) -> Iterator[Outcome]:
    """Yield the outcome of building the engine, then that of each call.

    With `read_back`, the first outcome holds the tables as the library has them.
    """

    def build() -> Any:
        return getattr(adapter, request.engine_class)(request.network, **request.options)

    observe = functools.partial(_observe, adapter, request)
    built = observe(build)
    engine = built.value
    model = engine if request.engine_class == BUILD else getattr(engine, "model", None)
    if model is not None and request.read_back and hasattr(adapter, "tables"):
        yield attempt(adapter.tables, model)._replace(seconds=built.seconds, warnings=built.warnings)
    else:
        yield built._replace(value=None)
    if built.status != "ok":
        return
    planned = steps(request.calls, functools.partial(hasattr, engine), _batch_size(request))
    warm_seconds, spoiled = 0.0, False
    for number, step in enumerate(planned):
        is_warm = number > 0
        if spoiled or (is_warm and step.earlier):
            engine = attempt(build).value or engine
        if step.earlier:
            list(_make(engine, step.earlier, request.engine_class, observe))
        outcomes = []
        for outcome in _make(engine, step, request.engine_class, observe):
            outcomes.append(outcome)
            yield outcome
        if is_warm:
            warm_seconds += sum(outcome.seconds for outcome in outcomes)
        if request.pace.ends(outcomes, warm_seconds):
            return
        # A call that raised can leave its engine corrupt, which is not the next call's fault.
        raised = outcomes[0].status in ("error", "memory") and not step.method.endswith(BATCH)
        spoiled = raised or step.earlier is not None


def _batch_size(request: Request) -> int:
    if len(request.calls) < 2:
        return 1
    entries = sum(variable.table.size for variable in request.network)
    return max(1, min(request.pace.batch, BATCH_ENTRIES // entries))


def steps(calls: Sequence[Call], has_method: Callable[[str], bool], batch_size: int) -> Iterator[CallStep]:
    """How the calls are made, in batches if the engine takes them."""
    for has_earlier, group in itertools.groupby(calls, lambda call: call.earlier is not None):
        if not has_earlier:
            yield from _batched(group, has_method, batch_size)
            continue
        for call in group:
            assert call.earlier is not None
            earlier = _single(*call.earlier, has_method)
            yield _single(call.method, call.arguments, has_method)._replace(earlier=earlier)


def _single(method: str, arguments: dict[str, Any], has_method: Callable[[str], bool]) -> CallStep:
    only_batches = has_method(method + BATCH) and not has_method(method)
    return CallStep(method + BATCH if only_batches else method, [arguments])


def _batched(calls: Iterable[Call], has_method: Callable[[str], bool], batch_size: int) -> Iterator[CallStep]:
    """Calls of one method in a row share a batch.

    An engine that has only a batch method pays its set-up in every call. So of the calls that are to be made
    alone it gets the first as a batch of one, and the others with the rest.
    """
    for method, group in itertools.groupby(calls, lambda call: call.method):
        own = list(group)
        if not has_method(method + BATCH):
            yield from (CallStep(method, [call.arguments]) for call in own)
            continue
        alone = [i for i, call in enumerate(own) if call.alone]
        singles = set(alone if has_method(method) else alone[:1])
        for is_single, run in itertools.groupby(range(len(own)), singles.__contains__):
            waiting = [own[i].arguments for i in run]
            if is_single:
                yield from (_single(method, arguments, has_method) for arguments in waiting)
            else:
                for start in range(0, len(waiting), batch_size):
                    yield CallStep(method + BATCH, waiting[start : start + batch_size])


def _make(engine: Any, step: CallStep, class_name: str, observe: Observe) -> Iterable[Outcome]:
    method, batch = step.method, step.batch
    if not hasattr(engine, method):
        message = f"the adapter's class {class_name} has no method {method}"
        return [Outcome("error", message=message, place="no method")]
    if method.endswith(BATCH):
        return _batch(getattr(engine, method), batch, observe)
    return [observe(functools.partial(getattr(engine, method), **batch[0]))]


def _batch(method: Callable[..., Any], batch: list[dict[str, Any]], observe: Observe) -> Iterator[Outcome]:
    outcome = _share(observe(lambda: list(method(batch))), len(batch))
    if outcome.status in ("error", "unsupported") and len(batch) > 1:
        # One question that raises must not cost the others their answers.
        middle = len(batch) // 2
        halves = [*_batch(method, batch[:middle], observe), *_batch(method, batch[middle:], observe)]
        if any(half.status != "ok" for half in halves):  # Otherwise the fault lies in batching itself.
            yield from halves
            return
    if outcome.status != "ok":
        yield from itertools.repeat(outcome, len(batch))
    elif len(outcome.value) != len(batch):
        message = f"{len(outcome.value)} answers to {len(batch)} questions"
        miscounted = outcome._replace(status="error", value=None, message=message, place="batch")
        yield from itertools.repeat(miscounted, len(batch))
    else:
        yield from (outcome._replace(value=value) for value in outcome.value)


def _share(outcome: Outcome, questions: int) -> Outcome:
    """A batch's outcome, with the times of one of its questions."""
    conversion = outcome.conversion_seconds
    if conversion is not None:
        conversion /= questions
    return outcome._replace(seconds=outcome.seconds / questions, conversion_seconds=conversion)
