"""What the benchmarks share."""

import concurrent.futures
import multiprocessing
import os
import resource
import time
from unittest import mock

import tabulate

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # As the commands do.


def seconds(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def best_seconds(function, repeats=3):
    """The best of a few calls, after one that traces and warms up."""
    function()
    return min(seconds(function) for _ in range(repeats))


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function, *arguments, **environment):
    context = multiprocessing.get_context("spawn")
    with (
        mock.patch.dict(os.environ, environment),
        concurrent.futures.ProcessPoolExecutor(1, context) as pool,
    ):
        return pool.submit(function, *arguments).result()


def table(header, rows):
    """Markdown, with three significant figures."""

    def text(cell):
        if not isinstance(cell, float):
            return cell
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"

    rows = [list(map(text, row)) for row in rows]
    return tabulate.tabulate(rows, header, "github", disable_numparse=True)
