"""Times the peer, `recommenders`, and prints one line of JSON. It needs an environment of its own:

python3.11 -m venv PEER && PEER/bin/pip install -r loadtests/peer/requirements.txt
PEER/bin/python loadtests/peer/measure.py nrms MIND/train     # or naml
PEER/bin/python loadtests/peer/measure.py metrics scores.npz  # arrays: scores, clicked, sizes
"""

import argparse
import json
import os
import pickle
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

# TensorFlow reads these when it is imported, so the peer is imported inside the functions.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

VOCABULARY, WORD_DIMENSIONS, BATCH = 20_000, 300, 64
WARM_UP_STEPS, FEWEST_STEPS = 2, 3
COMMON = {
    "title_size": 30,
    "his_size": 50,
    "npratio": 4,
    "batch_size": BATCH,
    "word_emb_dim": WORD_DIMENSIONS,
    "attention_hidden_dim": 200,
    "dropout": 0.2,
    "loss": "cross_entropy_loss",
}
SIZES: dict[str, dict[str, object]] = {
    "nrms": {"data_format": "news", "head_num": 16, "head_dim": 16},
    "naml": {
        "data_format": "naml",
        "body_size": 100,
        "filter_num": 400,
        "window_size": 3,
        "vert_emb_dim": 100,
        "subvert_emb_dim": 100,
        "cnn_activation": "relu",
        "dense_activation": "relu",
    },
}


def write_lookups(news: Path, scratch: Path) -> dict[str, object]:
    """Writes the dictionaries and word vectors that the peer loads. Returns the settings that name them."""
    from recommenders.models.newsrec.newsrec_utils import word_tokenize

    with news.open(encoding="utf-8") as file:
        rows = [line.split("\t") for line in file]
    words = Counter(word for row in rows for word in word_tokenize(f"{row[3]} {row[4]}"))
    lookups = {
        "word": _numbered(word for word, _ in words.most_common(VOCABULARY)),
        "vert": _numbered(row[1] for row in rows),
        "subvert": _numbered(row[2] for row in rows),
        "user": {},  # neither model learns anything per user
    }
    settings: dict[str, object] = {"wordEmb_file": str(scratch / "vectors.npy")}
    for name, lookup in lookups.items():
        (scratch / name).write_bytes(pickle.dumps(lookup))
        settings |= {f"{name}Dict_file": str(scratch / name), f"{name}_num": len(lookup) + 1}
    vectors = np.random.default_rng(0).normal(0, 0.1, (len(lookups["word"]) + 1, WORD_DIMENSIONS))
    np.save(scratch / "vectors.npy", vectors.astype(np.float32))
    return settings


def _numbered(names: Iterable[str]) -> dict[str, int]:
    """From 1, as 0 is padding."""
    return {name: number for number, name in enumerate(dict.fromkeys(names), 1)}


def time_training(name: str, folder: Path, seconds: float) -> dict[str, float]:
    from recommenders.models.newsrec.io.mind_all_iterator import MINDAllIterator
    from recommenders.models.newsrec.io.mind_iterator import MINDIterator
    from recommenders.models.newsrec.models.naml import NAMLModel
    from recommenders.models.newsrec.models.nrms import NRMSModel
    from recommenders.models.newsrec.newsrec_utils import prepare_hparams

    kind, iterator = {"nrms": (NRMSModel, MINDIterator), "naml": (NAMLModel, MINDAllIterator)}[name]
    news, behaviors = folder / "news.tsv", folder / "behaviors.tsv"
    with tempfile.TemporaryDirectory() as scratch:
        settings = COMMON | SIZES[name] | write_lookups(news, Path(scratch))
        model = kind(prepare_hparams(model_type=name, **settings), iterator, seed=0)

    def epochs() -> Iterator[dict[str, Any]]:
        while True:
            yield from model.train_iterator.load_data_from_file(str(news), str(behaviors))

    batches = epochs()
    for _ in range(WARM_UP_STEPS):
        model.train(next(batches))
    start, steps, positives = time.perf_counter(), 0, 0
    while (elapsed := time.perf_counter() - start) < seconds or steps < FEWEST_STEPS:
        model.train(batch := next(batches))
        steps, positives = steps + 1, positives + len(batch["labels"])
    return {"positives_per_second": positives / elapsed, "steps": steps, "seconds": elapsed}


def time_metrics(path: Path) -> dict[str, float]:
    """Every impression needs a clicked and an unclicked article. The peer rounds to four decimals."""
    from recommenders.models.deeprec.deeprec_utils import cal_metric

    with np.load(path) as arrays:
        ends = arrays["sizes"].cumsum()[:-1]
        labels, scores = np.split(arrays["clicked"].astype(np.int64), ends), np.split(arrays["scores"], ends)
    names = ["group_auc", "mean_mrr", "ndcg@5;10"]
    cal_metric(labels[:10], scores[:10], names)  # to warm up
    start = time.perf_counter()
    values = cal_metric(labels, scores, names)
    seconds = time.perf_counter() - start
    ours = {"auc": "group_auc", "mrr": "mean_mrr", "ndcg@5": "ndcg@5", "ndcg@10": "ndcg@10"}
    return {"seconds": seconds} | {name: float(values[theirs]) for name, theirs in ours.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=[*SIZES, "metrics"])
    parser.add_argument("path", type=Path, help="a split's folder in MIND's layout, or a .npz for metrics")
    parser.add_argument("--seconds", type=float, default=20, help="how long to train after warming up")
    given = parser.parse_args()
    if given.mode == "metrics":
        figures = time_metrics(given.path)
    else:
        figures = time_training(given.mode, given.path, given.seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    print(json.dumps({"mode": given.mode, **figures, "peak_rss_gib": peak}))


if __name__ == "__main__":
    main()
