"""The starter bundle: `glass` with weights set from first principles, for a publisher without a click log."""

from pathlib import Path

import numpy as np
import torch

from broadsheet.bundle.manifest import HEADS, TEXT_GRAPH, TOKENIZER, Manifest
from broadsheet.bundle.text import TextEncoder
from broadsheet.signals.live import SIGNALS
from broadsheet.signals.traffic import steady_traffic
from broadsheet.training.glass.export import write_bundle
from broadsheet.training.glass.model import GlassConfig, GlassHead
from broadsheet.training.text_model import MULTILINGUAL, exported_text_model, public_name

# For each signal, its weight and the value that explanations compare with. Views get no weight: being
# shown is no merit, and rewarding it would keep the first articles shown on top.
_PRIORS = {
    "log_age": (-0.4, np.log(24)),
    "clicks_1h": (0.2, 0.0),
    "clicks_6h": (0.2, 0.0),
    "click_rate_1h": (0.3, 0.0),
    "click_rate_6h": (0.3, 0.0),
    "seen_count": (-0.7, 0.0),
    "already_read": (-3.0, 0.0),
}
_SIMILARITY_WEIGHT = 8.0


def write_starter(folder: Path, text_model: str | None = None) -> None:
    """It favours articles that are like the reader's clicks, in their topics, fresh and often clicked."""
    text_model = text_model or MULTILINGUAL
    text_folder = exported_text_model(text_model)
    # With no articles to learn a projection from, the vectors keep the sentence embedding whole.
    width = TextEncoder(text_folder / TEXT_GRAPH, text_folder / TOKENIZER, "cpu").dimensions
    head = GlassHead(GlassConfig(width, topics=0, dimensions=width, hidden=2))
    weights, references = zip(*(_PRIORS.get(name, (0.0, 0.0)) for name in SIGNALS), strict=True)
    with torch.no_grad():
        head.article.projection.weight.copy_(torch.eye(width))
        head.user.log_scale.fill_(np.log(_SIMILARITY_WEIGHT))
        head.user.prior_logit.fill_(-0.5)
        head.score.log_topic_scales.copy_(torch.tensor([1.5, 1.0]).log())
        head.score.linear.weight.copy_(torch.tensor([weights]))
        for parameter in head.score.mlp.parameters():
            parameter.zero_()
    manifest = Manifest(
        model="glass",
        text_model=public_name(text_model),
        dimensions=width,
        topics=[],
        signals=list(SIGNALS),
        reference_traffic=steady_traffic(views=0.2, clicks=0.01, impressions=0.02).tolist(),
        reference_signals=[list(references)] * len(HEADS),
        training={"impressions": 0},
        metrics={},
    )
    write_bundle(folder, [head] * len(HEADS), text_folder, manifest)
