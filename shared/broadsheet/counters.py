"""Prometheus counters of what would otherwise go unseen."""

from prometheus_client import Counter

EVENTS_READ = Counter(
    "broadsheet_events_read", "Records of the events stream that this replica has dealt with."
)
DEAD_LETTERS = Counter("broadsheet_dead_letters", "Those of them that could not be read.")
PAGES_NOT_LOGGED = Counter("broadsheet_pages_not_logged", "Served pages dropped while their stream was away.")
