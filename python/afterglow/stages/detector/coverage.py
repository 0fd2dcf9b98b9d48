"""The old place of core/coverage.py."""

from ...core.coverage import COLUMNS, NO_COVERAGE, CoverageLog, Span, Visit, between, merged, visits_to

__all__ = ["COLUMNS", "NO_COVERAGE", "CoverageLog", "Span", "Visit", "between", "merged", "visits_to"]
