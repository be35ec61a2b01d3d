"""From a score for every window to events: runs of windows with one label."""

from typing import NamedTuple

import numpy as np


class Event(NamedTuple):
    start: float
    end: float
    label: int
    score: float


def find(starts: np.ndarray, ends: np.ndarray, scores: np.ndarray) -> list[Event]:
    """Events that tile the video. Where windows overlap, the boundary lies halfway."""
    labels = scores.argmax(axis=1)
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    edges = [starts[0], *((ends[firsts[1:] - 1] + starts[firsts[1:]]) / 2), ends[-1]]
    runs = zip(firsts, np.split(scores, firsts[1:]), edges, edges[1:], strict=False)
    return [
        Event(float(start), float(end), int(labels[first]), float(run[:, labels[first]].mean()))
        for first, run, start, end in runs
    ]
