"""Measurements as text, for the terminal and the report."""

from bncheck.results.result import BenchResult

MB, GB = 2**20, 2**30
ROUNDS_TO_ONE = 0.9995
"""From here up, three digits round to 1, so the next larger unit is used."""


def error_text(error: float | None) -> str:
    if error is None:
        return ""
    return f"{error:.0e}" if 0 < error < 0.001 else f"{error:.2g}"


def seconds_text(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= ROUNDS_TO_ONE:
        return f"{seconds:.1f} s"
    if 0 < seconds < ROUNDS_TO_ONE / 1000:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.3g} ms"


def memory_text(size: int | None) -> str:
    if not size:
        return ""
    return f"{size / GB:.1f} GB" if size >= 1000 * MB else f"{size / MB:.0f} MB"


def factor_text(factor: float) -> str:
    return f"{factor:.1f}x" if round(factor, 1) < 10 else f"{factor:,.0f}x"


def spread_text(result: BenchResult) -> str:
    """Half the range between the quartiles of the warm calls, as a share of their median."""
    low, median, high = result.low_seconds, result.seconds, result.high_seconds
    if not median or low is None or high is None or (result.calls or 0) < 2:
        return ""
    return f"±{(high - low) / 2 / median:.0%}"
