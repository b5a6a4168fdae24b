"""EditorService."""

from collections.abc import Callable

from broadsheet import limits
from broadsheet.catalog.records import rule_change_entry
from broadsheet.catalog.rules import expiry
from broadsheet.catalog.topics import canonical_topic
from broadsheet.errors import InvalidArgumentError
from broadsheet.replica import Replica
from broadsheet.rpc.checks import check_length, check_range, check_required, check_time
from broadsheet.streams.interface import CATALOG
from broadsheet.v1 import editor_pb2 as messages
from broadsheet.v1.editor_pb2 import Rule, RuleChange

_DEFAULT_SECONDS = 86_400  # so that a forgotten pin does not hold the front page for ever
_CHANGES_PER_PAGE = 100


class EditorServicer:
    def __init__(self, replica: Replica, clock: Callable[[], float]) -> None:
        self._rules = replica.catalog.rules
        self._follower = replica.followers[CATALOG.name]
        self._clock = clock

    async def set_rule(self, request: messages.SetRuleRequest) -> messages.SetRuleResponse:
        _check_author(request)
        rule, now = request.rule, self._clock()
        rule.id = _checked_id(rule)
        if expiry(rule) <= now:
            raise InvalidArgumentError("rule.expire_time", "has passed")
        if not (rule.block or rule.HasField("expire_time")):
            rule.expire_time.FromSeconds(round(now) + _DEFAULT_SECONDS)
        in_force = await self._in_force()
        if rule.id not in in_force and len(in_force) >= limits.RULES:
            raise InvalidArgumentError("rule", f"would make over {limits.RULES:,} rules in force")
        last = in_force.get(rule.id, RuleChange())
        if (last.rule, last.editor, last.note) != (rule, request.editor, request.note):
            await self._record(RuleChange(rule=rule, editor=request.editor, note=request.note))
        return messages.SetRuleResponse(rule=rule)

    async def remove_rule(self, request: messages.RemoveRuleRequest) -> messages.RemoveRuleResponse:
        _check_author(request)
        check_required("id", request.id, 2 * limits.ID_LENGTH)
        rule_id = request.id if "/article/" in request.id[:14] else canonical_topic(request.id)
        if (last := (await self._in_force()).get(rule_id)) is not None:
            await self._record(
                RuleChange(rule=last.rule, removed=True, editor=request.editor, note=request.note)
            )
        return messages.RemoveRuleResponse(removed=last is not None)

    async def list_rules(self, _: messages.ListRulesRequest) -> messages.ListRulesResponse:
        return messages.ListRulesResponse(changes=(await self._in_force()).values())

    async def list_rule_changes(
        self, request: messages.ListRuleChangesRequest
    ) -> messages.ListRuleChangesResponse:
        check_range("page_size", request.page_size, 0, limits.PAGE_SIZE)
        await self._follower.reach_end()
        changes = self._rules.changes
        token = request.page_token or str(len(changes))
        if not (token.isdecimal() and len(token) < 20 and (end := int(token)) <= len(changes)):
            raise InvalidArgumentError("page_token", "is not a next_page_token of the audit trail")
        start = max(end - (request.page_size or _CHANGES_PER_PAGE), 0)
        return messages.ListRuleChangesResponse(
            changes=changes[start:end][::-1], next_page_token=str(start or "")
        )

    async def _in_force(self) -> dict[str, RuleChange]:
        await self._follower.reach_end()
        return {change.rule.id: change for change in self._rules.at(self._clock()).changes}

    async def _record(self, change: RuleChange) -> None:
        change.change_time.FromMicroseconds(round(self._clock() * 1e6))
        await self._follower.append([rule_change_entry(change)])


def _check_author(request: messages.SetRuleRequest | messages.RemoveRuleRequest) -> None:
    check_required("editor", request.editor)
    check_length("note", request.note, limits.NOTE_LENGTH)


def _checked_id(rule: Rule) -> str:
    target, action = rule.WhichOneof("target"), rule.WhichOneof("action")
    if target is None:
        raise InvalidArgumentError("rule.target", "must be an article_id, a topic or a source")
    check_required(f"rule.{target}", name := getattr(rule, target))
    check_time("rule.expire_time", rule.expire_time)
    if action == "pin":
        check_range("rule.pin", rule.pin, 1, limits.FEED_DEPTH)
        if target != "article_id":
            raise InvalidArgumentError(f"rule.{target}", "cannot be pinned; only an article can")
    elif action == "boost":
        check_range("rule.boost", rule.boost, 0.001, 1_000)
    elif not rule.block:
        raise InvalidArgumentError("rule.action", "must be a pin, a boost or a block")
    return (
        f"{action}/article/{name}" if target == "article_id" else f"{action}/{target}/{canonical_topic(name)}"
    )
