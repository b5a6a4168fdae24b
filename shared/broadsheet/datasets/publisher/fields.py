"""The headers that training looks for in each of a publisher's tables."""

from dataclasses import replace

from broadsheet.datasets.fields import FIELDS
from broadsheet.datasets.headers import Field
from broadsheet.datasets.log import ARTICLE_TEXT

# Nothing is served from these tables, so a doubt about access or expiry is no reason to refuse one.
_ARTICLES = {
    name: replace(FIELDS[name], vital=False, hint="")
    for name in (*ARTICLE_TEXT, "entities", "publish_time", "embargo")
}

_TIMES = "event_time event_timestamp timestamp time datetime ts occurred_at created_at date"
_SHOWN_TIMES = "impression_time impression_timestamp shown_at served_at"
_CLICK_TIMES = "click_time click_timestamp clicked_at"
_EVENTS = {
    "user": Field(
        "user user_id reader_id reader visitor_id visitor uid client_id user_pseudo_id anonymous_id"
    ),
    "article": Field(
        "article article_id news_id item_id content_id post_id item click_article_id article_url url page_url"
    ),
    "time": Field(f"{_TIMES} {_SHOWN_TIMES} {_CLICK_TIMES}"),
    "impression": Field("impression impression_id slate_id request_id rank_id"),
    "shown": Field(
        "shown shown_ids shown_articles shown_article_ids article_ids_inview inview candidates impressions "
        "article_ids articles impression_article_ids",
        several=True,
    ),
    # Were either of these two missed, every article shown would pass for a click.
    "clicked": Field(
        "clicked is_clicked was_clicked click is_click clicks label clicked_ids clicked_articles "
        "clicked_article_ids clicked_article_id clicked_article article_ids_clicked",
        several=True,
        hint="^(is|was|has|did)(click|tap|open|read)|(clicked|tapped|opened)$|click(flag|count)|^labels$",
    ),
    "event": Field(
        "event event_type event_name action", hint="^(type|kind|(inter)?action(type)?|eventkind)$"
    ),
}

TABLES = {
    "articles": _ARTICLES,
    "clicks": _EVENTS | {"time": Field(f"{_CLICK_TIMES} {_TIMES} {_SHOWN_TIMES}")},
    "impressions": _EVENTS | {"time": Field(f"{_SHOWN_TIMES} {_TIMES}")},
    "events": _EVENTS,
}
"""By the name of the file, which is also that of its section in columns.toml."""
