"""Hunts in one backend: plays rounds, and follows each failure until it has a cause."""

import math
import shlex
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from bncheck.errors import InputError
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Settings
from bncheck.hunting.causes import Causes
from bncheck.hunting.examples import Failure, Key
from bncheck.hunting.reproducer import write_reproducer
from bncheck.hunting.rounds import example_for
from bncheck.hunting.running import run
from bncheck.hunting.shrinking import minimize
from bncheck.hunting.targets import SMALL, FuzzTarget
from bncheck.results.result import HuntResult

RETREAT = 0.75
"""An engine that stalls on a large network is kept to this share of its size."""
PATIENCE = 4
"""The factor on the time limit of an engine that is slow even on small networks."""
INTERRUPT_SHARE = 0.7
"""A call is interrupted this far into its time limit, which usually saves restarting the worker."""
SHRUNK_SIGHTINGS = (1, 5, 25, 125)
"""A failure that looks familiar is shrunk ever more seldom, in case another cause hides behind it."""
LEAST_SHRINK_SECONDS = 3
"""Even a failure that is met as the budget ends gets these."""


@dataclass(eq=False, kw_only=True)
class Hunter:
    runner: Runner
    targets: list[FuzzTarget]
    settings: Settings
    out: Path
    shrink_seconds: float = math.inf
    deadline: float = math.inf
    causes: Causes = field(default_factory=Causes)
    found: dict[Key, HuntResult] = field(default_factory=dict)
    """By cause."""
    unconfirmed: dict[Key, str] = field(default_factory=dict)
    """Causes that have no reproducer, each in a sentence."""
    unconfirmed_faults: int = 0
    hangs_on_impossible: bool = False
    """Once that is seen, impossible evidence is no longer asked: each further hang would cost seconds."""
    sightings: Counter[tuple[str, Key]] = field(default_factory=Counter)

    def play_next(self, target: FuzzTarget) -> None:
        """Play the target's next round, and charge it for the time."""
        seed = target.next_seed(self.settings.seed)
        start, found = time.monotonic(), len(self.found)
        wasted = self.play(target, seed)
        if len(self.found) == found:  # Shrinking a new fault must not starve the target that met it.
            target.charge(seed, time.monotonic() - start, wasted)

    def play(self, target: FuzzTarget, seed: int) -> float:
        """Returns the share of the round that was wasted on questions that failed or got no answer."""
        example = example_for(seed, target.engine, target.task)
        target.rounds += 1
        self._set_time_limit(target.patience)
        failures, accepted = run(self.runner, example, skip_impossible=self.hangs_on_impossible)
        distinct = {failure.signature: failure for failure in failures}.values()
        for failure in distinct:
            if failure.is_stall:
                self._stalled(target, seed, failure)
            else:
                self._follow(target, seed, failure)
        # Waiting out a stall takes nearly all of a round's time.
        if not accepted or any(failure.is_stall for failure in distinct):
            return 1.0
        return len(failures) / (len(failures) + accepted)

    def _set_time_limit(self, patience: int) -> None:
        limits = self.settings.limits
        timeout = limits.timeout * patience
        self.runner.worker.limits = replace(limits, timeout=timeout, interrupt=INTERRUPT_SHARE * timeout)

    def _stalled(self, target: FuzzTarget, seed: int, failure: Failure) -> None:
        size, impossible = len(failure.example.network), failure.finding.trial.truth.impossible
        if size > SMALL:
            if not impossible:
                target.largest = min(target.largest, RETREAT * size)
        elif not impossible and target.patience < PATIENCE:
            target.patience = PATIENCE
            self.play(target, seed)
        else:
            self.hangs_on_impossible |= impossible
            self._set_time_limit(patience=1)  # Shrinking a hang waits out the limit at every step.
            self._follow(target, seed, failure)

    def _follow(self, target: FuzzTarget, seed: int, failure: Failure) -> None:
        sighting = (target.engine.name, failure.signature)
        self.sightings[sighting] += 1
        cause = None if failure.may_be_stateful else self.causes.of(failure)
        if cause is None and self.sightings[sighting] in SHRUNK_SIGHTINGS:
            cause = self._find_cause(target, seed, failure)
        met_in = f"{target.engine.name} {failure.question.task}"
        if cause in self.found and met_in not in self.found[cause].met_in:
            self.found[cause].met_in.append(met_in)

    def _find_cause(self, target: FuzzTarget, seed: int, failure: Failure) -> Key:
        """Shrink a failure, and report it if its cause is new."""
        chosen = {each.engine.name: each.engine for each in self.targets}
        engines = [chosen[name] for name in self.runner.backend.manifest.engines if name in chosen]
        start = time.monotonic()
        seconds = max(LEAST_SHRINK_SECONDS, min(self.shrink_seconds, self.deadline - start))
        failure = minimize(self.runner, failure, seconds, engines, self.causes)
        cause = self.causes.add(failure, minimal=time.monotonic() - start < seconds)
        if cause not in self.found and cause not in self.unconfirmed:
            self._report(target, seed, failure, cause)
        return cause

    def _report(self, target: FuzzTarget, seed: int, failure: Failure, cause: Key) -> None:
        replay = self._replay_command(target, seed)
        try:
            written = write_reproducer(failure, self.runner, self.out, f"Replay: {replay}")
        except (InputError, OSError) as error:  # Such as a full disk, which must not hide the fault.
            self._note_unconfirmed(
                failure, cause, f"Its reproducer could not be written ({error}). Replay: {replay}"
            )
            return
        if written is None:
            self._note_unconfirmed(failure, cause, f"Replay: {replay}")
            return
        self.found[cause] = written.result.extended(
            HuntResult,
            folder=written.folder,
            variables=written.variables,
            seed=seed,
            replay=replay,
            met_in=[],
        )

    def _note_unconfirmed(self, failure: Failure, cause: Key, remark: str) -> None:
        judgement = failure.finding.judgement
        self.unconfirmed[cause] = f"{judgement.reason} {remark}"
        self.unconfirmed_faults += judgement.verdict in ("wrong", "error")

    def _replay_command(self, target: FuzzTarget, seed: int) -> str:
        backend = self.runner.backend
        words = ["bncheck", "hunt", f"--backend={backend.spec}/{target.engine.name}", f"--task={target.task}"]
        words += [f"--option={name}={value}" for name, value in backend.options.items()]
        given = {"tolerance": self.settings.tolerance, "rows": self.settings.rows, "replay": seed}
        words += [f"--{name}={value}" for name, value in given.items() if value is not None]
        return shlex.join(words)
