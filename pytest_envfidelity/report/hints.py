"""Patterns in a difference that point to its usual cause. A hint never changes a verdict."""

from __future__ import annotations

import html
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise
from urllib.parse import unquote

from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.clocks import ISO_TIME, instant_of
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import DAY

HINTS = {
    "time-zone": "Looks like a time zone: one side may use local time where the other uses UTC.",
    "month-end": "The dates part at the end of a month: check the date arithmetic.",
    "rounding": "The numbers differ in the last place: check the rounding mode, and where the rounding is done.",
    "tie-order": "Only items with equal sort keys change places: check the tie-break.",
    "encoding": "The same text in another encoding, escaping or Unicode form.",
    "login": "The environment asks for a login. Give a password with --env-secret, or a header with --env-send-header.",
    "validation": "The two sides check this input differently.",
    "limit": "The environment stops at a round number of items: check its page size.",
    "ids": "Looks like an id or a clock, but the two were not shown to stand for the same.",
    "loose": "The environment leaves members out. If your code reads few, name those in the rule `only` (--env-rules).",
    "replayed": "The environment replayed the recording of another call.",
}

_LONGEST_TEXT = 2000
_DECIMAL = re.compile(r"-?\d{1,15}\.\d{1,15}", re.ASCII)
_WORD_WITH_DIGIT = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*+\d[A-Za-z0-9]*+")
_MADE_UP = re.compile(r"[0-9a-f]{8}|\d\d:\d\d:\d\d|/[A-Za-z]*\d|#\d|id\W{1,4}[a-z]*\d", re.IGNORECASE)
_ID_NAME = re.compile(r"(?i:(?:^|_)(?:u?ids?|pk|number|parent|etag)$)|[a-z](?:Ids?|IDs?)$")
_PAGE_SIZES = frozenset((10, 20, 25, 30, 50, 100, 200, 250, 500, 1000))


def hint_for(result: StepResult, difference: Difference) -> str | None:
    """A key of HINTS."""
    live, env = result.step.exchange.answer, result.answer
    if not (live and env):
        return None
    if not env.facts.this_call:
        return "replayed"
    category, at = difference.category, difference.pointer
    if env.status == 401 and category in ("status", "unmapped-id"):
        return "login" if env.facts.source is None else None  # a simulator knows no logins
    if category == "status":
        return "validation" if {live.status, env.status} & {400, 422} else None
    if category == "missing-field":
        return "loose" if _is_first_of_several_missing(result, difference) and env.facts.source is None else None
    if category in ("extra-field", "unmapped-id"):
        return None
    left, right = difference.values or (
        pointer.resolve(live.body.value, at),
        pointer.resolve(env.body.value, difference.env_pointer or at),
    )
    if isinstance(left, list) and isinstance(right, list):
        if category == "order":
            return "tie-order" if _only_ties_moved(left, right) else None
        return "limit" if len(left) > len(right) and len(right) in _PAGE_SIZES else None
    hint = _scalar_hint(left, right, at.rpartition("/")[2], result.id_pairs)
    return None if hint == "ids" and difference.note else hint  # the note says why it is none


def _is_first_of_several_missing(result: StepResult, difference: Difference) -> bool:
    """One hint is enough for a step, and none is needed where a rule already has its say."""
    missing = (each for each in result.remaining if each.category == "missing-field")
    if result.rules_used or next(missing, None) is not difference:
        return False
    name = difference.pointer.rpartition("/")[2]
    return any(each.pointer.rpartition("/")[2] != name for each in missing)


def _scalar_hint(live: Json, env: Json, name: str, id_pairs: tuple[tuple[str, str], ...]) -> str | None:
    if _rounded(live, env):
        return "rounding"
    if type(live) is int and type(env) is int:
        is_epoch = min(live, env) >= 10**9 and abs(live - env) < live // 10
        return "ids" if is_epoch or _ID_NAME.search(name) or (str(live), str(env)) in id_pairs else None
    if not (isinstance(live, str) and isinstance(env, str)) or max(len(live), len(env)) > _LONGEST_TEXT:
        return None
    if DAY.match(live) and DAY.match(env):
        return _date_hint(live, env)
    if env in _misreadings(live) or live in _misreadings(env):
        return "encoding"
    if _WORD_WITH_DIGIT.sub("#", live) == _WORD_WITH_DIGIT.sub("#", env):
        words = zip(_WORD_WITH_DIGIT.findall(live), _WORD_WITH_DIGIT.findall(env), strict=False)
        if _ID_NAME.search(name) or _MADE_UP.search(live) or any(pair in id_pairs for pair in words):
            return "ids"
    return None


def _rounded(live: Json, env: Json) -> bool:
    """One unit apart in the last place of the coarser number, where that unit is small beside the number."""
    texts = [value if isinstance(value, str) else repr(value) for value in (live, env)]
    if not any(map(_DECIMAL.fullmatch, texts)) or not all(_DECIMAL.fullmatch(t) or _is_whole(t) for t in texts):
        return False
    left, right = map(float, texts)
    places = [len(text.partition(".")[2].rstrip("0")) for text in texts]
    gap, unit = abs(left - right), 10.0 ** -min(places)
    if places[0] != places[1]:
        return 0 < gap < unit
    return math.isclose(gap, unit) and (places[0] > 0 or abs(left) >= 100)


def _is_whole(text: str) -> bool:
    return len(text) < 16 and text.isascii() and text.removeprefix("-").isdigit()


def _date_hint(live: str, env: str) -> str | None:
    times = ISO_TIME.fullmatch(live), ISO_TIME.fullmatch(env)
    if times[0] and times[1]:
        left, right = instant_of(times[0]), instant_of(times[1])
        gap = abs((left - right).total_seconds()) if left and right else 0
        shifted = 0 < gap <= 14 * 3600 and gap % 900 == 0
        return "time-zone" if shifted or times[0]["zone"] != times[1]["zone"] else None
    try:
        first, last = sorted((date.fromisoformat(live), date.fromisoformat(env)))
    except ValueError:
        return None
    days = (last - first).days
    if 0 < days <= 3 and first.day >= 28 and (days > 1 or first.month == 2):
        return "month-end"
    return "time-zone" if days == 1 else None


def _misreadings(text: str) -> Iterator[str]:
    """What careless handling makes of a text, or what undoing such handling gives."""
    yield html.unescape(text)
    yield unquote(text)
    if not text.isascii():
        yield from (unicodedata.normalize(form, text) for form in ("NFC", "NFKC"))
        for errors in ("replace", "ignore", "backslashreplace"):
            yield text.encode("ascii", errors).decode()
        yield unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        for wrong in ("latin-1", "cp1252"):
            yield text.encode("utf-8", "replace").decode(wrong, "replace")
        with suppress(UnicodeEncodeError):
            yield text.encode("latin-1").decode("utf-8", "replace")


def _only_ties_moved(live: list[Json], env: list[Json]) -> bool:
    """Whether both lists are sorted by a field that has ties, so that they read the same in that field."""
    if not live or len(live) != len(env) or not all(isinstance(item, dict) for item in (*live, *env)):
        return False
    for name, first in live[0].items():
        keys = [item.get(name) for item in live]
        comparable = isinstance(first, str | int | float) and all(type(key) is type(first) for key in keys)
        if comparable and 1 < len(set(keys)) < len(keys) and keys == [item.get(name) for item in env]:
            neighbours = list(pairwise(keys))
            if all(a <= b for a, b in neighbours) or all(a >= b for a, b in neighbours):
                return True
    return False
