"""Editors' pins, boosts and blocks. The audit trail is the only record, so no rule can lack its line."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, log

import numpy as np

from broadsheet.arrays import Floats, Ints, key_of, look_up
from broadsheet.catalog.topics import topic_key
from broadsheet.v1.editor_pb2 import Rule, RuleChange


def expiry(rule: Rule) -> float:
    return rule.expire_time.ToMicroseconds() / 1e6 if rule.HasField("expire_time") else inf


class Targets:
    """A weight for some articles, topics and sources."""

    def __init__(self, weighted: list[tuple[Rule, float]]) -> None:
        by_kind: dict[str, dict[int, float]] = {}
        for rule, weight in weighted:
            kind = str(rule.WhichOneof("target"))
            key = key_of(rule.article_id) if kind == "article_id" else topic_key(getattr(rule, kind))
            by_kind.setdefault(kind, {})[key] = weight
        self.weights = {
            kind: (np.array(keys := sorted(weights)), np.array([weights[key] for key in keys], np.float32))
            for kind, weights in by_kind.items()
        }

    def __bool__(self) -> bool:
        return bool(self.weights)

    def total(self, columns: Mapping[str, Ints], rows: Ints | slice) -> Floats:
        """Each row's sum. `columns` has the keys [catalogue rows, 1 or more] for each kind of target."""
        parts: list[Floats] = [
            look_up(columns[kind][rows], *weights).sum(1) for kind, weights in self.weights.items()
        ]
        return sum(parts[1:], parts[0])

    def raised(self, kind: str) -> list[int]:
        if kind not in self.weights:
            return []
        keys, weights = self.weights[kind]
        raised: list[int] = keys[weights > 0].tolist()
        return raised


@dataclass(frozen=True)
class InForce:
    changes: list[RuleChange]  # those that set the rules, newest first
    pins: list[tuple[int, int]]  # place and article key; of two for one place, the newer comes first
    boosts: Targets  # log factors
    blocks: Targets
    since: float
    until: float


class Rulebook:
    def __init__(self) -> None:
        self.changes: list[RuleChange] = []  # oldest first
        self._standing: dict[str, RuleChange] = {}
        self._in_force: InForce | None = None

    def record(self, change: RuleChange) -> None:
        self.changes.append(change)
        self._standing.pop(change.rule.id, None)
        if not change.removed:
            self._standing[change.rule.id] = change
        self._in_force = None

    def at(self, now: float) -> InForce:
        if self._in_force is None or not self._in_force.since <= now < self._in_force.until:
            ends = [(expiry(change.rule), change) for change in reversed(self._standing.values())]
            changes = [change for end, change in ends if now < end]
            rules = [change.rule for change in changes]
            pins = [(rule.pin, key_of(rule.article_id)) for rule in rules if rule.pin]
            self._in_force = InForce(
                changes,
                sorted(pins, key=lambda pin: pin[0]),
                Targets([(rule, log(rule.boost)) for rule in rules if rule.boost]),
                Targets([(rule, 1) for rule in rules if rule.block]),
                since=max((end for end, _ in ends if end <= now), default=-inf),
                until=min(map(expiry, rules), default=inf),
            )
        return self._in_force
