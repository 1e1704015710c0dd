"""Turns `library[@version or interpreter][/engine]` into backends and engines."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bncheck.backends import environments, registry
from bncheck.backends.manifest import Engine, Manifest, read_manifest
from bncheck.backends.registry import REFERENCE, installed_version
from bncheck.errors import InputError, unknown
from bncheck.model.network import Network


@dataclass(frozen=True)
class Backend:
    """An adapter in one Python environment, with the user's choice of engines and options."""

    manifest: Manifest
    at: str = ""
    """The version or interpreter that the user named."""
    python: str | None = None
    """The interpreter, if it is not this one."""
    chosen: tuple[str, ...] = ()
    """Engines by name. With none, each task gets the first engine in the manifest that has it."""
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.manifest.name + (f"@{self.at}" if self.at else "")

    @property
    def spec(self) -> str:
        """What selects this backend on the command line."""
        if registry.is_registered(self.manifest):
            return self.label
        return str(self.manifest.path) + self.label.removeprefix(self.manifest.name)

    @property
    def version(self) -> str:
        """The library's version in this Python. For another one, ask a worker."""
        return installed_version(self.manifest) or ""

    def engines(self, task: str, network: Network | None = None) -> list[Engine]:
        """The engines to run for a task, with the user's options set over a live model's own settings."""
        able = [e for e in self.manifest.engines.values() if task in e.tasks]
        picked = [e for e in able if e.name in self.chosen] if self.chosen else able[:1]
        settings = {} if network is None else network.settings.get(self.manifest.name, {})
        return [engine.with_settings(settings, self.options) for engine in picked]

    def why_not(self, task: str) -> str:
        """One sentence for a task that has no engine."""
        able = [e.name for e in self.manifest.engines.values() if task in e.tasks]
        if able:
            return f"The chosen engine does not do {task}; {self.manifest.name}/{able[0]} does."
        return self.manifest.unsupported.get(task, f"{self.manifest.name} does not offer {task}.")


def select(
    specs: Iterable[str] | str | None = None,
    all_engines: bool = False,
    options: Mapping[str, Any] | None = None,
) -> list[Backend]:
    """The backends that the user named, or else every installed library."""
    named = [specs] if isinstance(specs, str) else list(() if specs is None else specs)
    if not named:
        known = registry.manifests().values()
        named = [manifest.name for manifest in known if installed_version(manifest) is not None]
    merged: dict[tuple[Path, str], Backend] = {}
    for backend in map(parse, named):
        key = backend.manifest.path, backend.at
        if all_engines and not backend.chosen:
            backend = replace(backend, chosen=tuple(backend.manifest.engines))
        if key in merged and merged[key].chosen != backend.chosen:
            backend = replace(backend, chosen=(*_engine_names(merged[key]), *_engine_names(backend)))
        merged[key] = replace(backend, options=options) if options else backend
    backends = list(merged.values())
    if len({backend.label for backend in backends}) < len(backends):
        raise InputError("Two adapters have the same name. Change `name` in one of their manifests.")
    if options:
        _check_options(backends, options)
    return backends


def _check_options(backends: Iterable[Backend], options: Mapping[str, Any]) -> None:
    engines = [backend.manifest.engines[name] for backend in backends for name in _engine_names(backend)]
    settable = sorted({option for engine in engines for option in engine.options})
    if not settable:
        raise InputError("The chosen engines have no options.")
    for name in options:
        if name not in settable:
            raise unknown("option", name, settable, " for the chosen engines")


def parse(spec: str) -> Backend:
    """The backend that `library[@version or interpreter][/engine]` names."""
    library, at, engine = _split(spec)
    choices = adapters_for(library)
    if re.fullmatch(r"\d[\w.+!]*", at):
        manifest = registry.for_version(choices, at)
        if not manifest.knows(at):
            raise InputError(registry.unknown_api(manifest, at))
        python: str | None = environments.build(manifest, at)
    else:
        python = _interpreter(at, spec) if at else None
        manifest = registry.for_python(choices, python)
    if engine and engine not in manifest.engines:
        raise unknown("engine", engine, manifest.engines, f" of {manifest.name}")
    if not at and installed_version(manifest) is None:
        raise InputError(f"{manifest.name} is not installed. {registry.how_to_install(manifest)}")
    return Backend(manifest, at, python, (engine,) if engine else ())


def _split(spec: str) -> tuple[str, str, str]:
    """The library, the version or interpreter, and the engine. A path's own slashes name no engine."""
    library, at = _split_at_sign(spec)
    if "/" not in spec or spec.endswith(".py") or os.path.exists(os.path.expanduser(at)):
        return library, at, ""
    rest, _, engine = spec.rpartition("/")
    return *_split_at_sign(rest), engine


def _split_at_sign(text: str) -> tuple[str, str]:
    """The path of an adapter or of an interpreter may hold an @ of its own, as a home folder can."""
    if text.endswith(".py") or text.startswith("@"):
        return text, ""
    adapter, found, at = text.partition(".py@")
    if found:
        return f"{adapter}.py", at
    library, _, at = text.partition("@")
    return library, at


def adapters_for(library: str) -> list[Manifest]:
    """The adapters for each release of a library, or the one in a file of the user's."""
    if library.lower() == REFERENCE:
        return [read_manifest(registry.reference_adapter())]
    if library.endswith(".py"):
        if not Path(library).expanduser().is_file():
            raise InputError(f"There is no adapter file {library}.")
        return [read_manifest(Path(library).expanduser())]
    known = {name.lower(): choices for name, choices in registry.adapters().items()}
    if library.lower() not in known:
        raise unknown("backend", library, [*registry.adapters(), REFERENCE])
    return known[library.lower()]


def _interpreter(at: str, spec: str) -> str:
    path = os.path.expanduser(at)
    found = environments.interpreter_in(Path(path)) if os.path.isdir(path) else shutil.which(path)
    if not found:
        raise InputError(f"In the backend {spec!r}, no version or Python interpreter follows the @.")
    return os.path.abspath(found)  # Not resolved: a virtual environment's python is a link out of it.


def _engine_names(backend: Backend) -> Sequence[str]:
    tasks = {task for engine in backend.manifest.engines.values() for task in engine.tasks}
    return backend.chosen or sorted({e.name for task in tasks for e in backend.engines(task)})
