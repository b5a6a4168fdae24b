"""`broadsheet train` and `evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from broadsheet.cli.commands.options import (
    DATA_HELP,
    Data,
    DeviceChoice,
    DeviceOption,
    Split,
    check_unused,
)


class Model(StrEnum):
    glass = "glass"
    nrms = "nrms"
    lstur = "lstur"
    naml = "naml"
    tanr = "tanr"
    ensus = "ensus"


class Protocol(StrEnum):
    replay = "replay"
    frozen = "frozen"
    leave_one_out = "leave-one-out"
    pipeline = "pipeline"


def train(
    out: Annotated[Path, Option(help="The bundle folder to make.")],
    data: Annotated[Path | None, Argument(help=f"{DATA_HELP} Without it, the starter bundle.")] = None,
    model: Model = Model.glass,
    text_model: Annotated[str | None, Option(help="A sentence-transformers name or folder.")] = None,
    word_vectors: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A GloVe file for nrms, lstur, naml or tanr to start from."),
    ] = None,
    epochs: Annotated[int, Option(min=1, help="The most epochs; training stops when it stops gaining.")] = 16,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    device: DeviceOption = DeviceChoice.auto,
) -> None:
    """Train a model on a click log and write it as a bundle. An interrupted run goes on when repeated."""
    check_unused(out, "a bundle")
    from broadsheet.cli.train import run

    run(data, out, model.value, text_model, word_vectors, epochs, seed, device)


def evaluate(
    bundles: Annotated[
        list[Path], Argument(metavar="BUNDLE...", help="Folders that `train` wrote. The first is submitted.")
    ],
    data: Data,
    out: Annotated[Path, Option(help="The folder for metrics.json, prediction.txt and report.html.")],
    protocol: Annotated[
        Protocol, Option(help="What a score may know, and what is ranked.")
    ] = Protocol.replay,
    baselines: Annotated[str, Option(help="all, or names such as random,popularity,trending,als.")] = "",
    retrieval_bundle: Annotated[Path | None, Option(help="A bundle that retrieves for the others.")] = None,
    traffic_share: Annotated[float, Option(min=0, max=1, help="The share of readers who are counted.")] = 1,
    split: Split = None,
    device: DeviceOption = DeviceChoice.auto,
) -> None:
    """Measure and compare bundles on a click log, through the serving code."""
    from broadsheet.cli.evaluate import run

    run(bundles, data, out, protocol.value, baselines, retrieval_bundle, traffic_share, split, device)
