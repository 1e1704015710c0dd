"""The results of one run."""

import html
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from bncheck.errors import counted
from bncheck.model.network import Network
from bncheck.paths import PathLike, write_text
from bncheck.results import ownership, run_folder, store
from bncheck.results.details import Details, environment
from bncheck.results.result import Json, Result, keys
from bncheck.results.units import error_text
from bncheck.tasks.common.judgement import VERDICTS

if TYPE_CHECKING:
    import pandas as pd

    from bncheck.results.case_table import CaseTable

R_co = TypeVar("R_co", bound=Result, covariant=True)
NESTED_KEYS = ["worst", "failures", "known", "failed_questions", "answered_cases"]
"""The keys of a result that a flat table leaves out."""
NOTEBOOK_KEYS = (
    "model",
    "backend",
    "version",
    "engine",
    "task",
    "verdict",
    "error",
    "answered",
    "asked",
    "reason",
)


@dataclass(frozen=True)
class Report(Generic[R_co]):
    """Iterating gives the results. `details` holds the settings, the inputs' checksums and the like."""

    results: list[R_co]
    details: Details = field(default_factory=Details)
    networks: dict[str, Network] = field(default_factory=dict)
    cases: "CaseTable | None" = None
    """The user's own cases, in a report that has just been made."""

    def __iter__(self) -> Iterator[R_co]:
        return iter(self.results)

    @property
    def failures(self) -> list[R_co]:
        return [result for result in self.results if result.failed]

    @property
    def unfinished(self) -> bool:
        """Whether the run was stopped, or is still going."""
        return bool(self.details.get("unfinished"))

    @property
    def is_hunt(self) -> bool:
        """A hunt has results for its faults alone, and rounds to report even with no result."""
        return self.details.get("command") == "hunt"

    @property
    def unconfirmed(self) -> str:
        """In words, the parts of `verify` that are not wholly confirmed, where something passed. Otherwise empty."""
        if not any(result.accepted for result in self.results):
            return ""
        return " and ".join(f"the {part}" for part in self.details.get("unconfirmed_parts", ()))

    @property
    def status(self) -> int:
        """The exit status: 0 if something was checked and nothing failed, 1 for a failure, otherwise 2.

        Against a baseline, only what is new counts as a failure. An unfinished run is never 0, and nor is
        one that confirms only some of the parts that `verify` was given.
        """
        details = self.details
        failed = details["baseline"]["new"] if "baseline" in details else self.failures
        if failed or details.get("unconfirmed_faults"):
            return 1
        if self.unfinished or self.unconfirmed:
            return 2
        if self.is_hunt:
            answers = details.get("answers", details.get("rounds", {}))
            return 0 if any(answers.values()) else 2
        answered = "reference" in details and not details["reference"]["impossible"]
        return 0 if answered or any(result.accepted or result.failed for result in self.results) else 2

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def conclusion(self) -> str:
        """Whether anything failed, how many results got each verdict, and the worst approximate error."""
        if self.is_hunt:
            return _about_a_hunt(self)
        if not self.results:
            return _with_no_results(self)
        if self.unfinished:
            outcome = f"The run is unfinished. So far {'something' if self.failures else 'nothing'} failed."
        elif self.failures:
            outcome = "Something failed."
        elif self.unconfirmed:
            outcome = f"Nothing failed, but {self.unconfirmed} could not be confirmed."
        elif any(result.accepted for result in self.results):
            outcome = "Nothing failed."
        else:
            outcome = "Nothing could be checked."
        counts = Counter(result.verdict for result in self.results)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict])
        approximate = [result for result in self.results if result.verdict == "approximate" and result.error]
        if not approximate:
            return f"{outcome} {tally}."
        worst = max(approximate, key=lambda result: result.error or 0)
        where = f" on {worst.model}" if len(self.networks) > 1 else ""
        return f"{outcome} {tally}. {worst.spec} is off by up to {error_text(worst.error)}{where}."

    def to_json(self) -> Json:
        rows = [result.to_json() for result in self.results]
        document: Json = store.plain(
            {"format": store.FORMAT, "environment": environment(), **self.details, "results": rows}
        )
        return document

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        if not self.results:
            return pd.DataFrame(columns=keys(Result))
        return pd.DataFrame([result.to_json() for result in self.results])

    def to_flat_frame(self) -> "pd.DataFrame":
        """The results as a spreadsheet can hold them."""
        frame = self.to_frame().drop(columns=NESTED_KEYS).astype({"options": str})
        return frame.assign(unfinished=True) if self.unfinished else frame

    def save(self, path: PathLike) -> None:
        """Write `.json`, JUnit `.xml` or a table, by the extension. Any other path is a folder for the run.

        A file is replaced only if bncheck wrote it and it is unchanged.
        """
        suffix = Path(path).suffix.lower()
        if suffix in store.TABLE_SUFFIXES:
            ownership.export(path, partial(store.write_table, self.to_flat_frame()))
        elif suffix == ".json":
            ownership.export(path, partial(store.write_json, self.to_json()))
        elif suffix == ".xml":
            from bncheck.results.junit import to_xml

            ownership.export(path, partial(write_text, text=to_xml(self)))
        else:
            run_folder.save(self, Path(path))

    def __repr__(self) -> str:
        lines = [result.sentence for result in self.results]
        if self.unfinished or self.unconfirmed:
            lines.append(self.conclusion)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = [NOTEBOOK_KEYS, *([getattr(result, key) for key in NOTEBOOK_KEYS] for result in self.results)]
        lines = [f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in rows]
        caption = ""
        if self.unfinished:
            caption = "<caption>The run is unfinished.</caption>"
        elif self.unconfirmed:
            caption = f"<caption>{html.escape(self.conclusion)}</caption>"
        return f"<table>{caption}{''.join(lines)}</table>"


def _with_no_results(report: Report[Result]) -> str:
    if report.unfinished:
        return "The run is unfinished, and has no results."
    if report.ok:  # Only a query can succeed with no result.
        return "The reference answered, and no library was asked."
    return "Nothing could be checked."


def _about_a_hunt(report: Report[Result]) -> str:
    count = sum(report.details.get("rounds", {}).values())
    rounds = counted(count, "round")
    lead = "The hunt is unfinished. " if report.unfinished else ""
    if report.results:
        known = sum(bool(result.known) for result in report)
        causes = f"{len(report.results)}, of which {known} known"
        return f"{lead}Faults found in {rounds}, counting each cause once: {causes}."
    if report.status == 1:
        return f"{lead}A fault was seen in {rounds}, but no script reproduced it."
    if report.unfinished:
        return f"{lead}No fault was found so far."
    if report.ok:
        return f"No fault was found in {rounds}."
    return "No question was answered, so nothing was checked."


def _html_cell(value: float | str | None) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, float):
        text = f"{value:.2g}"
    return f'<td style="text-align:left">{html.escape(text)}</td>'
