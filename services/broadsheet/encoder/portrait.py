"""A reader's state, as it is shown to that reader."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from broadsheet.arrays import keys_of
from broadsheet.catalog.table import Catalog
from broadsheet.catalog.topics import NO_TOPIC
from broadsheet.readers.profile import HISTORY_LENGTH, PROFILE_CLICKS, Profile
from broadsheet.readers.reader import Reader
from broadsheet.readers.stance import kind_of
from broadsheet.v1.storage_pb2 import Choice
from broadsheet.v1.user_pb2 import ExportUserResponse, GetUserResponse, ReadArticle, TopicWeight


def describe(
    catalog: Catalog, reader: Reader, profile: Profile, choices: Mapping[int, Choice], now: float
) -> GetUserResponse:
    def named(ids: Sequence[str]) -> list[ReadArticle]:
        rows = catalog.rows_of(keys_of(ids))
        titles = [catalog.articles[row].title for row in rows * catalog.quotable(rows, now)]
        return [ReadArticle(article_id=name, title=title) for name, title in zip(ids, titles, strict=True)]

    def weighted(weights: Mapping[int, float]) -> list[TopicWeight]:
        topics = [
            TopicWeight(topic=catalog.topic_names.get(key) or choices[key].topic, weight=weight)
            for key, weight in weights.items()
        ]
        return sorted(topics, key=lambda topic: (-topic.weight, topic.topic))

    chosen = defaultdict(list)
    for choice in choices.values():
        chosen[kind_of(choice)].append(choice)
    clicks = Counter(catalog.topics[catalog.rows_of(reader.clicks.keys[-PROFILE_CLICKS:]), 0].tolist())
    del clicks[NO_TOPIC]
    return GetUserResponse(
        click_ids=reader.click_ids,
        history=named(reader.click_ids[-HISTORY_LENGTH:]),
        topics=weighted(dict(zip(profile.topic_keys.tolist(), profile.topic_weights.tolist(), strict=True))),
        mix=weighted({key: count / clicks.total() for key, count in clicks.items()}),
        follow=sorted(choice.topic for choice in chosen["followed"]),
        mute=sorted(choice.topic for choice in chosen["muted"]),
        drop=sorted(choice.topic for choice in chosen["dropped"]),
        hidden_articles=named([choice.article_id for choice in chosen["hidden_articles"]]),
        hidden_sources=sorted(choice.source for choice in chosen["hidden_sources"]),
        diversity=next((choice.diversity for choice in chosen["diversity"]), None),
    )


def export(
    catalog: Catalog,
    reader: Reader,
    profile: Profile,
    choices: Mapping[int, Choice],
    now: float,
    merged_ids: Sequence[str],
) -> ExportUserResponse:
    set_fields = describe(catalog, reader, profile, choices, now).ListFields()
    shared = {
        field.name: value
        for field, value in set_fields
        if field.name in ExportUserResponse.DESCRIPTOR.fields_by_name
    }
    data = ExportUserResponse(**shared, merged_ids=merged_ids)
    viewed = [catalog.articles[row].id for row in catalog.rows_of(reader.views.keys)]
    for field, ids, timeline in (
        (data.clicks, reader.click_ids, reader.clicks),
        (data.views, viewed, reader.views),
    ):
        for article_id, time in zip(ids, timeline.times.tolist(), strict=True):
            field.add(article_id=article_id).time.FromMicroseconds(round(time * 1e6))
    for bundle_id, vector in sorted(reader.long_term.items()):
        data.long_term.add(bundle_id=bundle_id, values=np.frombuffer(vector, np.float16).tolist())
    return data
