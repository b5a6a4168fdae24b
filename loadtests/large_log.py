"""Writes a synthetic log of MIND-large's size in MIND's layout, and times loading it.

Tastes are planted: each user favours two subcategories. Headlines repeat, so encoding them takes seconds.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
import typer

from broadsheet.arrays import Doubles, Ints
from broadsheet.datasets.headlines import DESKS
from broadsheet.datasets.layout import read_training
from broadsheet.datasets.synthetic import every_headline

_DAY, _START = 86_400, 1_741_000_000  # seconds; March 2025
_DAYS = 6
_ARCHIVE = 0.7  # the share of the articles that is older than the log
_DEV = 0.02  # the dev split's size beside the training split's
_BATCH = 50_000  # impressions


@dataclass(frozen=True)
class Sizes:
    impressions: int = 2_200_000
    users: int = 700_000
    articles: int = 100_000
    candidates: int = 37  # a mean, as is history
    history: int = 33


def write_log(folder: Path, sizes: Sizes, seed: int = 0) -> None:
    """Articles are numbered in order of publication, and the desks take turns."""
    rng = np.random.default_rng(seed)
    news, appeal = _news(sizes.articles, rng), rng.normal(0, 0.6, sizes.articles)
    favourites = rng.random((sizes.users, len(DESKS))).argsort(1)[:, :2]
    histories = _histories(sizes, favourites, rng)
    total = sizes.impressions + max(round(_DEV * sizes.impressions), 1)
    progress = np.sort(rng.random(total))
    users = rng.permutation(total) % sizes.users
    for split, start, stop in (("train", 0, sizes.impressions), ("dev", sizes.impressions, total)):
        (folder / split).mkdir(parents=True)
        news.write_csv(folder / split / "news.tsv", separator="\t", include_header=False, quote_style="never")
        with (folder / split / "behaviors.tsv").open("wb") as file:
            for first in range(start, stop, _BATCH):
                part = np.arange(first, min(first + _BATCH, stop))
                seconds = pl.Series((_START + progress[part] * _DAYS * _DAY).astype(np.int64))
                lines = {
                    "id": part + 1,
                    "user": "U" + pl.Series(users[part]).cast(pl.String),
                    "time": pl.from_epoch(seconds).dt.to_string("%m/%d/%Y %I:%M:%S %p"),
                    "history": histories.gather(users[part]),
                    "shown": _slates(sizes, progress[part], favourites[users[part]], appeal, rng),
                }
                pl.DataFrame(lines).write_csv(file, separator="\t", include_header=False, quote_style="never")


def _news(count: int, rng: np.random.Generator) -> pl.DataFrame:
    topics, headlines = list(DESKS), every_headline()
    titles = [[title for desk, title in headlines if desk == place] for place in range(len(topics))]
    desks = (np.arange(count) % len(topics)).tolist()
    rows = [
        (f"N{number}", *topics[desk], titles[desk][int(pick * len(titles[desk]))], "", "", "[]", "[]")
        for number, (desk, pick) in enumerate(zip(desks, rng.random(count), strict=True))
    ]
    return pl.DataFrame(rows, orient="row")


def _histories(sizes: Sizes, favourites: Ints, rng: np.random.Generator) -> pl.Series:
    """Clicks on the archive, seven in ten of them at a favourite desk."""
    owners = np.arange(sizes.users).repeat(rng.geometric(1 / sizes.history, sizes.users))
    count = len(owners)
    favoured = favourites[owners, rng.integers(2, size=count)]
    desks = np.where(rng.random(count) < 0.7, favoured, rng.integers(len(DESKS), size=count))
    turns = rng.integers(max(int(_ARCHIVE * sizes.articles) // len(DESKS), 1), size=count)
    return _joined(owners, turns * len(DESKS) + desks)


def _slates(
    sizes: Sizes, progress: Doubles, favourites: Ints, appeal: Doubles, rng: np.random.Generator
) -> pl.Series:
    """Articles of about the last day, one of them clicked. `progress` runs from 0 to 1 over the log."""
    lengths = np.minimum(1 + rng.geometric(1 / (sizes.candidates - 1), len(progress)), 8 * sizes.candidates)
    owners, starts = np.arange(len(progress)).repeat(lengths), lengths.cumsum() - lengths
    daily = (1 - _ARCHIVE) * sizes.articles / _DAYS
    # Stepping back from the newest article keeps a slate's articles distinct.
    steps = rng.geometric(np.minimum(lengths / daily, 1)[owners])
    back = steps.cumsum() - (steps.cumsum() - steps)[starts][owners]
    newest = (sizes.articles * (_ARCHIVE + (1 - _ARCHIVE) * progress)).astype(np.int64)
    articles = np.maximum(newest[owners] - back, 0)
    liked = (favourites[owners] == (articles % len(DESKS))[:, None]).any(1)
    utility = 3.0 * liked + appeal[articles] - back / daily + rng.gumbel(size=len(owners))
    clicked = utility == np.maximum.reduceat(utility, starts)[owners]
    return _joined(owners, articles, "-" + pl.Series(clicked).cast(pl.UInt8).cast(pl.String))


def _joined(owners: Ints, articles: Ints, labels: pl.Series | str = "") -> pl.Series:
    """A line of ids for each of the ascending owners."""
    words = pl.DataFrame({"owner": owners, "word": "N" + pl.Series(articles).cast(pl.String) + labels})
    return words.set_sorted("owner").group_by("owner", maintain_order=True).agg("word")["word"].list.join(" ")


def main(
    folder: Annotated[Path, typer.Argument(help="Where to write the log. One that is there is only timed.")],
    share: Annotated[float, typer.Option(min=0.001, help="Scales impressions, users and articles.")] = 1,
    impressions: Annotated[int, typer.Option(min=1_000)] = Sizes.impressions,
    users: Annotated[int, typer.Option(min=1_000)] = Sizes.users,
    articles: Annotated[int, typer.Option(min=1_000)] = Sizes.articles,
    candidates: Annotated[int, typer.Option(min=2)] = Sizes.candidates,
    history: Annotated[int, typer.Option(min=1)] = Sizes.history,
) -> None:
    if not (folder / "train").exists():
        sizes = Sizes(
            round(share * impressions), round(share * users), round(share * articles), candidates, history
        )
        # In a process of its own, so that the peak below is that of loading.
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            writer.submit(write_log, folder, sizes).result()
    start, processor = time.perf_counter(), time.process_time()
    log = read_training(folder)
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    [split] = log.splits
    shown = split.impressions.select(pl.col("shown").list.len().mean()).item()
    print(f"{len(split.impressions):,} impressions of {shown:.1f} candidates")
    print(f"{len(split.histories):,} users, {len(log.articles):,} articles")
    print(f"Loaded in {seconds:.1f} s ({processor:.1f} s of CPU), with a peak of {peak:.2f} GiB")


if __name__ == "__main__":
    typer.run(main)
