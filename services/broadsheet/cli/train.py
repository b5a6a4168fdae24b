"""`broadsheet train`."""

from pathlib import Path

import torch  # before ONNX Runtime and Faiss, so that all three use torch's CUDA libraries

from broadsheet.bundle.manifest import Bundle
from broadsheet.bundle.runtime import choose_device, cuda_obstacle
from broadsheet.datasets.layout import read_training
from broadsheet.folders import new_folder
from broadsheet.progress import console
from broadsheet.training.loop import Schedule
from broadsheet.training.recipe import train
from broadsheet.training.starter import write_starter


def run(
    data: Path | None,
    out: Path,
    text_model: str | None = None,
    epochs: int = Schedule.max_epochs,
    seed: int = 0,
    requested_device: str = "auto",
) -> None:
    obstacle = None if torch.cuda.is_available() else "torch finds no CUDA device"
    device, choice = choose_device(requested_device, obstacle)
    # The folder is made first, so that a place that cannot be written is found before the work is done.
    with new_folder(out) as folder:
        if data is None:
            write_starter(folder, text_model)
        else:
            log = read_training(data)
            text_device, text_choice = choose_device("auto" if device == "cuda" else "cpu", cuda_obstacle())
            console.print(f"Training on {choice}; encoding text on {text_choice}")
            schedule = Schedule(max_epochs=epochs)
            train(
                log,
                folder,
                text_model=text_model,
                schedule=schedule,
                seed=seed,
                device=device,
                text_device=text_device,
            )
    if auc := Bundle(out).manifest.metrics.get("auc"):
        print(f"Wrote {out}. AUC on the last part of the training period: {auc:.3f}")
    else:
        print(f"Wrote {out}")
