"""Whatever is upserted, withdrawn, ruled and clicked between pages, a feed holds all that it may, once."""

from datetime import timedelta
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from broadsheet.client import Article, Rule, click, impression
from tests.harness import Nodes, at, ids

NUMBERS = st.integers(0, 13)
TOPICS, SOURCES = st.sampled_from(["sport", "arts", "money"]), st.sampled_from(["desk", "wire"])
SECONDS = st.sampled_from([10, 100, 10_000])
FIELDS = st.fixed_dictionaries(
    {
        "category": TOPICS,
        "source": SOURCES,
        "entitlement": st.sampled_from(["", "", "premium"]),
        "story_id": st.sampled_from(["", "", "", "storm", "vote"]),
        "starts": st.sampled_from([-5_000, -50, -50, 50]),
        "lasts": st.sampled_from([5_060, 1e6, 1e6]),
    }
)
REQUESTS = st.fixed_dictionaries(
    {"page_size": st.integers(1, 4), "order": st.sampled_from(["feed", "feed", "trending", "latest"])},
    optional={
        "sections": TOPICS,
        "sources": SOURCES,
        "entitlements": st.just("premium"),
        "max_age": st.just(timedelta(seconds=1_000)),
        "diversity": st.sampled_from([0, 1]),
        "exclude_ids": st.sets(NUMBERS, max_size=2),
        "candidate_ids": st.sets(NUMBERS, min_size=5),
    },
)


class Newsroom(RuleBasedStateMachine):
    """Runs share a server. Each has ids, topics and sources of its own, and a language that it filters by."""

    runs = count()

    def __init__(self, client, clock):
        super().__init__()
        self.client, self.clock, self.run = client, clock, f"run{next(self.runs)}"
        self.articles, self.withdrawn, self.blocks, self.read, self.muted = {}, set(), {}, set(), set()
        self.request = None

    def name(self, thing):
        return f"{self.run}.{thing}"

    @initialize(stock=st.lists(FIELDS, min_size=10, max_size=10))
    def open_the_newsroom(self, stock):
        for number, fields in enumerate(stock):
            self.upsert(number, fields)

    @rule(number=NUMBERS, fields=FIELDS)
    def upsert(self, number, fields):
        start = self.clock.now + fields["starts"]
        article = self.articles[self.name(number)] = Article(
            id=self.name(number),
            title=f"Report {number}",
            language=self.run,
            category=self.name(fields["category"]),
            source=self.name(fields["source"]),
            entitlement=fields["entitlement"],
            story_id=fields["story_id"],
            publish_time=at(start),
            expire_time=at(start + fields["lasts"]),
        )
        self.client.upsert_articles([article])

    @rule(number=NUMBERS)
    def withdraw_or_restore(self, number):
        self.withdrawn ^= {name := self.name(number)}
        (self.client.withdraw_articles if name in self.withdrawn else self.client.restore_articles)(name)

    @rule(
        target_=st.tuples(st.just("article_id"), NUMBERS)
        | st.tuples(st.just("topic"), TOPICS)
        | st.tuples(st.just("source"), SOURCES),
        seconds=SECONDS,
        block=st.booleans(),
    )
    def block_or_boost(self, target_, seconds, block):
        (kind, thing), end = target_, self.clock.now + seconds
        action = {"block": True} if block else {"boost": 50}
        self.client.set_rule(Rule(**{kind: self.name(thing)}, **action, expire_time=at(end)), editor="eve")
        if block:
            self.blocks[self.name(thing)] = end

    @rule(number=NUMBERS, place=st.integers(1, 8), seconds=SECONDS)
    def pin(self, number, place, seconds):
        self.client.set_rule(
            Rule(article_id=self.name(number), pin=place, expire_time=at(self.clock.now + seconds)),
            editor="eve",
        )

    @rule(number=NUMBERS)
    def read_one(self, number):
        self.read.add(name := self.name(number))
        self.client.record_events([impression(self.run, name), click(self.run, name), click("other", name)])

    @rule(topic=TOPICS)
    def mute_or_reset(self, topic):
        self.muted ^= {name := self.name(topic)}
        self.client.update_interests(self.run, **{"mute" if name in self.muted else "reset": name})

    @rule(seconds=st.sampled_from([10, 50, 100]))
    def wait(self, seconds):
        self.clock.now += seconds

    @rule(request=REQUESTS)
    def first_page(self, request):
        self.request, self.token, self.served = dict(request), "", []
        for field in request.keys() & {"sections", "sources"}:
            self.request[field] = self.name(request[field])
        for field in request.keys() & {"exclude_ids", "candidate_ids"}:
            self.request[field] = [self.name(number) for number in sorted(request[field])]
        self.next_page()

    @precondition(lambda self: self.request and self.token)
    @rule()
    def next_page(self):
        page = self.client.rank(
            self.run, page_token=self.token, languages=self.run, explain=True, **self.request
        )
        told = set(map(self.story, self.served))
        open_ids = {name for name in self.articles if self.allowed(name) and self.story(name) not in told}
        stories, size = len(set(map(self.story, open_ids))), self.request["page_size"]
        assert set(ids(page)) <= open_ids - set(self.served)
        assert len(set(map(self.story, ids(page)))) == len(page.items) == min(size, stories)
        assert bool(page.next_page_token) == (stories > size)
        quoted = {
            part.key for item in page.items for part in item.explanation.contributions if part.kind == "click"
        }
        assert not [name for name in quoted if name in self.withdrawn or self.blocked(self.articles[name])]
        self.token, self.served = page.next_page_token, self.served + ids(page)

    def story(self, name):
        return self.articles[name].story_id or name

    def blocked(self, article):
        return any(
            self.blocks.get(name, 0) > self.clock.now
            for name in (article.id, article.category, article.source)
        )

    def allowed(self, name):
        article, request, now = self.articles[name], self.request, self.clock.now
        return (
            article.publish_time.seconds <= now < article.expire_time.seconds
            and name not in {*self.withdrawn, *self.read, *request.get("exclude_ids", ())}
            and name in request.get("candidate_ids", [name])
            and not self.blocked(article)
            and article.category not in self.muted
            and article.category == request.get("sections", article.category)
            and article.source == request.get("sources", article.source)
            and article.entitlement in ("", request.get("entitlements"))
            and ("max_age" not in request or now - article.publish_time.seconds <= 1_000)
        )


@pytest.mark.parametrize("retrieval", ["up", "away"])
def test_no_ineligible_or_repeated_story_is_ever_served_and_no_eligible_one_is_lost(
    bundle, tmp_path, retrieval
):
    with Nodes(bundle=bundle, state=tmp_path, exploration=0.3) as nodes:
        if retrieval == "up":
            client = nodes.start().client
        else:
            servers = nodes.start_apart()
            servers["retrieval"].stop()
            client = servers["ranking"].client
        run_state_machine_as_test(
            lambda: Newsroom(client, nodes.clock), settings=settings(max_examples=30, stateful_step_count=50)
        )
