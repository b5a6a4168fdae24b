"""Times an explained page of ten over gRPC, for a reader with 50 clicks, under each bundle."""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from broadsheet.bundle.manifest import Bundle
from broadsheet.cli.launch import launched
from broadsheet.client import Client, click
from broadsheet.datasets.layout import read_training


def main(bundles: list[Path], data: Path) -> None:
    articles = list(islice(read_training(data).article_messages(), 300))
    for bundle in bundles:
        with (
            tempfile.TemporaryDirectory() as state,
            launched("--bundle", bundle, "--state", state, "--device", "cpu") as server,
            Client(server.address) as client,
        ):
            client.upsert_articles(articles)
            client.record_events(click("ann", article.id) for article in articles[:50])
            page = client.rank("ann", explain=True)
            assert not page.degraded
            first = page.items[0].article_id
            calls: dict[str, Callable[[], object]] = {
                "Rank": partial(client.rank, "ann"),
                "explained": partial(client.rank, "ann", explain=True),
                "with diagrams": partial(client.rank, "ann", explain=True, style="shapley_diagram"),
                "Explain": partial(client.explain, "ann", page.rank_id, first),
                "counterfactual": partial(client.find_counterfactual, "ann", first),
            }
            medians = {
                name: np.median(timeit.repeat(call, number=1, repeat=7)) for name, call in calls.items()
            }
        print(
            Bundle(bundle).manifest.model,
            *(f"{name} {1e3 * s:.1f} ms" for name, s in medians.items()),
            sep="; ",
        )


if __name__ == "__main__":
    typer.run(main)
