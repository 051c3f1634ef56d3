"""Making titles and tick labels fit their panels, which may be narrow at a journal's size."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

_LEAST_SIZE = 4  # in printer's points


def fit_texts(plots: Sequence[Any]) -> bool:
    """Returns whether any text changed, so that the panels must be laid out again."""
    changes = [_fit_title(plots[0])]
    for side, letter in enumerate("xy"):
        axes = [(getattr(plot, f"{letter}axis"), plot.bbox.size[side]) for plot in plots]
        changes.append(_fit_labels([(axis.label, room) for axis, room in axes], side))
        changes += [_fit_ticks(axis, side) for axis, _ in axes]
    return any(changes)


def _fit_title(plot: Any) -> bool:
    """It starts above the first panel, and may run over the others."""
    text, room = plot.get_title("left"), plot.figure.bbox.x1 - plot.bbox.x0
    width = plot.set_title(text, loc="left").get_window_extent().width
    if width > room:
        letters = max(map(len, text.splitlines())) * 0.95 * room / width
        plot.set_title(textwrap.fill(text, max(int(letters), 8)), loc="left")
    return bool(width > room)


def _fit_labels(labels: Sequence[tuple[Any, float]], side: int) -> bool:
    """On two lines, and then smaller; all alike."""

    def excess() -> float:
        return max(float(label.get_window_extent().size[side] / room) for label, room in labels)

    if excess() <= 1:
        return False
    for label, _ in labels:
        text = label.get_text()
        spaces = [at for at, letter in enumerate(text) if letter == " " and "\n" not in text]
        if at := min(spaces, key=lambda at: abs(2 * at - len(text)), default=0):
            label.set_text(f"{text[:at]}\n{text[at + 1 :]}")
    shrinking = max(excess(), 1)
    for label, _ in labels:
        label.set_fontsize(max(label.get_fontsize() / shrinking, _LEAST_SIZE))
    return True


def _fit_ticks(axis: Any, side: int) -> bool:
    low, high = sorted(axis.get_view_interval())
    labels = [t for t in axis.get_ticklabels() if low <= t.get_position()[side] <= high]
    boxes = np.array([t.get_window_extent().get_points()[:, side] for t in labels if t.get_text()])
    if len(boxes) < 2 or labels[0].get_rotation():
        return False
    lengths = np.ptp(boxes, axis=1) * (1.3 if side == 0 else 1)  # numbers in a line need a gap
    crowding = ((lengths[1:] + lengths[:-1]) / 2 / abs(np.diff(boxes.mean(axis=1)))).max()
    if crowding > 1:
        axis.set_tick_params(labelsize=max(labels[0].get_fontsize() / crowding, _LEAST_SIZE))
    return bool(crowding > 1)
