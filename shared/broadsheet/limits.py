"""The largest inputs that the services accept. Lengths are in characters."""

ID_LENGTH = 512
TOPIC_LENGTH = 256
TITLE_LENGTH = 2_000
SUMMARY_LENGTH = 20_000
URL_LENGTH = 4_096
ENTITY_LENGTH = 512
ENTITIES = 500

ARTICLES_PER_BATCH = 5_000
EVENTS_PER_BATCH = 10_000
ARTICLES_PER_IMPRESSION = 1_000
TOPICS_PER_READER = 500

PAGE_SIZE = 1_000
CANDIDATES = 5_000
EXCLUDED = 5_000
FEED_DEPTH = 2_000
"""A feed ends after this many articles, because its page token lists them all."""

MESSAGE_BYTES = 32 * 1024 * 1024
