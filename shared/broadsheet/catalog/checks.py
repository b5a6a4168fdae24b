"""What makes an article valid. The server checks it, and so does `ingest` before it sends any."""

from broadsheet import limits
from broadsheet.errors import InvalidArgumentError
from broadsheet.rpc.checks import check_length, check_names, check_required, check_time
from broadsheet.v1.catalog_pb2 import Article


def check_article(field: str, article: Article) -> None:
    check_required(f"{field}.id", article.id)
    check_required(f"{field}.title", article.title, limits.TITLE_LENGTH)
    check_length(f"{field}.summary", article.summary, limits.SUMMARY_LENGTH)
    for name in ("category", "subcategory", "language", "source", "entitlement"):
        check_length(f"{field}.{name}", getattr(article, name), limits.TOPIC_LENGTH)
    check_names(f"{field}.regions", article.regions, limits.REGIONS, limits.TOPIC_LENGTH)
    check_length(f"{field}.story_id", article.story_id, limits.ID_LENGTH)
    check_length(f"{field}.url", article.url, limits.URL_LENGTH)
    check_names(f"{field}.entities", article.entities, limits.ENTITIES, limits.ENTITY_LENGTH)
    check_time(f"{field}.publish_time", article.publish_time)
    check_time(f"{field}.expire_time", article.expire_time)
    dated = article.HasField("publish_time") and article.HasField("expire_time")
    if dated and article.expire_time.ToNanoseconds() < article.publish_time.ToNanoseconds():
        raise InvalidArgumentError(f"{field}.expire_time", "is before publish_time")
