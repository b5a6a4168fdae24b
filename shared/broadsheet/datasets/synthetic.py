"""A small synthetic newsroom in MIND's layout, with planted tastes: each reader favours two subcategories."""

from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from broadsheet.arrays import Doubles, Ints, largest
from broadsheet.datasets.headlines import DESKS, TOWNS

_DAY = 86_400
_START = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
_DAYS, _ARCHIVE_DAYS = 5, 3  # the last of the days is the dev split
_SHOWN = 12


def every_headline() -> list[tuple[int, str]]:
    """Each with its desk's place in `DESKS`."""
    return [
        (desk, f"{subject.format(town=town)} {predicate}")
        for desk, (subjects, predicates) in enumerate(DESKS.values())
        for subject, predicate, town in product(subjects, predicates, TOWNS)
    ]


def write_newsroom(
    folder: Path, *, articles: int = 720, readers: int = 500, impressions: int = 5_000, seed: int = 0
) -> None:
    rng = np.random.default_rng(seed)
    stories = every_headline()
    stories = [stories[i] for i in rng.choice(len(stories), articles, replace=False)]
    desks, topics = np.array([desk for desk, _ in stories]), list(DESKS)
    news = [
        "\t".join((f"A{i}", *topics[desk], title, "", "", "[]", "[]"))
        for i, (desk, title) in enumerate(stories)
    ]
    published = _START + rng.uniform(-_ARCHIVE_DAYS, _DAYS, articles) * _DAY
    appeal = rng.normal(0, 0.6, articles)
    tastes = 3.0 * (rng.random((readers, len(DESKS))).argsort(1) < 2)

    def draw(logits: Doubles, count: int) -> Ints:
        return largest(logits + rng.gumbel(size=len(logits)), count)

    archive = np.where(published < _START - _DAY, 0, -np.inf)
    histories = [draw(taste[desks] + archive, int(rng.integers(1, 12))) for taste in tastes]
    lines: dict[str, list[str]] = {"train": [], "dev": []}
    for number, time in enumerate(np.sort(_START + rng.uniform(0, _DAYS * _DAY, impressions)), 1):
        reader, days_old = rng.integers(readers), (time - published) / _DAY
        shown = rng.permutation(draw(np.where(days_old > 0, appeal - 3 * days_old, -np.inf), _SHOWN))
        [clicked] = shown[draw(tastes[reader, desks[shown]] + appeal[shown] - days_old[shown], 1)]
        fields = (
            str(number),
            f"U{reader}",
            datetime.fromtimestamp(time, UTC).strftime("%m/%d/%Y %I:%M:%S %p"),
            " ".join(f"A{i}" for i in histories[reader]),
            " ".join(f"A{i}-{int(i == clicked)}" for i in shown),
        )
        lines["train" if time < _START + (_DAYS - 1) * _DAY else "dev"].append("\t".join(fields))

    for split, behaviors in lines.items():
        (folder / split).mkdir(parents=True)
        (folder / split / "news.tsv").write_text("\n".join(news) + "\n", encoding="utf-8")
        (folder / split / "behaviors.tsv").write_text("\n".join(behaviors) + "\n", encoding="utf-8")
