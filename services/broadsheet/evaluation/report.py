"""Writes an evaluation's metrics.json, prediction.txt and report.html."""

import json
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader

from broadsheet.bundle.manifest import Manifest
from broadsheet.datasets.log import Split
from broadsheet.evaluation.charts import trade_off
from broadsheet.evaluation.feeds import TRENDING_LISTS
from broadsheet.evaluation.protocol import Outcome
from broadsheet.metrics.accuracy import accuracy, ranks
from broadsheet.settings import PageSettings


def summarise(outcome: Outcome, split: Split) -> dict[str, float]:
    """Means over impressions. A split without labels has only its count."""
    metrics: dict[str, float | None] = {"impressions": len(outcome.sizes)}
    if split.labelled:
        metrics |= accuracy(outcome.scores, outcome.clicked, outcome.sizes).mean().row(0, named=True)
    if len(outcome.feeds):
        means = outcome.feeds.mean().row(0, named=True)
        metrics |= {
            name: means[f"{name}/{PageSettings().diversity:g}"] for name in ("page_hr@10", "page_ils")
        }
        metrics["trending_hr@10"] = max(means[f"trending_hr@10/{name}"] for name in TRENDING_LISTS)
        metrics |= means
    return {name: value for name, value in metrics.items() if value is not None}


def write_results(out: Path, outcome: Outcome, split: Split, manifest: Manifest) -> dict[str, float]:
    metrics = summarise(outcome, split)
    listed = ranks(outcome.scores, outcome.sizes).cast(pl.List(pl.String)).list.join(",")
    templates = Environment(loader=PackageLoader("broadsheet.evaluation", "templates"), autoescape=True)
    page = templates.get_template("report.html").render(
        metrics=metrics,
        manifest=manifest,
        split=split.name,
        trending_lists=TRENDING_LISTS,
        trade_off=trade_off(metrics) if {"page_ils", "neighbours_ils"} <= metrics.keys() else "",
    )
    lines = (f"{name} [{order}]\n" for name, order in zip(split.impressions["id"], listed, strict=True))
    (out / "prediction.txt").write_text("".join(lines), encoding="utf-8")
    (out / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")
    return metrics
