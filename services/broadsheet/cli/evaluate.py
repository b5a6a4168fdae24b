"""`broadsheet evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from broadsheet.bundle.manifest import Bundle
from broadsheet.bundle.runtime import choose_device, cuda_obstacle
from broadsheet.datasets import ebnerd
from broadsheet.datasets.layout import read_through
from broadsheet.datasets.log import ClickLog
from broadsheet.errors import BroadsheetError
from broadsheet.evaluation.baselines import BASELINES, Scorer
from broadsheet.evaluation.plan import Plan, ProtocolName
from broadsheet.evaluation.protocol import evaluate
from broadsheet.evaluation.report import write_report
from broadsheet.evaluation.submission import write_submission
from broadsheet.evaluation.summary import terminal_table, write_metrics
from broadsheet.progress import console

NEURAL_BASELINES = ("ncf", "neumf", "wide-and-deep")


def run(
    folders: Sequence[Path],
    data: Path,
    out: Path,
    protocol: ProtocolName,
    baselines: str,
    retrieval_folder: Path | None,
    traffic_share: float,
    split: str | None,
    requested_device: str,
) -> None:
    bundles, names = [_opened(folder) for folder in folders], _chosen(baselines)
    device, choice = choose_device(requested_device, cuda_obstacle())
    plan = Plan(
        protocol,
        baselines=[name for name in names if name in BASELINES],
        retrieval_bundle=_opened(retrieval_folder) if retrieval_folder else None,
        traffic_share=traffic_share,
        device=device,
    )
    log = read_through(data, split)
    test = log.splits[-1]
    if split is None and "train" in test.name.lower():
        raise BroadsheetError(
            f"{data} has only a training split; to score what was trained on, say --split {test.name}"
        )
    out.mkdir(parents=True, exist_ok=True)
    console.print(f"Encoding text on {choice}")
    trained = [name for name in names if name in NEURAL_BASELINES and test.labelled]
    outcome = evaluate(bundles, log, plan, _trained(trained, log))

    is_ebnerd = any((folder / ebnerd.MARKER).is_file() for folder in (data, data / test.name))
    archive = write_submission(out, test, outcome.scores, "ebnerd" if is_ebnerd else "mind")
    write_metrics(out / "metrics.json", outcome)
    write_report(out / "report.html", outcome)
    print(terminal_table(outcome))
    print(f"Wrote metrics.json, prediction.txt, {archive.name} and report.html to {out}")


def _trained(names: Sequence[str], log: ClickLog) -> dict[str, Scorer]:
    if not names:
        return {}
    if len(log.splits) < 2:
        console.print(f"Leaving out {', '.join(names)}: no split before {log.splits[-1].name} can train them")
        return {}
    from broadsheet.training.loop import Run  # only these need torch
    from broadsheet.training.sampled.recipe import Material, train_baseline

    material = Material(log)
    return {name: train_baseline(name, material, Run()) for name in names}


def _opened(folder: Path) -> Bundle:
    bundle = Bundle(folder)
    _ = bundle.manifest  # a wrong folder is refused before a long log is read
    return bundle


def _chosen(baselines: str) -> list[str]:
    known = [*BASELINES, *NEURAL_BASELINES]
    names = [name for part in baselines.split(",") if (name := part.strip().lower())]
    if unknown := [name for name in names if name not in (*known, "all")]:
        raise BroadsheetError(f"--baselines: {unknown[0]} is unknown; say all, or some of {','.join(known)}")
    return [name for name in known if name in names or "all" in names]
