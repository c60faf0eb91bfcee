"""Rules and accepted changes, applied to the differences of a step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from pytest_envfidelity.compare.options import Excused, Judged
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.compare.rules.accepted import AcceptedChange
from pytest_envfidelity.compare.rules.index import Entry, Place, root_of
from pytest_envfidelity.compare.rules.kinds import Ignore, Only, Rule, Sides, Sort, rewritten, same_under
from pytest_envfidelity.compare.rules.only import Wanted
from pytest_envfidelity.compare.rules.paths import Key, RulePath, Selector, keys_along
from pytest_envfidelity.compare.rules.times import clocks_of
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.trees.formats import trees_of
from pytest_envfidelity.trees.lines import Lines

_EITHER = "either"
_PRESENCE = ("missing-field", "extra-field")
_IN_CONTENT = (*_PRESENCE, "value", "length", "order", "clock-format")


class Allowances:
    """What the user's two files let through."""

    def __init__(
        self,
        rules: Sequence[Rule] = (),
        accepted: Sequence[AcceptedChange] = (),
        digests: Mapping[str, str] | None = None,
    ) -> None:
        self.digests = digests or {}
        """Of the content of each file that was read, under `rules` or `accepted`."""
        self.rule_labels = tuple(rule.label for rule in rules)
        self.accepted_labels = tuple(change.label for change in accepted)
        self._rules = tuple(rules)
        self._choosy_sorts = [rule for rule in rules if isinstance(rule, Sort) and rule.excepted]
        self._accepted = root_of((_selectors(change.path, whole=()), change) for change in accepted)
        self._scopes: dict[tuple[object, ...], Place[Rule]] = {}
        self._read: dict[tuple[str | None, str, bool], dict[str, Wanted]] = {}

    def excuse(self, step: Judged, /) -> Excused:
        # Sorting rewrites both sides, so a list that is excepted switches its rule off for the whole step.
        off = frozenset(
            rule for rule in self._choosy_sorts if not all(map(rule.holds_for, values_at(rule.path, step.live)))
        )
        rules = self._in_scope(tool=step.tool, ids=step.ids, off=off).with_optional_indexes(step.has_optional_indexes)
        remaining = step.differences
        if remaining and self._rules:
            wanted = self._wanted(step)
            remaining = _without_noise_in_text(step, rules, wanted, _without_noise(step, rules, wanted))
        accepted = [self._accepting(step, difference) for difference in remaining]
        # A rule for the other reading of ids is not stale for that, so it counts as used where it would apply.
        records = [_record(answer) for answer in (step.live, step.env) if answer]
        records += [{"body": body.value} for body in step.written or ()]
        in_scope = self._in_scope(tool=step.tool, ids=_EITHER).with_optional_indexes(step.has_optional_indexes)
        used_rules = _matching(in_scope, records)
        used_changes = {change.label for changes in accepted for change in changes}
        return Excused(
            tuple(difference for difference, changes in zip(remaining, accepted, strict=True) if not changes),
            tuple(label for label in self.rule_labels if label in used_rules),
            tuple(label for label in self.accepted_labels if label in used_changes),
        )

    def ignores_column(self, table: str, column: str) -> bool:
        return any(isinstance(rule, Ignore) for rule, _ in self._in_scope(table=table).along(("body", column)))

    def equal_in_column(self, table: str, column: str, live: Json, env: Json) -> bool:
        """Whether two values are the same under the rules. A row's path is `$.<column>`."""
        row = self._in_scope(table=table).below("body")
        return _equal(row, {column: live}, {column: env})

    def used_in_column(self, table: str, column: str, *values: Json) -> tuple[str, ...]:
        """The labels of the rules that match something in these values."""
        used = _matching(self._in_scope(table=table), ({"body": {column: value}} for value in values))
        return tuple(label for label in self.rule_labels if label in used)

    def _wanted(self, step: Judged) -> dict[str, Wanted]:
        """What `only` leaves to compare, for each part of the answer that it narrows."""
        scope = step.tool, step.ids, step.has_optional_indexes
        if scope not in self._read:
            paths: dict[str, list[tuple[Selector, ...]]] = {}
            for rule in self._rules:
                if isinstance(rule, Only) and _is_for(rule, step.tool, step.ids):
                    part, *selectors = _selectors(rule.path, whole=("body",))
                    paths.setdefault(str(part), []).append(tuple(selectors))
            self._read[scope] = {part: Wanted(each, step.has_optional_indexes) for part, each in paths.items()}
        # A misspelt path must not switch the comparison off. An error is expected to lack what a success has.
        return {
            part: wanted
            for part, wanted in self._read[scope].items()
            if step.live.status >= 400 or wanted.is_in(_record(step.live).get(part))
        }

    def _in_scope(
        self,
        *,
        tool: str | None = None,
        table: str | None = None,
        ids: str | None = None,
        off: frozenset[Rule] = frozenset(),
    ) -> Place[Rule]:
        if (tool, table, ids, off) not in self._scopes:
            self._scopes[tool, table, ids, off] = root_of(
                (_selectors(rule.path, whole=("body",)), rule)
                for rule in self._rules
                if _is_for(rule, tool, ids) and rule.table in (None, table) and rule not in off
                if table is None or not isinstance(rule, Only)
                if table is None or rule.path.selectors  # a rule for a whole body must not switch off the database
            )
        return self._scopes[tool, table, ids, off]

    def _accepting(self, step: Judged, difference: Difference) -> list[AcceptedChange]:
        changes = self._accepted.with_optional_indexes(step.has_optional_indexes)
        found = [change for change, _ in _along(changes, difference, step.live.body) if change.accepts(difference)]
        if step.written and _is_in_body(difference):
            as_text = Difference("value", values=(step.written[0].value, step.written[1].value))
            found += [change for change, _ in changes.along(("body",)) if change.accepts(as_text)]
        return [change for change in found if change.covers(step)]


def values_at(path: RulePath, answer: Answer) -> list[Json]:
    return [value for _, value in root_of([(_selectors(path, whole=("body",)), None)]).within(_record(answer))]


def _is_for(rule: Rule, tool: str | None, ids: str | None) -> bool:
    return (not rule.tools or tool in rule.tools) and (ids == _EITHER or rule.ids in (None, ids))


def _selectors(path: RulePath, whole: tuple[Selector, ...]) -> tuple[Selector, ...]:
    """The path from the root of a record. `whole` is what `$` stands for."""
    return whole if path.part == "record" else (path.part, *path.selectors)


def _record(answer: Answer) -> Json:
    headers = {name.lower(): value for name, value in answer.headers}
    body = {} if answer.body.kind == "none" else {"body": answer.body.value}
    return {"status": answer.status, "headers": headers, **body}


def _keys(difference: Difference, body: Body) -> tuple[Key, ...]:
    """Where in a record the difference is. A call that failed as a whole is at its root."""
    if difference.header:
        return ("headers", difference.header)
    if difference.category == "status":
        return ("status",)
    return ("body", *keys_along(difference.pointer, body.value)) if difference.category in _IN_CONTENT else ()


def _along(place: Place[Entry], difference: Difference, body: Body) -> Iterator[tuple[Entry, bool]]:
    return place.along(_keys(difference, body), {"body": body.value})


def _is_in_body(difference: Difference) -> bool:
    return not difference.header and difference.category in _IN_CONTENT


def _matching(rules: Place[Rule], records: Iterable[Json]) -> set[str]:
    labels: set[str] = set()
    for record in records:
        for rule, value in rules.within(record):
            if rule.label not in labels and rule.matches(value):
                labels.add(rule.label)
    return labels


def _without_noise(step: Judged, rules: Place[Rule], wanted: Mapping[str, Wanted]) -> tuple[Difference, ...]:
    """Judge each difference by the rules for its place. If some stay, also compare the rewritten bodies.

    The second way helps where noise kept list items from pairing, or shares a text with a mapped id. It can do harm
    too, by rewriting the key that paired them, so the shorter result stands.
    """
    read = (difference for difference in step.differences if _is_read(difference, step.live.body, wanted))
    direct = tuple(difference for difference in read if not _is_noise(difference, step, rules))
    elsewhere = tuple(difference for difference in direct if not _is_in_body(difference))
    in_body = rules.below("body", step.live.body.value)
    if len(elsewhere) == len(direct) or in_body is None or step.env is None:
        return direct
    live, env = (_picked(_rewritten_body(side.body, in_body), wanted.get("body")) for side in (step.live, step.env))
    if live == step.live.body and env == step.env.body:
        return direct
    again = [each for each in step.compare_bodies(live, env) if not _is_tolerated(each, live, step, rules)]
    if len(elsewhere) + len(again) >= len(direct):
        return direct
    # The user should read what was answered, not what a rule made of it.
    original = {
        (each.category, each.pointer): each
        for each in direct
        if not each.header and not any(isinstance(rule, Sort) for rule, _ in _along(rules, each, step.live.body))
    }
    return (*elsewhere, *(original.get((each.category, each.pointer), each) for each in again))


def _without_noise_in_text(
    step: Judged, rules: Place[Rule], wanted: Mapping[str, Wanted], remaining: tuple[Difference, ...]
) -> tuple[Difference, ...]:
    """A rule for the whole body also works on the text that a tree was read from. The shorter result stands."""
    whole = [rule for rule, _ in rules.along(("body",))]
    if not (whole and step.env and step.written and all(body.kind == "text" for body in step.written)):
        return remaining
    elsewhere = tuple(difference for difference in remaining if not _is_in_body(difference))
    ours, theirs = step.written
    if len(elsewhere) == len(remaining) or same_under(whole, ours.value, theirs.value, _sides(step)):
        return elsewhere
    live, env = (Body(rewritten(body.value, whole), body.content_type) for body in step.written)
    if (live, env) == step.written:
        return remaining
    answers = replace(step.live, body=live), replace(step.env, body=env)
    anew = replace(step, live=answers[0], env=answers[1], differences=tuple(step.compare_bodies(live, env)))
    again = _without_noise(anew.with_trees(trees_of(live, env)), rules, wanted)
    original = {(each.category, each.pointer): each for each in remaining if _is_in_body(each)}
    shown = (*elsewhere, *(original.get((each.category, each.pointer), each) for each in again))
    return min(remaining, shown, key=len)


def _is_read(difference: Difference, live: Body, wanted: Mapping[str, Wanted]) -> bool:
    """A status, and a call that failed as a whole, always are."""
    if not wanted:
        return True
    part, *keys = _keys(difference, live) or ("",)
    return part not in wanted or wanted[str(part)].is_touched_by(difference, keys, live.value)


def _picked(body: Body, wanted: Wanted | None) -> Body:
    return Body.of_json(wanted.picked_from(body.value), body.content_type) if wanted and body.kind == "json" else body


def _is_noise(difference: Difference, step: Judged, rules: Place[Rule]) -> bool:
    found = list(_along(rules, difference, step.live.body))
    if any(isinstance(rule, Ignore) and not (exact and difference.category in _PRESENCE) for rule, exact in found):
        return True
    here = [rule for rule, exact in found if exact]
    if not here or difference.values is None or difference.category in _PRESENCE:
        return False
    if difference.category == "order":
        return any(isinstance(rule, Sort) and rule.decides_order(difference.values[0]) for rule in here)
    return same_under(here, *difference.values, _sides(step))


def _is_tolerated(difference: Difference, live: Body, step: Judged, rules: Place[Rule]) -> bool:
    """What rewriting leaves to do: tolerances, choices, and patterns for numbers, ids and times."""
    if difference.values is None or difference.category not in ("value", "clock-format"):
        return False
    here = [
        rule for rule, exact in _along(rules, difference, live) if exact and not rule.works_alone(difference.values[0])
    ]
    return same_under(here, *difference.values, _sides(step))


def _sides(step: Judged) -> Sides:
    return Sides(partial(same_id, step), partial(clocks_of, step))


def same_id(step: Judged, live: str, env: str) -> bool:
    """Whether the run has mapped the two. To ask the comparer would not do: it takes any two new ids for a pair."""
    return (live, env) in step.id_pairs


def _rewritten_body(body: Body, place: Place[Rule]) -> Body:
    if body.kind == "json":
        return Body.of_json(_rewrite(body.value, place), body.content_type)
    return Body(_rewrite(body.value, place), body.content_type) if body.kind == "text" else body


def _rewrite(value: Json, place: Place[Rule] | None) -> Json:
    """Inner places first, so that a list is sorted by keys that are free of noise."""
    if place is None:
        return value
    if isinstance(value, dict):
        value = {key: _rewrite(member, place.below(key, member)) for key, member in value.items()}
    elif isinstance(value, list):
        items = rewritten([_rewrite(item, place.below(index)) for index, item in enumerate(value)], place.entries)
        return Lines(items) if isinstance(value, Lines) and isinstance(items, list) else items
    return rewritten(value, place.entries)


def _equal(place: Place[Rule] | None, live: Json, env: Json) -> bool:
    """Equality of two plain values under the rules, with no ids to map."""
    if place is None:
        return jsonvalue.same(live, env)
    if same_under(place.entries, live, env):
        return True
    if isinstance(live, dict) and isinstance(env, dict):
        return live.keys() == env.keys() and all(_equal(place.below(key), live[key], env[key]) for key in live)
    if isinstance(live, list) and isinstance(env, list) and len(live) == len(env):
        if any(isinstance(rule, Sort) for rule in place.entries):
            live, env = _rewrite(live, place), _rewrite(env, place)
        return all(_equal(place.below(index), item, env[index]) for index, item in enumerate(live))
    return jsonvalue.same(live, env)
