"""What all commands share: a quick start, a quiet console and short errors."""

import difflib
import errno
import gc
import importlib
import io
import logging
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from typing import NoReturn

from absl import flags

from rwta_tf.errors import UserError


def run(usage: str, values: flags.FlagValues, main: Callable[[list[str]], None]) -> NoReturn:
    """Parses the command line into `values` and calls `main` with the positional arguments."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name must not crash an ASCII console.
        sys.stdout.reconfigure(errors="backslashreplace")
    if {"-h", "--help", "--helpfull", "--helpshort"} & set(sys.argv):
        print(
            usage.strip(), values.get_help().partition(":\n")[2].partition("\nabsl")[0], sep="\n\n"
        )
        sys.exit(0)
    try:
        main(values(sys.argv)[1:])
    except flags.UnrecognizedFlagError as error:
        close = " or --".join(difflib.get_close_matches(error.flagname, list(values), 2))
        guess = close and f" Did you mean --{close}?"
        _fail(f"There is no flag --{error.flagname}.{guess} See --help.", 2)
    except flags.Error as error:
        _fail(f"{error}. See --help.", 2)
    except UserError as error:
        _fail(str(error))
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped. Run the same command to go on.", file=sys.stderr)
        sys.exit(getattr(stop, "exit_code", 130))
    except Exception as error:
        _fail(_explain(error))
    sys.exit(0)


def _explain(error: Exception) -> str:
    """A short message for faults of the machine. Anything else is a bug and keeps its traceback."""
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0][-200:]
    kind = type(error).__name__
    if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        return "The disk is full. What was saved is intact: free some space and run this again."
    if kind in ("MemoryError", "ResourceExhaustedError"):
        return f"Out of memory ({cause}). Pass --params_override=train.micro_batch=1."
    if kind in ("UnavailableError", "AbortedError"):
        return f"A worker was lost ({cause}). Start all workers again to resume."
    if isinstance(error, OSError) or kind == "PermissionDeniedError":
        return f"{cause}. Check the path and its permissions."
    raise error


def _fail(message: str, code: int = 1) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)


def no_arguments(arguments: list[str]) -> None:
    if arguments:
        raise UserError(f"Unexpected argument {arguments[0]!r}. Write flags as --name=value.")


def start_keras(modules: list[str]) -> None:
    """Imports Keras without its banners, then the user's own `modules`."""
    verbose = "TF_CPP_MIN_LOG_LEVEL" in os.environ
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() in ("x86_64", "AMD64"):
        # TensorFlow leaves this off on older CPUs, where it doubles batched matrix products' speed.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    console = os.dup(2)
    with tempfile.TemporaryFile() as banners:  # Some are printed by C++ before any level applies.
        os.dup2(console if verbose else banners.fileno(), 2)
        try:
            importlib.import_module("keras")
        finally:
            os.dup2(console, 2)
            os.close(console)
    # Imports and graphs are millions of lasting objects, which the collector would keep visiting.
    gc.freeze()
    gc.set_threshold(50_000)
    for name in () if verbose else ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
    sys.path.append(os.getcwd())
    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UserError(f"--imports={module}: {error}. Check the name.") from None
