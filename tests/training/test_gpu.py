from broadsheet.bundle.manifest import Bundle
from tests.harness import broadsheet, needs_gpu


@needs_gpu
def test_training_on_a_gpu_learns_the_planted_tastes(newsroom, tmp_path):
    done = broadsheet("train", newsroom, "--out", tmp_path / "bundle", "--device", "cuda")
    assert "Training on cuda; encoding text on cuda" in done.stderr
    assert Bundle(tmp_path / "bundle").manifest.metrics["auc"] > 0.7
