"""`broadsheet evaluate`."""

from pathlib import Path

from broadsheet.bundle.manifest import Bundle
from broadsheet.bundle.runtime import choose_device, cuda_obstacle
from broadsheet.datasets.layout import read_through
from broadsheet.errors import BroadsheetError
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.report import write_results
from broadsheet.progress import console


def run(folder: Path, data: Path, out: Path, split: str | None, requested_device: str) -> None:
    bundle = Bundle(folder)
    manifest = bundle.manifest
    device, choice = choose_device(requested_device, cuda_obstacle())
    log = read_through(data, split)
    if split is None and "train" in (name := log.splits[-1].name).lower():
        raise BroadsheetError(
            f"{data} has only a training split; to score what was trained on, say --split {name}"
        )
    out.mkdir(parents=True, exist_ok=True)
    console.print(f"Encoding text on {choice}")
    metrics = write_results(out, evaluate(bundle, log, device), log.splits[-1], manifest)
    for name, value in metrics.items():
        if "/" not in name:
            print(f"{name:<18}{value:,}" if name == "impressions" else f"{name:<18}{value:.4f}")
    print(f"Wrote metrics.json, prediction.txt and report.html to {out}")
