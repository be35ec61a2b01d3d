"""Metrics as rows of text, for the console, the report and the cards."""

from collections.abc import Mapping
from typing import Any

Table = list[list[str]]  # The first row is the header.

EXTRACTORS = {
    "model": "This model",
    "start": "Before adapting",
    "adapted": "Adapted (not shipped)",
    "scratch": "Trained from scratch",
    "untrained": "Untrained network",
    "pixels": "Raw pixels",
    "flow": "Largest optical flow",
}
_CONTROLS = {
    "scratch": "training from scratch",
    "untrained": "its untrained twin",
    "pixels": "raw pixels",
    "flow": "the largest optical flow",
}


def with_interval(score: Mapping[str, float]) -> str:
    interval = f" ({score['low']:.2f}-{score['high']:.2f})" if "low" in score else ""
    return f"{score['value']:.2f}{interval}"


def of_metrics(metrics: Mapping[str, Any]) -> list[Table]:
    parts = {"scores": _of_scores, "classes": _of_classes, "diagnostics": _of_diagnostics}
    return [tabulate(metrics[key]) for key, tabulate in parts.items() if metrics.get(key)]


def _of_scores(scores: Mapping[str, Any]) -> Table:
    names = [name for name in EXTRACTORS if any(name in row for row in scores.values())]
    rows = [
        [measure, *(with_interval(row[n]) if n in row else "" for n in names)]
        for measure, row in scores.items()
    ]
    return [["% (95% interval)", *(EXTRACTORS[n] for n in names)], *rows]


def _of_classes(classes: Mapping[str, Any]) -> Table:
    """The model's figures for each class, and the controls' F1."""
    first = next(iter(classes.values()))
    controls = [name for name in _CONTROLS if name in first]
    header = [name[0].upper() + name[1:] for name in first["model"]]
    rows = [
        [label, *map(_number, [*row["model"].values(), *(row[name]["F1"] for name in controls)])]
        for label, row in classes.items()
    ]
    return [["Class", *header, *(f"F1, {name}" for name in controls)], *rows]


def _of_diagnostics(diagnostics: Mapping[str, Any]) -> Table:
    measures = dict.fromkeys(name for column in diagnostics.values() for name in column)
    rows = [[name, *(_number(c.get(name)) for c in diagnostics.values())] for name in measures]
    return [["Without labels", *(name.capitalize() for name in diagnostics)], *rows]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:g}"


def verdict(metrics: Mapping[str, Any]) -> str:
    """How the headline score stands against each control, in words."""
    row: Mapping[str, Any] = next(iter(metrics["scores"].values()), {})
    findings = []
    for name, control in _CONTROLS.items():
        if name in row:
            lead = row["model"]["value"] - row[name]["value"]
            if lead <= 0:
                findings.append(f"no better than {control} ({lead:+.1f} points)")
            elif row["model"].get("low", 0) > row[name]["value"]:
                findings.append(f"clearly better than {control} ({lead:+.1f} points)")
            else:
                doubt = ", which may be chance" if "low" in row["model"] else ""
                findings.append(f"ahead of {control} ({lead:+.1f} points){doubt}")
    sentences = [f"Verdict: the model is {'; '.join(findings)}."] if findings else []
    if groups := row.get("model", {}).get("groups"):
        sentences.append(
            f"There is no interval, because the score rests on too few groups ({groups}) to show "
            "how much it varies between them."
        )
    return " ".join(sentences)


def training(metrics: Mapping[str, Any]) -> str:
    """One sentence on where the weights came from."""
    account = metrics["training"]
    origin = f"Started from {account['from']}. " if account["from"] else ""
    if not account["stages"]:
        return origin + "This run took no training steps."
    steps = ", then ".join(
        f"{s['steps']:,} steps ({name})" for name, s in account["stages"].items()
    )
    minutes = sum(stage["seconds"] for stage in account["stages"].values()) / 60
    return f"{origin}Trained for {steps} in {minutes:.1f} minutes on {account['device']}."


def headline(metrics: Mapping[str, Any]) -> str:
    """The first score beside its controls; without scores, the first diagnostics."""
    for measure, row in metrics["scores"].items():
        controls = ", ".join(f"{name} {row[name]['value']:.2f}" for name in row if name != "model")
        return f"{measure} {row['model']['value']:.2f}% ({controls})"
    first = next(iter(metrics["diagnostics"].values()))
    return ", ".join(f"{name} {value:.3g}" for name, value in list(first.items())[:4])
