"""The files that MIND's and EB-NeRD's leaderboards take."""

from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl

from broadsheet.arrays import Floats
from broadsheet.datasets.log import Split
from broadsheet.metrics.accuracy import ranks

_STEMS = {"mind": "prediction", "ebnerd": "predictions"}
_BATCH = 50_000  # impressions


def write_submission(out: Path, test: Split, scores: Floats, leaderboard: Literal["mind", "ebnerd"]) -> Path:
    """Writes prediction.txt, and returns the zip that holds it under the leaderboard's name for it.

    There is a line `ID [2,3,1]` for each impression in file order, even where ids repeat.
    """
    text, start = out / "prediction.txt", 0
    with text.open("w", encoding="utf-8", newline="\n") as file:
        for batch in test.impressions.iter_slices(_BATCH):
            sizes = batch["shown"].list.len().to_numpy().astype(np.int64)
            places = ranks(scores[start : (start := start + sizes.sum())], sizes)
            table = pl.DataFrame({"line": np.arange(len(sizes)).repeat(sizes), "rank": places})
            lines = table.group_by("line", maintain_order=True).agg(pl.col("rank").cast(pl.String))
            orders = lines["rank"].list.join(",")
            file.writelines(f"{name} [{order}]\n" for name, order in zip(batch["id"], orders, strict=True))
    stem = _STEMS[leaderboard]
    with ZipFile(path := out / f"{stem}.zip", "w", ZIP_DEFLATED) as archive:
        archive.write(text, f"{stem}.txt")
    return path
