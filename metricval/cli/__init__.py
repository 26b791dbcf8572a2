"""The command line: parse the arguments, call one study, and print a summary.

No numerical library is imported until a command runs, so that help is fast.
"""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence

from metricval.errors import InputError, render_option_flags

_EXIT_SYSTEM_ERROR = 1
_EXIT_INPUT_ERROR = 2
_EXIT_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Exit with status 2 for invalid input, and 1 for a system error."""
    # Imports and figures allocate many objects and little garbage, so this precedes the imports.
    gc.set_threshold(50_000)
    from cyclopts import CycloptsError, UnusedCliTokensError

    from metricval.cli.app import FlagFormatter, create_app, list_option_names

    handler = logging.StreamHandler()
    handler.setFormatter(FlagFormatter())
    logging.basicConfig(handlers=[handler])
    # Each command logs how it read its input at this level.
    logging.getLogger("metricval").setLevel(logging.INFO)
    atexit.register(_skip_final_collection)
    try:
        command, bound, _ = create_app().parse_args(
            arguments, print_error=False, exit_on_error=False
        )
        command(*bound.args, **bound.kwargs)
    except UnusedCliTokensError as error:
        _exit_with_message(
            f"{error} Put quotation marks around a path or name that has spaces.", _EXIT_INPUT_ERROR
        )
    except (InputError, CycloptsError) as error:
        _exit_with_message(render_option_flags(str(error), list_option_names()), _EXIT_INPUT_ERROR)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader closed the pipe
    except OSError as error:
        _exit_with_message(f"{error}. Earlier results are intact.", _EXIT_SYSTEM_ERROR)
    except KeyboardInterrupt:
        message = (
            "Interrupted. Earlier results are intact, and the cache keeps the computed scores."
        )
        _exit_with_message(message, _EXIT_INTERRUPTED)


def _skip_final_collection() -> None:
    """Skip the collection at exit, which takes up to a second, unless triton would report leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _exit_with_message(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    raise SystemExit(status)
