"""Each credential that a probe's calls sent, and the earlier answer that gave it."""

from __future__ import annotations

import base64
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.signatures import signed_header
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.cookies import decoded, sent_cookies, set_cookies
from pytest_envfidelity.credentials.counterparts import counterpart, needle_of
from pytest_envfidelity.credentials.signing import DUMMY_KEY, scoped_credentials
from pytest_envfidelity.credentials.slots import Slot, slots_of
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.names import is_credential_header
from pytest_envfidelity.redaction.placeholders import PLACEHOLDER, REDACTED, is_placeholder

_SCHEME = re.compile(r"[A-Za-z][\w-]* +(?=\S)")
_PARAMETER = re.compile(r"""(?<==)(?:(?<!==)"?)([^\s",=][^\s",]*)""")
_NO_CREDENTIAL = (
    "host",
    "origin",
    "referer",
    "content-",
    "if-",
    "user-agent",
    "accept",
    "sec-",
    "x-forwarded-",
    "x-amz-content-",
    "x-amz-checksum-",
)
_RECENT = 32
"""A name under which this many values came from no answer, such as a request's id, is sought in as many answers."""


@dataclass(slots=True)
class Use:
    """One credential in one call."""

    slot: Slot
    value: str
    """As recorded, and decoded."""
    giver: Turn | None = None
    """The latest call whose answer gave it. None if the caller brought it along."""
    around: tuple[str, str] = ("", "")
    """The rest of its header, such as `Bearer `."""
    in_basic: bool = False
    """Whether it and `around` are the text that Basic authentication encodes."""
    is_signed: bool = False
    """Whether it is the key of a signed header, and `around` has the scope."""
    is_sure: bool = True
    """False for a value that only looks like a credential."""
    is_wrong: bool = False
    """Whether the application turned it down, so that the probe sends a wrong one on purpose."""

    @property
    def name(self) -> str:
        return self.slot.name

    @property
    def is_basic(self) -> bool:
        return self.around[0].strip().lower() == "basic"


@dataclass(slots=True, eq=False)
class Turn:
    """One recorded call and its answer."""

    ordinal: int
    call: Call
    answer: Answer | None
    origin: str = ""
    uses: list[Use] = field(default_factory=list)
    cookies: dict[str, str] | None = None
    """Those sent. None without a Cookie header, and empty if the header was redacted whole."""
    gives: dict[str, Use] = field(default_factory=dict)
    """The values of its answer that later calls send, each with one such use."""
    logs_in: bool = False
    tries_to_log_in: bool = False
    """Also true of an attempt that failed."""

    @property
    def status(self) -> int:
        return self.answer.status if self.answer else 0


def turns_of(exchanges: Iterable[Exchange]) -> list[Turn]:
    tracer = _Tracer()
    for exchange in exchanges:
        if exchange.call:
            tracer.add(exchange, exchange.call)
    return tracer.turns


class _Tracer:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._givers: dict[str, tuple[int, Turn | None]] = {}
        """For each value, how many answers have been searched, and the latest that gave it."""
        self._brought: set[str] = set()
        self._misses: Counter[str] = Counter()
        self._setters: dict[tuple[str, str], Turn] = {}

    def add(self, exchange: Exchange, call: Call) -> None:
        turn = Turn(exchange.ordinal, call, exchange.answer, exchange.origin or "")
        for name, value in (*scoped_credentials(exchange, call), *call.headers):
            if name.lower() == "cookie":
                turn.cookies = {**(turn.cookies or {}), **sent_cookies(value)}
            elif _may_hold_one(name, value) and (spellings := list(_in_header(name, value.strip()))):
                turn.uses.append(next(filter(self._trace, spellings), spellings[0]))
        for name, value in (turn.cookies or {}).items():
            use = Use(Slot("cookie", name), decoded(value), self._setters.get((name, value)))
            if value and not use.giver:
                self._trace(use)  # a page's script may keep a token of an answer in a cookie
            turn.uses.append(use)
        for slot, value in slots_of(call):
            self._trace(use := Use(slot, value, is_sure=is_placeholder(value) or kinds.is_credential(slot.name)))
            turn.uses.append(use)
        for use in turn.uses:
            if use.giver:
                use.giver.gives.setdefault(use.value, use)
            elif use.slot.part != "cookie" and not kinds.is_csrf(use.name):
                self._brought.add(use.value)  # an answer that repeats a password does not give it
        if turn.answer and turn.answer.headers:
            self._setters.update(dict.fromkeys(set_cookies(turn.answer).items(), turn))
        self.turns.append(turn)

    def _trace(self, use: Use) -> bool:
        value = use.value
        if value == REDACTED or value in self._brought:
            return False
        searched, use.giver = self._givers.get(value, (0, None))
        if self._misses[use.name] > _RECENT:
            searched = max(searched, len(self.turns) - _RECENT)
        needle = needle_of(value)
        latest_first = (self.turns[at] for at in reversed(range(searched, len(self.turns))))
        use.giver = next((turn for turn in latest_first if _gives(turn.answer, value, needle)), use.giver)
        self._misses[use.name] += use.giver is None and value not in self._givers
        self._givers[value] = len(self.turns), use.giver
        return use.giver is not None


def _gives(answer: Answer | None, value: str, needle: str) -> bool:
    if answer is None:
        return False
    holds = needle.encode("utf-8", "replace") in answer.body.data or any(needle in text for _, text in answer.headers)
    return holds and counterpart(answer, answer, value) is not None


@lru_cache(maxsize=1024)
def _may_hold_one(name: str, value: str) -> bool:
    """Most headers repeat, and hold none."""
    return any(_in_header(name, value.strip()))


def _in_header(name: str, value: str) -> Iterator[Use]:
    """The ways in which a header may hold a credential, the usual one first."""
    slot, is_sure = Slot("header", name), is_credential_header(name) or kinds.is_csrf(name)
    if not value or not (is_sure or REDACTED in value or len(value) > 15) or name.lower().startswith(_NO_CREDENTIAL):
        return
    if signed := name.lower() == "authorization" and signed_header(value):
        start, end = signed.key
        yield Use(slot, value[start:end] or DUMMY_KEY, around=(value[:start], value[end:]), is_signed=True)
        return
    if redacted := PLACEHOLDER.search(value):
        yield Use(slot, redacted[0], around=(value[: redacted.start()], value[redacted.end() :]))
        return
    scheme = found[0] if (found := _SCHEME.match(value)) else ""
    rest = value.removeprefix(scheme)
    if is_sure or kinds.looks_random(rest):
        yield Use(slot, rest, around=(scheme, ""), is_sure=is_sure)
    if is_sure and scheme.strip().lower() == "basic":  # an API key as the user's name or password
        with suppress(ValueError):
            user, _, password = base64.b64decode(rest).decode().partition(":")
            for part, around in ((password, (f"{user}:", "")), (user, ("", f":{password}"))):
                if kinds.looks_random(part):
                    yield Use(slot, part, around=around, in_basic=True)
    elif is_sure:  # Token token="...", user="..."
        for found in _PARAMETER.finditer(value):
            if kinds.looks_random(found[1]):
                yield Use(slot, found[1], around=(value[: found.start(1)], value[found.end(1) :]))
