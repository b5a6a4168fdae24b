import numpy as np
import pytest
import torch

from broadsheet.datasets.layout import read_training
from broadsheet.errors import BroadsheetError
from broadsheet.training.loop import Learner, Run, fit
from broadsheet.training.sampled.recipe import BASELINES, Material
from broadsheet.training.sampled.vocabulary import vectors_from_glove


@pytest.fixture(scope="module")
def material(newsroom):
    return Material(read_training(newsroom))


@pytest.mark.parametrize("name", BASELINES)
def test_each_neural_baseline_learns_the_planted_tastes(material, name):
    task, model = material.prepare(name, seed=0)
    task.patience, task.refits = 30, True
    model = fit(task, model, Run(max_epochs=30)).model
    with torch.no_grad():
        assert task.validate(model).metrics["auc"] > 0.6


@pytest.mark.parametrize(("refits", "averaged_steps"), [(False, 0), (True, 5)])
def test_an_interrupted_run_goes_on_to_the_weights_of_an_unbroken_one(
    material, tmp_path, monkeypatch, refits, averaged_steps
):
    task, model = material.prepare("ensus", seed=1)
    task.refits, task.averaged_steps = refits, averaged_steps
    steps, step = [], Learner.step

    def counted(learner, batch):
        steps.append(batch)
        if len(steps) == stop_at:
            raise KeyboardInterrupt
        step(learner, batch)

    monkeypatch.setattr(Learner, "step", counted)
    stop_at = -1
    unbroken, whole = fit(task, model, Run(max_epochs=3)).model, len(steps)
    next_draw = torch.rand(1)
    steps, stop_at = [], whole - 3
    with pytest.raises(KeyboardInterrupt):
        fit(task, model, Run(max_epochs=3, checkpoints=tmp_path))
    steps, stop_at = [], -1
    resumed = fit(task, model, Run(max_epochs=3, checkpoints=tmp_path)).model
    assert 0 < len(steps) < whole / 2
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    torch.manual_seed(7)
    fit(task, model, Run(max_epochs=3, checkpoints=tmp_path))  # nothing is left to train
    assert torch.rand(1) == next_draw

    next(tmp_path.glob("*.pt")).write_bytes(b"damaged")
    with pytest.raises(BroadsheetError, match="delete its folder"):
        fit(task, model, Run(max_epochs=3, checkpoints=tmp_path))


def test_training_stops_when_the_held_out_period_stops_gaining_and_keeps_the_best_epoch(material):
    task, model = material.prepare("ncf", seed=0)
    fitted = fit(task, model, Run(max_epochs=500))
    with torch.no_grad():
        assert (fitted.epochs < 100, task.validate(fitted.model).metrics) == (True, fitted.metrics)


def test_a_glove_file_gives_its_vectors_and_a_bad_line_is_named(tmp_path):
    path, rng = tmp_path / "glove.txt", np.random.default_rng(0)
    path.write_text("3 2\r\nthe 1 2\r\n. . . 0 0\r\n\r\n. 3 4\r\n")
    vectors = vectors_from_glove(["the", "missing", "."], path, rng)
    assert (vectors[[0, 2]].tolist(), vectors.shape) == ([[1, 2], [3, 4]], (3, 2))
    path.write_text("the 1 2\nof 1\n")
    with pytest.raises(BroadsheetError, match="line 2: expected a word and 2 numbers"):
        vectors_from_glove(["the", "of"], path, rng)
