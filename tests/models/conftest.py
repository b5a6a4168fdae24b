from functools import cache

import pytest

from broadsheet.datasets.layout import read_training
from broadsheet.training import recipe
from broadsheet.training.loop import Run
from broadsheet.training.sampled import recipe as sampled


@pytest.fixture(scope="session")
def trained(tmp_path_factory, newsroom, bundle):
    """A model's bundle, and for all but glass the torch model behind it and what that was trained on."""

    @cache
    def train(model):
        if model == "glass":
            return bundle, None, None
        out, kept = tmp_path_factory.mktemp(model) / "bundle", []
        with pytest.MonkeyPatch.context() as patch:
            write, material = sampled.write_graphs, sampled.Material(log := read_training(newsroom))
            patch.setattr(sampled, "Material", lambda _: material)
            patch.setattr(
                sampled, "write_graphs", lambda folder, module: kept.append(module) or write(folder, module)
            )
            recipe.train(log, out, model, Run(max_epochs=12 if model == "ensus" else 4))
        return out, kept[0], material

    return train
