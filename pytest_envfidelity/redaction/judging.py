"""Whether a value under a suspect name is a secret, by its looks and by the message that holds it."""

from __future__ import annotations

import re
from typing import NamedTuple

from pytest_envfidelity.core.patterns import DAY, UUID
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Rank
from pytest_envfidelity.redaction.placeholders import is_placeholder

SHORTEST = 6
"""Of a secret that is searched for beyond its own place."""

_NOTHING = word_set(
    "null none nil undefined true false string include omit same-origin bearer basic oauth oauth2 api_key"
)
_MASK = re.compile(
    r"[*•●.…\s]*|[xX]{3,}|[\[<(]+(?i:redacted|filtered|hidden|masked|secret)[\]>)]+|\$?\{\{?\s?[\w.]+\s?\}\}?"
)
_TOKEN = re.compile(r"[\w+/=.~:|!$*-]+", re.ASCII)
_CHANGE = re.compile(r"[0-9](?=[A-Za-z])|[A-Za-z](?=[0-9])|[a-z](?=[A-Z](?![a-z]{2}|y|d))")
_RUN = re.compile(r"[A-Za-z0-9]{7}")
_FILE = re.compile(r"\.[a-z][a-z0-9]{1,3}$")
_WORD = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,7}|[^0-9]{1,5}")
_FACT = re.compile(rf"{DAY.pattern}(?:[T ].*)?|(?:https?://|/[a-z]+/).*|[\w.+-]+@[a-z0-9-]+\.[a-z.]+|-?[0-9]+\.[0-9]+")
_SENTENCE = re.compile(r"[A-Z].*[.?!:]|.*(?i:\b(?:password|token|required|invalid|must|is too|is not)\b).*", re.DOTALL)
_LOGIN = re.compile(r"(?i)(?<![a-z])(?:log_?-?in|sign_?-?in|o?auth(?!ors?\b)|token|session|credential|(?:api)?keys)")
_PAGING = re.compile(r"(?i)next|prev|page|paging|first|last|^link$")


class Scene(NamedTuple):
    """The message that a text is part of. Text from anywhere else is judged as a call is, which is strictest."""

    path: str = ""
    status: int | None = None
    """None in a call."""

    @property
    def is_login(self) -> bool:
        return bool(_LOGIN.search(self.path))


def is_nothing(value: str) -> bool:
    """Whether it says that there is no value, or that the value is hidden already."""
    return is_placeholder(value) or value.lower() in _NOTHING or bool(_MASK.fullmatch(value))


def looks_random(value: str, shortest: int = 12) -> bool:
    """Hex and base64 change between digits, small letters and capitals at every other character; names seldom do."""
    if len(value) < shortest or not _TOKEN.fullmatch(value) or not _RUN.search(value):
        return False
    return len(_CHANGE.findall(value)) >= max(2, min(len(value), 64) // 10)


def is_distinctive(secret: str) -> bool:
    """Whether it can be replaced wherever it stands. `admin` or `123456` is as likely to be ordinary data."""
    if len(secret) < SHORTEST:
        return False
    if secret.isdigit():
        return len(set(secret)) > 2 and secret not in "01234567890 9876543210"
    return len(secret) > 8 or not (secret.isalpha() and (secret[1:].islower() or secret.isupper()))


def is_page_token(find: Find, scene: Scene, text: str) -> bool:
    """A bare `token` in an answer's link to another page of the same list."""
    is_bare = find.name.lstrip("_$").lower() == "token"
    if not (is_bare and find.in_link and scene.status and _PAGING.search(find.holder)):
        return False
    link = text[max(0, find.start - 2000) : find.start].replace("\\/", "/").rpartition("?")[0]
    return link.endswith((scene.path, '"', "<")) or not link


def is_secret(find: Find, value: str, scene: Scene) -> bool:
    """`value` is the find's, without escapes."""
    if find.rank is Rank.FAINT:
        return _is_key(find, value, scene)
    if find.rank is Rank.MAYBE:
        return looks_random(value) or bool(UUID.fullmatch(value))
    if find.rank is Rank.LIKELY:
        return _is_token(find, value, scene)
    if find.rank is Rank.SURE:
        is_count = find.kind == "number" and len(value) < 3
        return not is_count and (scene.status is None or not _is_message(find, value, scene.status))
    return True


def _is_key(find: Find, value: str, scene: Scene) -> bool:
    """Under `key`, a digest is a cache's key unless a login gave it or a caller sends it in a query or a form."""
    if UUID.search(value) or _FILE.search(value) or not looks_random(value, 16):
        return False
    is_mixed = value != value.lower() and value != value.upper()
    is_sent = find.in_link and (scene.status is None or find.name.lower() != "key")
    return is_sent or scene.is_login or (is_mixed and len(value) >= 20)


def _is_token(find: Find, value: str, scene: Scene) -> bool:
    if value.isdigit():
        return len(value) >= (4 if "pin" in find.name.lower() or "pass" in find.name.lower() else SHORTEST)
    if _FACT.fullmatch(value):
        return False
    if " " in value:
        return any(map(looks_random, value.split())) or (scene.status is None and "pass" in find.name.lower())
    return scene.status is None or find.in_link or not _WORD.fullmatch(value)


def _is_message(find: Find, value: str, status: int) -> bool:
    """As in `"password": "is too short"`, or a form's label."""
    if any(map(looks_random, value.split())):
        return False
    if status >= 400 or "error" in find.holder.lower():
        return " " in value or value.replace("_", "").isalpha()
    return bool(_SENTENCE.fullmatch(value)) if " " in value else value.istitle() and value.lower() in find.name.lower()
