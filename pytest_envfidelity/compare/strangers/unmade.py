"""Entities that the application made and the environment did not. There, their recorded ids may be a stranger's."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pytest_envfidelity.compare.strangers.identities import Identity, chosen_by, identities, sent_value
from pytest_envfidelity.compare.strangers.mentions import Mention, mentions
from pytest_envfidelity.compare.strangers.words import Kinds, is_own_id, subject
from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.operations import is_write
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.core.words import word_set

_RELATIONS = word_set("parent child target source from to related include")
_UNIQUE = re.compile(r"(?=.*\d)[\w=-]{12,}")
_SUCCESSES_WITHOUT_DOUBT = (201, 202, 204)
"""A 200 may hold an error."""


@dataclass(frozen=True)
class _Entity:
    kinds: Kinds
    under: tuple[str, ...]
    """The path that it was made at."""
    ordinal: int
    made_as: str | None = None
    """If the environment did make it: its id there, or nothing if the answer does not tell."""

    def is_beside(self, under: tuple[str, ...]) -> bool:
        """Whether that is the same collection of another parent, which numbers its own."""
        return len(under) == len(self.under) and under[-1:] == self.under[-1:] and under != self.under


class Unmade:
    """Give it every step in turn: `objection` before the call, and `note` after it."""

    def __init__(self) -> None:
        self._entities: dict[str, list[_Entity]] = {}
        self._by_text: dict[str, _Entity] = {}
        """Each failed create by the longest text that it sent, by which a later list may show its id."""
        self._unread: list[tuple[Call, Answer]] = []
        self._shown: dict[str, set[str]] = {}

    def objection(self, recorded: Call, sent: Call) -> str | None:
        """Why this write must not be sent. `sent` has the environment's ids, as far as they are known."""
        if not self._entities or not is_write(recorded):
            return None
        for mention in mentions(recorded):
            for entity in self._entities.get(mention.value, ()):
                if not _names(mention, entity):
                    continue
                if entity.made_as is None:
                    return f"Not sent: it names {mention.value}, which record {entity.ordinal} failed to make."
                if _is_untranslated(mention, entity, sent):
                    return f"Not sent: it names {mention.value}, which record {entity.ordinal} made under another id."
        return None

    def note(self, ordinal: int, call: Call, live: Answer | None, env: Answer | None) -> None:
        if live is None or live.status >= 400:
            return
        if is_write(call):
            if call.method != "DELETE":
                self._note_write(ordinal, call, live, None if env is None or _has_failed(live, env) else env)
        elif self._by_text:
            self._note_read(call, live)
        self._unread.append((call, live))

    def _note_write(self, ordinal: int, call: Call, live: Answer, env: Answer | None) -> None:
        """`env` is None if it failed."""
        ours, under = list(identities(call, live)), tuple(filter(None, map(decode_segment, call.segments)))
        theirs = {each.place: each.value for each in identities(call, env)} if env else {}
        if env is None and live.status == 201:
            ours += chosen_by(call)
        # A list may come in another order. Numbers from two sequences can overlap by chance, and names cannot.
        given = set(theirs.values())
        are_the_same = given == {each.value for each in ours}
        for identity in ours:
            value = identity.value
            is_given = value in given and (are_the_same or not value.isdecimal())
            made_as = value if is_given else theirs.get(identity.place)
            if made_as is None and env and (theirs or env.status in _SUCCESSES_WITHOUT_DOUBT):
                made_as = value if theirs and live.status < 300 else ""
            is_harmless = made_as == value or (made_as is not None and _has_another_number(identity))
            if (not is_harmless or value in self._entities) and self._is_new(call, live, identity):
                known = self._entities.get(value, ())
                others = [each for each in known if not each.kinds & identity.kinds or each.is_beside(under)]
                self._entities[value] = others + [_Entity(identity.kinds, under, ordinal, made_as)] * (not is_harmless)
        if call.method == "POST" and (env is None or self._by_text):
            text = max(sorted(texts_in(sent_value(call))), key=len, default="")
            self._by_text.pop(text, None)
            if env is None and text:
                self._by_text[text] = _Entity(subject(call), under, ordinal)

    def _note_read(self, call: Call, live: Answer) -> None:
        for identity in identities(call, live):
            for text in sorted(texts_in(identity.holder) & self._by_text.keys()):
                entity = self._by_text[text]
                if entity.kinds & identity.kinds and not self._was_shown(identity):
                    self._entities.setdefault(identity.value, []).append(entity)

    def _is_new(self, call: Call, live: Answer, identity: Identity) -> bool:
        """An update answers with its entity too."""
        is_update = call.method == "PATCH" or identity.value in map(decode_segment, call.segments)
        return live.status == 201 or not (is_update or self._was_shown(identity))

    def _was_shown(self, identity: Identity) -> bool:
        """Earlier answers are read only when this is asked, which a run without failures seldom does."""
        for call, answer in self._unread:
            for each in identities(call, answer):
                self._shown.setdefault(each.value, set()).update(each.kinds)
        self._unread.clear()
        return not identity.kinds.isdisjoint(self._shown.get(identity.value, ()))


def _has_failed(live: Answer, env: Answer) -> bool:
    """A form that fails comes back, or leads to another page than its success does."""
    if env.status >= 400 or env.status // 100 != live.status // 100:
        return env.status != 201
    if live.status < 300:
        return False
    ours, theirs = (re.sub(r"^\w+://[^/]*|[?#].*", "", each.header("location") or "") for each in (live, env))
    return not any(map(str.isdigit, ours)) and not theirs.endswith(ours)


def _names(mention: Mention, entity: _Entity) -> bool:
    if _UNIQUE.fullmatch(mention.value):
        return True
    return not mention.kinds.isdisjoint(entity.kinds | _RELATIONS) and not entity.is_beside(mention.under)


def _is_untranslated(mention: Mention, entity: _Entity, sent: Call) -> bool:
    if not (mention.is_id and mention.kinds & entity.kinds):
        return False
    values = {each.value for each in mentions(sent) if each.kinds == mention.kinds}
    return mention.value in values and entity.made_as not in values


def _has_another_number(identity: Identity) -> bool:
    """With an `id` and a `number`, an untranslated value may well be the other one of another entity."""
    if not (identity.value.isdecimal() and identity.holder):
        return False
    return sum(str(identity.holder[key]).isdecimal() for key in identity.holder if is_own_id(key, identity.kinds)) > 1
