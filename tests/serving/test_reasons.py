import pytest

from broadsheet.client import Article, click, impression
from tests.harness import NOW, articles, at, crowd


@pytest.mark.parametrize("clicks", [0, 1, 6, 70])
@pytest.mark.parametrize("model", ["bundle", "starter"])
def test_contributions_sum_to_the_score(nodes, request, model, clicks):
    client, every = nodes.start(bundle=request.getfixturevalue(model)).stocked(), [a.id for a in articles()]
    client.record_events([*crowd("health-6"), impression("ann", every[::3], time=at(NOW - 900))])
    client.record_events(click("ann", name) for name in every[:clicks])
    client.update_interests("ann", follow="music")
    for candidates in (None, every):
        items = client.rank("ann", page_size=20, candidate_ids=candidates, explain=True).items
        assert len(items) == 20
        for item in items:
            reason = item.explanation
            assert reason.base_value + sum(part.value for part in reason.contributions) == pytest.approx(
                item.score, abs=1e-3
            )
            assert {part.key for part in reason.contributions if part.kind == "click"} <= set(every[:clicks])
            assert clicks or "you read" not in reason.text


def test_the_click_that_caused_a_recommendation_is_quoted_until_it_is_withdrawn(nodes, starter):
    client = nodes.start(bundle=starter).client
    titles = {
        "read": "Astronomers spot a comet",
        "other": "Bakery wins prize",
        "next": "Comet seen by astronomers",
    }
    client.upsert_articles(
        Article(id=name, title=title, publish_time=at(NOW - 3e5)) for name, title in titles.items()
    )
    client.record_events([click("ann", "read"), click("ann", "other")])
    [item] = client.rank("ann", explain=True).items
    assert item.explanation.text == "Because you read “Astronomers spot a comet”."
    assert (item.explanation.contributions[0].kind, item.explanation.contributions[0].key) == (
        "click",
        "read",
    )

    client.withdraw_articles("read")
    [after] = client.rank("ann", explain=True).items
    assert "comet" not in after.explanation.text
    assert "read" not in {part.key for part in after.explanation.contributions}
    total = after.explanation.base_value + sum(part.value for part in after.explanation.contributions)
    assert total == pytest.approx(after.score, abs=1e-3)


def test_a_followed_topic_is_named_as_followed(client):
    client.update_interests("ann", follow="cycling")
    assert "you follow cycling" in client.rank("ann", explain=True).items[0].explanation.text


def test_reasons_come_only_when_asked_for(client):
    assert not any(item.HasField("explanation") for item in client.rank("ann").items)
