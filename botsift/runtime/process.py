"""Process-wide settings. Only entry points (stages, commands and benchmarks) apply them.

The library never does, so importing or calling it leaves the host process unchanged.
"""

import ctypes
import gc
import logging
import os
import platform
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from botsift.core.errors import BotsiftError
from botsift.runtime.threads import set_thread_defaults

SIGNAL_EXIT_CODE_OFFSET = 128


def configure_process() -> None:
    """Tune this process for botsift. Call it before NumPy, torch or LightGBM is imported."""
    set_thread_defaults()
    # Deterministic cuBLAS kernels require a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # With the default threshold, importing torch spends a second in garbage collection.
    gc.set_threshold(100_000)
    if not sys.warnoptions:  # -W and PYTHONWARNINGS take precedence
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # for worker processes


def shorten_switch_interval() -> None:
    """Return the GIL sooner to the thread that feeds a GPU, which releases it at each kernel."""
    sys.setswitchinterval(1e-4)


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the system.

    Page faults on the activations otherwise take a quarter of a full-batch step on a CPU.
    """
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(m_trim_threshold, -1)
        libc.mallopt(m_mmap_max, 0)


@contextmanager
def run_as_program() -> Iterator[None]:
    """Print botsift's log, and convert errors and signals to a message and an exit code."""
    handler = logging.StreamHandler()
    logger = logging.getLogger("botsift")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    # SystemExit unwinds the stack, so temporary files are removed before the process ends.
    previous_handler = signal.signal(
        signal.SIGTERM, lambda number, _: sys.exit(SIGNAL_EXIT_CODE_OFFSET + number)
    )
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again at exit, which would print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (BotsiftError, OSError) as error:
        sys.exit(f"botsift: {error}")
    except KeyboardInterrupt:
        sys.exit(SIGNAL_EXIT_CODE_OFFSET + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        logger.removeHandler(handler)
