"""The commands that write a report."""

import inspect
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from metricval import studies
from metricval.cli.output import print_study, render_report_flags
from metricval.errors import format_command
from metricval.options import BenchmarkOptions


def run_study(command: str, options: Any) -> None:
    """Print the report, then save it: under results/ unless `out` is set.

    A mismatch in the cross-check is exit status 1.
    """
    from metricval.studies.content import check_output

    if not options.out and not (isinstance(options, BenchmarkOptions) and options.is_export_only):
        options = replace(options, out=Path("results", command))
    check_output(options)
    build_report = inspect.unwrap(getattr(studies, command.replace("-", "_")))
    report = render_report_flags(build_report(options))
    checks = report.tables.get("cross_check")
    has_mismatch = checks is not None and not checks["matches"].all()
    try:
        print_study(report)
    except BrokenPipeError:
        # `main` would exit with status 0.
        if has_mismatch:
            _exit_with_mismatch()
        raise
    finally:
        # A closed pipe, as with `| head`, must not lose the results.
        page_path = report.save(options.out) if options.out else None
    if page_path:
        print(f"\nOpen {page_path}")
    if has_mismatch:
        _exit_with_mismatch()


def _exit_with_mismatch() -> NoReturn:
    print("The cross-check failed: see the table cross_check.", file=sys.stderr)
    raise SystemExit(1)


def run_demo(command: str, options: Any) -> None:
    run_study(command, options)
    example = format_command("validate", "TABLE", metrics="bleu2,rouge_l", errors="COLUMN")
    print(f"Then try your own table: {example}")
