"""How a sent value becomes a stored one. The first codec that explains every recorded write is taken."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import TypeAlias

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant, respell, spell
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import NO_TIME
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    as_list,
    commonest,
    frozen,
    is_blank,
    is_date,
    is_scalar,
    map_scalars,
    number,
    substitute,
    text,
    whole,
)
from pytest_envfidelity.simulator.words import last_word, slug, squash
from pytest_envfidelity.simulator.writes.references import references

_MARKUP = re.compile(r"</?\w+>")


@struct
class Sent:
    """A value on its way into a field."""

    kind: EntityType
    name: str
    value: Json
    held: Json
    store: Store
    now: datetime = NO_TIME


Codec: TypeAlias = Callable[[Sent], Json]


def conformed(sent: Sent) -> Json:
    """The value, in the form that the field's other values have."""
    link, value, example = sent.kind.links.get(sent.name), sent.value, sent.kind.example(sent.name)
    if link:
        found = references(value, link, sent.store)
        return whole(found) if type(example) is int and whole(found) is not None else found  # a form sends text
    if is_blank(value) or example is None:
        return value
    if isinstance(example, dict) and is_scalar(value):
        return _choice(sent) or _in_kind(sent) or value
    if isinstance(value, dict) and not sent.kind.optional and _is_part(sent):
        return (sent.held if isinstance(sent.held, dict) else commonest(sent.kind.examples[sent.name])) | value
    if isinstance(value, bool) and instant(example):  # `archived` for `archived_at`
        return spell(sent.now, example) if value else None
    if is_date(example) and is_date(value):
        return respell(value, example)
    if sent.kind.profile(sent.name).is_mixed:
        return value
    if isinstance(value, str) and type(example) in NUMBERS and number(value) is not None:
        return number(value)
    if isinstance(example, str) and number(example) is not None and number(value) is not None:
        decimals = len(example.partition(".")[2])
        return f"{number(value):.{decimals}f}" if decimals > 1 else text(value)
    return {"true": True, "false": False}.get(text(value), value) if isinstance(example, bool) else value


def _is_part(sent: Sent) -> bool:
    """Whether the value has only some of the members that every entity has in this field."""
    examples = sent.kind.examples[sent.name]
    is_fixed = len(examples) > 2 and all(
        isinstance(each, dict) and each.keys() == examples[0].keys() for each in examples
    )
    return is_fixed and sent.value.keys() < examples[0].keys()


def _choice(sent: Sent) -> Json:
    """`{"value": ..., "label": ...}` for a sent value."""
    options = [each for each in sent.kind.examples[sent.name] if isinstance(each, dict) and each]
    known = next((option for option in options if sent.value in option.values()), None)
    if known or set(options[0]) != {"value", "label"}:
        return known
    return {"value": sent.value, "label": text(sent.value).replace("_", " ").replace("-", " ").title()}


def _in_kind(sent: Sent) -> Json:
    """A text in the object of the field's other values, if each of those holds one text, plain or in markup."""
    frame = sent.held if isinstance(sent.held, dict) else None
    for each in (frame, *sent.kind.examples[sent.name]):
        texts = [leaf for leaf in each.values() if leaf and isinstance(leaf, str)] if isinstance(each, dict) else []
        core = _MARKUP.sub("", min(texts, key=len, default="")).strip()
        if core and all(core in leaf for leaf in texts):
            return _framed(core, each or {}, sent)
    return None


def _in_text(change: Callable[[str], str], sent: Sent) -> Json:
    return map_scalars(sent.value, lambda value: change(value) if isinstance(value, str) else value)


def added(sent: Sent) -> Json:
    if type(sent.held) in NUMBERS:
        return sent.held + (number(sent.value) or 0)
    held = as_list(sent.held)
    return [*held, *(item for item in as_list(conformed(sent)) if item not in held)]


def removed(sent: Sent) -> Json:
    if type(sent.held) in NUMBERS:
        return sent.held - (number(sent.value) or 0)
    gone = as_list(conformed(sent))
    return [item for item in as_list(sent.held) if item not in gone]


def upserted(sent: Sent) -> Json:
    """Each object takes the place of the one with the same first member, or goes last."""
    pairs = [*as_list(sent.held), *as_list(sent.value)]
    return list(
        {text(next(iter(item.values()), None) if isinstance(item, dict) else item): item for item in pairs}.values()
    )


def _merged(sent: Sent) -> Json:
    return {**sent.held, **sent.value} if isinstance(sent.held, dict) and isinstance(sent.value, dict) else sent.value


def _in_order(codec: Codec, by_label: bool, sent: Sent) -> Json:
    value, link = codec(sent), sent.kind.links.get(sent.name)

    def rank(item: Json) -> tuple[float, str]:
        if link and by_label:
            return 0, "".join(
                text(each.get(name)) for each in sent.store.follow(link, item) for name in link.target.labels[:1]
            )
        return number(item) or 0, text(item)

    return sorted(value, key=rank) if isinstance(value, list) else value


def usual_order(kind: EntityType, name: str, store: Store) -> Codec | None:
    """Sorts a link's array, if several entities have theirs sorted and none has not."""
    arrays = [each for each in kind.examples.get(name, ()) if isinstance(each, list) and len(each) > 1]
    for by_label in (False, True) if name in kind.links and len(set(map(frozen, arrays))) > 1 else ():
        if all(
            _in_order(lambda sent: sent.value, by_label, Sent(kind, name, each, [], store)) == each for each in arrays
        ):
            return partial(_in_order, conformed, by_label)
    return None


def _renamed(names: dict[str, str], sent: Sent) -> Json:
    items = [
        {names.get(k, k): v for k, v in item.items()} if isinstance(item, dict) else item
        for item in as_list(sent.value)
    ]
    return items if isinstance(sent.value, list) else next(iter(items), None)


def _split(separator: str, sent: Sent) -> Json:
    parts = sent.value.split(separator) if isinstance(sent.value, str) else None
    return sent.value if parts is None else [part.strip() for part in parts if part.strip()]


def _joined(separator: str, sent: Sent) -> Json:
    return separator.join(map(text, sent.value)) if isinstance(sent.value, list) else sent.value


def _completed(rest: dict[str, Json], sent: Sent) -> Json:
    """Each sent object, with the members that the application adds."""
    items = [rest | item if isinstance(item, dict) else item for item in as_list(sent.value)]
    return items if isinstance(sent.value, list) else next(iter(items), None)


def _framed(recorded: str, frame: dict[str, Json], sent: Sent) -> Json:
    """Each sent text in the object that a recorded one was put in, such as `{"raw": ..., "html": ...}`."""

    def around(item: Json) -> Json:
        if not isinstance(item, str):
            return item
        swaps = {slug(recorded): slug(item), recorded: item}
        return map_scalars(frame, lambda leaf: substitute(leaf, swaps) if isinstance(leaf, str) else leaf)

    return list(map(around, sent.value)) if isinstance(sent.value, list) else around(sent.value)


def _candidates(sent: Sent, stored: Json) -> Iterator[Codec]:
    if order := usual_order(sent.kind, sent.name, sent.store):
        yield order
    yield from (conformed, lambda each: each.value, _merged, added, removed, upserted)
    for codec in (conformed, added):
        yield from (partial(_in_order, codec, by_label) for by_label in (False, True))
    changes: tuple[Callable[[str], str], ...] = (str.lower, str.upper, str.strip, lambda value: value.lstrip("#"), slug)
    yield from (partial(_in_text, change) for change in changes)
    left, right = (next(iter(as_list(value)), None) for value in (sent.value, stored))
    if isinstance(left, dict) and isinstance(right, dict):
        yield partial(_renamed, {old: new for old in left for new in right if left[old] == right[new]})
    if isinstance(sent.value, str) and isinstance(stored, list):
        yield from (partial(_split, separator) for separator in ", ")
    if isinstance(sent.value, list) and isinstance(stored, str):
        yield from (partial(_joined, separator) for separator in (",", ", ", " "))
    if isinstance(left, dict) and isinstance(right, dict):
        others = [item for each in sent.kind.examples[sent.name] for item in as_list(each) if isinstance(item, dict)]
        if right.keys() > left.keys() and all(item.keys() >= right.keys() for item in others):
            yield partial(_completed, {name: commonest(item[name] for item in others) for name in right})
        yield partial(_completed, {name: value for name, value in right.items() if name not in left})
    if left and isinstance(left, str) and isinstance(right, dict) and sent.name not in sent.kind.links:
        yield partial(_framed, left, right)
    if isinstance(sent.value, str) and isinstance(stored, str) and sent.value and sent.value in stored:
        before, _, after = stored.partition(sent.value)
        yield partial(_in_text, lambda value: value and before + value + after)
    if isinstance(stored, str) and stored and len(set(stored)) == 1:
        yield partial(_in_text, lambda value: stored)
    if isinstance(sent.value, list) and isinstance(stored, int):
        yield lambda each: len(as_list(each.value))
    if instant(stored) and instant(sent.value):
        yield lambda each: respell(each.value, stored)
    if is_date(stored) and is_date(sent.value):
        yield lambda each: text(each.value)[:10] + stored[10:] if is_date(each.value) else each.value
    yield lambda each: each.held


def _translated(pairs: dict[Hashable, Json], sent: Sent) -> Json:
    return pairs[frozen(sent.value)] if frozen(sent.value) in pairs else conformed(sent)


def learn_codec(samples: Sequence[tuple[Sent, Json]]) -> Codec | None:
    """`samples` pairs what was sent with what was then stored."""
    samples = [
        (sent, stored)
        for sent, stored in samples
        if operated(sent) is NotImplemented
        and not (isinstance(sent.value, bool) and instant(sent.kind.example(sent.name)))
    ]
    if not samples:
        return None
    telling = next((pair for pair in samples if pair[0].value != pair[1]), samples[0])
    fits = (codec for codec in _candidates(*telling) if all(codec(sent) == stored for sent, stored in samples))
    nearly = (each for each in _candidates(*telling) if _nearly_fits(each, samples))
    pairs = {frozen(sent.value): stored for sent, stored in samples if is_scalar(sent.value)}
    is_table = all(pairs.get(frozen(sent.value), ABSENT) == stored for sent, stored in samples)
    return next(fits, None) or next(nearly, None) or (partial(_translated, pairs) if is_table else None)


def _nearly_fits(codec: Codec, samples: Sequence[tuple[Sent, Json]]) -> bool:
    """Right but for ids and clocks inside objects, and for members that only some answers show."""

    def agrees(made: Json, stored: Json) -> bool:
        if isinstance(made, dict) and isinstance(stored, dict):
            shared = made.keys() & stored.keys()
            own = (name for name in shared if last_word(name) != "id" and not instant(stored[name]))
            return 2 * len(shared) >= len(stored) and all(agrees(made[name], stored[name]) for name in own)
        if isinstance(made, list) and isinstance(stored, list):
            return len(made) == len(stored) and all(map(agrees, made, stored))
        return bool(made == stored)

    made = [(codec(sent), sent.value, stored) for sent, stored in samples if sent.value]
    return bool(made) and all(each != value and agrees(each, stored) for each, value, stored in made)


def operated(sent: Sent) -> Json:
    """The result of an update operator such as `{"__op": "Increment", "amount": 1}`, or NotImplemented."""
    if not isinstance(sent.value, dict) or not sent.value:
        return NotImplemented
    operands = dict(sent.value)
    name = operands.pop("__op", None) or (next(iter(operands)) if len(operands) == 1 else "")
    if "__op" not in sent.value and isinstance(sent.kind.example(sent.name), dict):
        return NotImplemented
    verb, operand = squash(text(name)), next(iter(operands.values()), None)
    inner = Sent(sent.kind, sent.name, operand, sent.held, sent.store)
    if verb in ("increment", "inc", "decrement"):
        return (number(sent.held) or 0) + (number(operand) or 0) * (-1 if verb == "decrement" else 1)
    if verb in ("delete", "unset"):
        return ABSENT
    if verb in ("add", "addunique", "push", "addtoset", "addrelation", "connect") and isinstance(sent.held, list):
        return added(inner)
    if verb in ("remove", "pull", "removerelation", "disconnect"):
        return removed(inner) if isinstance(sent.held, list) else None
    if verb in ("add", "addunique"):
        return operand
    return conformed(inner) if verb == "set" else NotImplemented
