"""The commonest words of a log's articles, and the vectors that they start from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from broadsheet.arrays import Floats
from broadsheet.bundle.manifest import TEXT_GRAPH, TOKENIZER
from broadsheet.errors import BroadsheetError
from broadsheet.v1.catalog_pb2 import Article

WORDS = 20_000

_SPECIAL = ["<padding>", "<unknown>"]
_SPREAD = 0.35  # about that of GloVe's values


def word_tokenizer(articles: Sequence[Article]) -> Tokenizer:
    tokenizer = Tokenizer(models.WordLevel(unk_token=_SPECIAL[1]))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(
        vocab_size=WORDS + len(_SPECIAL), special_tokens=_SPECIAL, show_progress=False
    )
    tokenizer.train_from_iterator((f"{a.title} {a.summary}" for a in articles), trainer)
    return tokenizer


def words_of(tokenizer: Tokenizer) -> list[str]:
    return [word for word, _ in sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1])]


def vectors_from_text_model(words: Sequence[str], text_model: Path, dimensions: int) -> Floats:
    """The mean of each word's pieces in the text model's own table, along its principal components."""
    pieces = Tokenizer.from_file(str(text_model / TOKENIZER))
    pieces.no_padding()
    tensors = onnx.load(text_model / TEXT_GRAPH).graph.initializer
    table = onnx.numpy_helper.to_array(max((t for t in tensors if len(t.dims) == 2), key=lambda t: t.dims[0]))
    encodings = pieces.encode_batch_fast(list(words), add_special_tokens=False)
    vectors = np.stack([table[encoding.ids or [0]].mean(0) for encoding in encodings])
    vectors -= vectors.mean(0)
    projected = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :dimensions]
    scaled: Floats = (projected * (_SPREAD / projected.std())).astype(np.float32)
    return scaled


def vectors_from_glove(words: Sequence[str], path: Path, rng: np.random.Generator) -> Floats:
    """Each line is a word and its values, between spaces. A word that the file lacks starts at random."""
    wanted, found, width = set(words), dict[str, Floats](), 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            word, _, rest = line.rstrip().partition(" ")
            is_header = number == 1 and word.isdecimal() and rest.isdecimal()  # word2vec's and fastText's
            if is_header or not rest:
                continue
            width = width or rest.count(" ") + 1
            if word in wanted and word not in found and rest.count(" ") < width:  # else a word with a space
                try:
                    found[word] = np.asarray_chkfinite(rest.split(" "), np.float32).reshape(width)
                except ValueError:
                    raise BroadsheetError(
                        f"{path}, line {number}: expected a word and {width} numbers"
                    ) from None
    if not found:
        raise BroadsheetError(f"{path} has none of the log's words; expected GloVe's text format")
    return np.array([found.get(word, rng.normal(0, _SPREAD, width)) for word in words], np.float32)
