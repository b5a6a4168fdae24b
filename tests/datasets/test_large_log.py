import pytest

from broadsheet.datasets import lines
from broadsheet.datasets.layout import read_through
from broadsheet.errors import BroadsheetError
from loadtests.large_log import Sizes, write_log


@pytest.fixture
def folder(tmp_path):
    write_log(tmp_path, Sizes(impressions=600, users=100, articles=2_000))
    return tmp_path


def test_the_synthetic_log_has_its_sizes_and_clicks_follow_the_histories(folder):
    log = read_through(folder)
    train, topics = log.splits[0], log.articles["subcategory"]
    assert (len(train.impressions), len(train.histories), len(log.articles)) == (600, 100, 2_000)
    assert train.impressions["shown"].list.len().mean() == pytest.approx(37, rel=0.15)
    favourites = {user: topics.gather(rows).mode().min() for user, rows, _ in train.histories.rows()}
    liked = [topics[row] == favourites[user] for user, _, row in train.clicks().rows()]
    assert sum(liked) / len(liked) > 2 / topics.n_unique()


def test_a_log_read_in_many_batches_is_the_same_as_in_one(folder, monkeypatch):
    whole = read_through(folder)
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", 30_000)
    batched = read_through(folder)
    assert batched.articles.equals(whole.articles)
    assert batched.splits[0].impressions.equals(whole.splits[0].impressions)
    assert batched.splits[0].histories.equals(whole.splits[0].histories)


def test_labels_that_stop_between_batches_are_refused_at_their_line(folder, monkeypatch):
    path = folder / "dev" / "behaviors.tsv"
    labelled = path.read_text()
    path.write_text(labelled + labelled.replace("-0", "").replace("-1", ""))
    monkeypatch.setattr(lines, "BATCH_CHARACTERS", len(labelled) - 1)
    with pytest.raises(BroadsheetError, match="line 13: expected every article to end in -0 or -1"):
        read_through(folder)
