"""The headers under which publishers' tables hold an article's fields."""

from broadsheet.datasets.headers import Field

FIELDS = {
    "id": Field("id article_id news_id item_id content_id post_id guid uuid"),
    "title": Field("title headline heading article_title post_title", required=True),
    "summary": Field("summary abstract standfirst subtitle description teaser excerpt lead dek intro"),
    "category": Field(
        "category_str category_name category section section_name categories desk topic", several=True
    ),
    "subcategory": Field("subcategory_str subcategory subsection subcategories subtopic", several=True),
    "url": Field("url link canonical_url permalink article_url web_url href"),
    "entities": Field("entities named_entities ner_clusters tags keywords", several=True),
    "language": Field("language lang language_code locale"),
    "source": Field("source source_name publisher publication outlet brand site"),
    "regions": Field("regions region editions edition countries country", several=True),
    "story_id": Field("story_id story_group cluster_id"),
    "embargo": Field(
        "embargo embargo_time embargo_date embargo_until embargoed_until available_from valid_from",
        vital=True,
        hint="embargo|notbefore|golive|scheduled|release(at|date|time)|(live|visible)from",
    ),
    "expire_time": Field(
        "expire_time expires expire expiry expiration expires_at expire_at expires_on expire_date "
        "expiry_date expiry_time expiration_date expiration_time valid_until valid_to available_until "
        "unpublish_at",
        vital=True,
        hint="expir|unpublish|takedown|until|^end(s|sat|date|time)?$",
    ),
    "publish_time": Field(
        "publish_time published published_time published_at published_on published_date publish_date "
        "publish_at publication_date publication_time date_published pub_date date datetime time timestamp",
        vital=True,
        hint="publish(?!er|edby)|pub(lication)?(date|time)|^date(time)?(utc|gmt|local)|timezone",
    ),
    "paywall": Field(
        "paywall paywalled premium paid is_paywalled is_premium is_paid subscriber_only subscribers_only "
        "members_only",
        vital=True,
        hint="paywall|premium|paid|subscri|membersonly|locked|gated|metered|restricted|^(is)?(free|plus)$|forfree",
    ),
    "entitlement": Field(
        "entitlement entitlements access access_level tier access_tier",
        vital=True,
        hint="entitle|access(?!ed|ib)|tier$",
    ),
}
