"""From a click log to a bundle of a thesis's model, or to a baseline's scores."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from broadsheet.arrays import Floats, Ints
from broadsheet.bundle.long_term import write_long_term
from broadsheet.bundle.manifest import KNOWN_ARTICLES, WORDS, Bundle, Manifest, Model, seal
from broadsheet.bundle.towers import topic_indices
from broadsheet.bundle.words import WORDS_READ, word_ids
from broadsheet.datasets.log import ClickLog
from broadsheet.readers.names import reader_name
from broadsheet.readers.profile import Profile
from broadsheet.training.articles import by_row, catalog_without_vectors, topic_names
from broadsheet.training.loop import Run, fit
from broadsheet.training.sampled import vocabulary
from broadsheet.training.sampled.baselines import Ncf, NeuMf, WideAndDeep
from broadsheet.training.sampled.clicks import Clicks, Describer
from broadsheet.training.sampled.ensus import Ensus
from broadsheet.training.sampled.export import write_graphs
from broadsheet.training.sampled.ranker import Ranker, Sizes, make_batch
from broadsheet.training.sampled.task import ClickTask
from broadsheet.training.sampled.two_towers import Lstur, Naml, Nrms, Tanr
from broadsheet.training.text_model import exported_text_model, public_name

MODELS = {"nrms": Nrms, "lstur": Lstur, "naml": Naml, "tanr": Tanr, "ensus": Ensus}
BASELINES = {"ncf": Ncf, "neumf": NeuMf, "wide-and-deep": WideAndDeep}

_FEWEST_APPEARANCES = 3  # for an article to get a vector of its own


class Material:
    """A log's first split as these models read it."""

    def __init__(self, log: ClickLog) -> None:
        self.articles = list(log.article_messages())
        self.topics = topic_names(self.articles)
        self.describe = Describer(catalog := catalog_without_vectors(self.articles), self.topics)
        self.clicks = Clicks(log, catalog, self.describe)
        self.tokenizer = vocabulary.word_tokenizer(self.articles)
        read = np.concatenate((self.clicks.rows, self.clicks.readers.histories.ravel()))
        self.known = np.bincount(read, minlength=len(self.articles) + 1)[1:] >= _FEWEST_APPEARANCES

    def prepare(self, name: str, seed: int, word_vectors: Floats | None = None) -> tuple[ClickTask, Ranker]:
        torch.manual_seed(seed)
        users, known = len(self.describe.user_numbers), int(self.known.sum())
        model = (MODELS | BASELINES)[name](Sizes(len(self.topics) + 1, users + 1, known + 1, word_vectors))
        return ClickTask(name, self.clicks, self.features(model)), model

    def features(self, model: Ranker) -> dict[str, np.ndarray]:
        def feature(name: str) -> np.ndarray:
            if name in WORDS_READ:
                return word_ids(self.tokenizer, self.articles, name)
            return (
                topic_indices(self.topics, self.articles)
                if name == "topics"
                else self.known.cumsum() * self.known
            )

        return {name: by_row(feature(name)) for name in model.article_inputs}

    def word_vectors(self, name: str, text_model: Path, glove: Path | None, seed: int) -> Floats | None:
        if not (size := MODELS[name].word_size):
            return None
        words = vocabulary.words_of(self.tokenizer)
        if glove:
            return vocabulary.vectors_from_glove(words, glove, np.random.default_rng(seed))
        return vocabulary.vectors_from_text_model(words, text_model, size)


def train_thesis_model(
    name: Model,
    log: ClickLog,
    folder: Path,
    text_model: str,
    run: Run,
    readers_file: Path,
    glove: Path | None = None,
) -> None:
    """Writes the bundle into an empty folder. Only LSTUR writes `readers_file`."""
    text_folder, material = exported_text_model(text_model), Material(log)
    fitted = fit(
        *material.prepare(name, run.seed, material.word_vectors(name, text_folder, glove, run.seed)), run
    )
    model = fitted.model
    shutil.copytree(text_folder, folder, dirs_exist_ok=True)  # pages need sentence embeddings under any model
    if model.word_size:
        material.tokenizer.save(str(folder / WORDS), pretty=False)
    else:
        known = [
            article.id
            for article, is_known in zip(material.articles, material.known, strict=True)
            if is_known
        ]
        (folder / KNOWN_ARTICLES).write_text(json.dumps(known), encoding="utf-8")
    manifest = Manifest(
        model=name,
        text_model=public_name(text_model),
        dimensions=write_graphs(folder, model),
        topics=material.topics,
        signals=[],
        reference_traffic=[],
        reference_signals=[[]],
        training={"impressions": len(log.splits[0].impressions), "seed": run.seed, "epochs": fitted.epochs},
        metrics=fitted.metrics,
    )
    seal(folder, manifest)
    if isinstance(model, Lstur):
        names = list(map(reader_name, material.describe.user_numbers))
        write_long_term(
            readers_file, Bundle(folder).manifest.id, names, model.long_term.weight.detach().numpy()[1:]
        )


def train_baseline(name: str, material: Material, run: Run) -> Callable[[str, Profile, Ints], Floats]:
    """Returns what scores catalogue rows for a reader."""
    model = fit(*material.prepare(name, run.seed), run).model
    features, describe = material.features(model), material.describe

    @torch.no_grad()
    def score(user: str, profile: Profile, rows: Ints) -> Floats:
        reader = describe.stack([describe(user, profile)]).take(np.array([0]))
        reader.histories[:] = 0  # no baseline reads them
        scores: Floats = model(make_batch(features, reader, rows[None], torch.device("cpu")))[0][0].numpy()
        return scores

    return score
