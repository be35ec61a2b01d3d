"""The run's figures, arrays and self-contained HTML page."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
import tabulate

from rwta_tf import storage
from rwta_tf.models import IBSC, VideoModel
from rwta_tf.reporting import pictures, tables
from rwta_tf.reporting.pictures import Figure

_MOST_CLASSES_IN_A_TABLE = 25


def summary(metrics: Mapping[str, Any]) -> str:
    heading = f"\nResults on {metrics['data']}:\n\n"
    return heading + "\n\n".join(
        tabulate.tabulate(table, "firstrow", disable_numparse=True)
        for table in tables.of_metrics(metrics)
    )


def write(
    folder: str,
    model: VideoModel,
    metrics: Mapping[str, Any],
    figures: Sequence[Figure],
    confusion: Mapping[str, Any] | None,
) -> None:
    figures = [*_filter_figures(folder, model), *figures]
    if confusion and len(confusion["names"]) > _MOST_CLASSES_IN_A_TABLE:
        figures, confusion = [*figures, _confusion_figure(confusion["counts"])], None
    embedded = []
    for figure in figures:
        content = figure.encode()
        storage.write(f"{folder}/figures/{figure.file}", content)
        address = f"data:image/{figure.file[-3:]};base64,{base64.b64encode(content).decode()}"
        embedded.append((figure, address))
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    page = pages.get_template("report.html").render(
        metrics=metrics,
        training=tables.training(metrics),
        tables=tables.of_metrics(metrics),
        figures=embedded,
        confusion=confusion,
    )
    storage.write(f"{folder}/report.html", page)


def _filter_figures(folder: str, model: VideoModel) -> list[Figure]:
    filters = model.filters()
    if filters is None:
        return []
    caption, arrays = "The decoder's filters, each at full contrast.", {"filters": filters}
    if isinstance(model, IBSC):
        caption = "B_ij: each column is one feature i, and each row one transformation j."
        arrays = {"U": model.bilinear.U.numpy(), "G": model.bilinear.G.numpy(), "B": filters}
    storage.write_arrays(f"{folder}/filters.npz", **arrays)
    return [Figure("filters.png", "Filters", caption, [pictures.filter_grid(filters)])]


def _confusion_figure(counts: np.ndarray) -> Figure:
    shares = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    picture = pictures.tile(np.uint8(255 - 255 * shares)[None, None, ..., None], zoom=6)  # type: ignore[index]
    caption = "Rows are true classes and columns predicted ones; darker is more often."
    return Figure("confusion.png", "Confusion matrix", caption, [picture])
