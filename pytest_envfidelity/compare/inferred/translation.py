"""A request in the environment's ids, wherever in the request they stand."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.entities import Route, declared_kind, is_rpc_call, route_of, segment_kind
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.names import Field, among_kinds, field_named, kind_named, without_operators
from pytest_envfidelity.compare.inferred.sent import leaves_of
from pytest_envfidelity.compare.inferred.spots import CHUNK, ORIGIN_PATTERN, RUN
from pytest_envfidelity.compare.reading import Tally
from pytest_envfidelity.compare.requests import PAGING_NAMES, keeping_punctuation, to_send, with_query_values
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.urls import Pairs, decode_segment, join_path
from pytest_envfidelity.manifest.model import Tool
from pytest_envfidelity.trees.formats import rewritten
from pytest_envfidelity.trees.leaves import TEXT

_NAME_OR_NUMBER = re.compile(
    r"(?P<name>[A-Za-z_$@][\w$]*+)(?P<opens>\s*\()?|(?<![\w-])(?<![0-9][.:/])(?P<number>[0-9]++)(?![\w-]|[.:/][0-9])"
)
_LINK = re.compile(rf"(?:{ORIGIN_PATTERN})?/\S*")
_LIST_OR_EXPRESSION = re.compile(r"[=:<>(\[{,;|]|\.[0-9]| (?:eq|ne|in|gt|ge|lt|le) ")
_LANGUAGE_FIELDS = ("query", "filter", "where", "q", "search", "sql", "jql", "condition", "expression")
_CONDITIONAL_HEADERS = {"if-match", "if-none-match", "if-range", "if-modified-since", "if-unmodified-since"}
_PADDED_CHUNK = re.compile(rf"{CHUNK.pattern}(?:==?(?![\w=]))?")
_VERSION = re.compile(r"v[0-9][0-9.]*|[0-9]{1,3}(?:\.[0-9]{1,3})+")
_DIGIT = re.compile("[0-9]")
_ID_BEFORE_A_TITLE = re.compile(r"[0-9]+(?=-[A-Za-z]{2})")
_ENTITY_TAG = re.compile(r'"([^"]*)"')
_FIELD_NAME = re.compile(r"[A-Za-z_.]{2,64}")
_MOST_IN_A_CONDITION = 4
_ID = field_named("id")
_OWN_ID_LISTS = ("include", "exclude", "param", "arg")
_SHORTEST_CODE = 4
"""In digits."""
_LONGEST_NUMBER = 40
_LARGEST_NUMBER = 10**_LONGEST_NUMBER
_MOST_TRIED = 64
_LONGEST_REMEMBERED = 4000


class Translation:
    """The translation of one request."""

    def __init__(self, known: Knowledge, call: Call, tool: Tool | None, tally: Tally) -> None:
        self._known, self._ledger, self._call, self._tool, self._tally = known, known.ledger, call, tool, tally
        self._partners = known.ledger.tokens.partner

    def call(self) -> Call:
        call, codes = self._call, self._known.codes
        if codes.are_waiting:
            anywhere = self._route._replace(values=tuple(map(decode_segment, call.segments)))
            rewrites = self._route.kind if call.method in ("PUT", "PATCH") else None
            codes.notice(leaves_of(call, anywhere).values(), rewrites)
        path, query = self._path(), with_query_values(call, self._query_value)
        headers = self._headers(call.headers)
        return to_send(call, path, query, self._body(call.body), headers)

    @cached_property
    def _route(self) -> Route:
        return route_of(self._call, self._tool)

    def _path(self) -> str:
        call, params = self._call, self._tool.param_indexes if self._tool else ()
        segments = tuple(map(decode_segment, call.segments)) if "%" in call.path else call.segments
        spelled = list(call.segments)
        for at, segment in enumerate(segments):
            may_change = not segment.isalpha() or at in params or segment in self._partners
            if may_change and (translated := self._segment(segments, at, at in params)) != segment:
                spelled[at] = keeping_punctuation(translated, spelled[at])
        return call.path if tuple(spelled) == call.segments else join_path(spelled)

    def _headers(self, headers: Pairs) -> Pairs:
        for at, (name, value) in enumerate(headers):
            if name.lower() in _CONDITIONAL_HEADERS:
                headers = (*headers[:at], (name, self._header(value)), *headers[at + 1 :])
        return headers

    def _segment(self, segments: tuple[str, ...], at: int, is_param: bool) -> str:
        segment = segments[at]
        if not segment or (segment.isalpha() and not is_param) or _VERSION.fullmatch(segment):
            return self._token(segment)
        kind, prefix = _kind_and_path(segments[:at])
        whole = self._id(segment, _ID, kind, prefix)
        if whole is not None:
            return whole
        if segment.isalpha() and segment.isascii() and segment not in self._known.id_texts:
            return segment
        # 12.json, 3,4,5, Books(12), 12-a-title and 12:archive
        leading = _ID_BEFORE_A_TITLE.match(segment)
        if leading and not RUN.fullmatch(segment):
            return (self._id(leading[0], _ID, kind, prefix) or leading[0]) + segment[leading.end() :]
        return self._expression(self._tokens(segment), _ID, kind, prefix)

    def _query_value(self, name: str, value: str) -> str:
        if value.isdecimal() and len(value) < 10 and name.lower() in PAGING_NAMES:
            return value
        field = field_named(without_operators(name), True)
        if field.kind not in self._ledger.kinds and "," not in value:
            field = field_named(field.name)
        if value[:1] in "{[" and value[-1:] in "}]":
            try:
                parsed = jsonvalue.loads(value, jsonvalue.MAX_DEPTH)
            except RecursionError:
                return value
            except ValueError:
                pass
            else:
                translated = self._value(parsed, field.name, self._route.kind)
                return value if translated == parsed else jsonvalue.dumps_text(translated)
        return self._text(value, field, self._route.kind, in_language=True)

    def _header(self, value: str) -> str:
        return self._revision(value) or _ENTITY_TAG.sub(lambda tag: f'"{self._revision(tag[1]) or tag[1]}"', value)

    def _revision(self, live: str) -> str | None:
        env = self._known.entity_tags.get(live) or self._known.spellings.get(live)
        return self._noted(live, env or self._partners.get(live))

    def _body(self, body: Body) -> Body:
        kind, value = body.kind, body.value
        if kind == "none":
            return body
        if kind == "text" and body.media_type == "application/graphql":
            text = self._text(value, field_named("query"), self._route.kind, in_language=True)
            return body if text == value else Body(text, body.content_type)
        return rewritten(body, lambda tree: self._value(tree, "id" if isinstance(tree, list) else "", self._route.kind))

    def _value(self, value: Json, name: str, owner: str, in_list: bool = False) -> Json:
        if type(value) is str:
            return self._text(value, field_named(name, in_list), owner, in_language=_holds_a_language(name))
        if type(value) is int and abs(value) < _LARGEST_NUMBER:
            env = self._id(str(value), field_named(name, in_list), owner)
            return int(env) if env and env.isdecimal() else value
        if isinstance(value, dict):
            outer, owner = owner, declared_kind(value) or (kind_named(name) if name != "id" else "") or owner
            about = self._kind_among(value.values()) if len(value) <= _MOST_IN_A_CONDITION else None
            return {
                self._key(key, name, owner) if key.isdecimal() or key in self._partners else key: member
                if key == "id" and is_rpc_call(value)
                else self._value(member, name, outer, in_list)
                if key == TEXT
                else self._value(member, about if about and field_named(key).any_kind else _name_of(key) or name, owner)
                for key, member in value.items()
            }
        return self._items(value, name, owner) if isinstance(value, list) else value

    def _items(self, items: list[Json], name: str, owner: str) -> list[Json]:
        """Arguments have no names, but one may say what the next are: `["shop.order", "read", [5]]`."""
        translated = []
        for item in items:
            translated.append(self._value(item, name, owner, True))
            if type(item) is str and (about := self._kind_among([item])):
                name = about
        return translated

    def _kind_among(self, values: Iterable[Json]) -> str | None:
        """A text that names a field of ids or a known kind, as in `{"field": "owner", "value": 5}`."""
        names = (text.rpartition(".")[2] for text in values if type(text) is str and _FIELD_NAME.fullmatch(text))
        return next(filter(self._names_entities, names), None)

    def _names_entities(self, name: str) -> bool:
        field = field_named(name, True)
        return (
            field.role == "id" or field.person or field.kind in self._ledger.nouns or field.kind in self._ledger.kinds
        )

    def _key(self, key: str, name: str, owner: str) -> str:
        field = field_named(name, True)
        if key.isdecimal() and (field.role == "id" or field.kind in self._ledger.kinds):
            return self._id(key, field, owner) or key
        return self._token(key)

    def _text(self, text: str, field: Field, owner: str, *, in_language: bool) -> str:
        whole = self._id(text, field, owner)
        if whole is not None or text.isdecimal():
            return whole or text
        if "/" in text and (link := self._link(text)):
            return link
        text = self._tokens(text)
        is_list = field.role == "id" and "," in text
        return (
            self._expression(text, field, owner)
            if is_list or (in_language and _LIST_OR_EXPRESSION.search(text))
            else text
        )

    def _link(self, text: str) -> str | None:
        """A path or a URL, or text that continues one which an answer gave."""
        if _LINK.fullmatch(text):
            path = text.split("/", 3)[3] if text[0] != "/" else text[1:]
            segments = tuple(path.split("/"))
            translated = [self._segment(segments, at, False) for at in range(min(len(segments), _MOST_TRIED))]
            origin, path = text[: len(text) - len(path) - 1], "/" + "/".join([*translated, *segments[_MOST_TRIED:]])
            ours, origin, theirs = self._known.roots.get(origin, ("", origin, ""))
            return origin + (theirs + path.removeprefix(ours) if ours and path.startswith(f"{ours}/") else path)
        head = text
        for _ in range(min(text.count("/"), _MOST_TRIED)):
            head = head.rpartition("/")[0]
            if head in self._known.id_texts:
                return f"{self._noted(head, self._known.id_texts[head])}{self._tokens(text[len(head) :])}"
        return None

    def _token(self, text: str) -> str:
        return self._noted(text, self._partners.get(text)) or text

    def _tokens(self, text: str) -> str:
        """Each random token that stands whole inside the text."""
        if not self._ledger.unequal:
            return text
        pieces = (_remembered_pieces if len(text) <= _LONGEST_REMEMBERED else _pieces)(text)
        if self._partners.keys().isdisjoint(pieces) and self._known.id_texts.keys().isdisjoint(pieces):
            return text
        return _PADDED_CHUNK.sub(lambda chunk: self._piece(chunk[0]) or self._runs(chunk[0]), text)

    def _runs(self, chunk: str) -> str:
        return RUN.sub(lambda run: self._piece(run[0]) or run[0], chunk)

    def _piece(self, live: str) -> str | None:
        return self._noted(live, self._partners.get(live) or self._known.partner_by_text(live))

    def _expression(self, text: str, field: Field, owner: str, prefix: str | None = None) -> str:
        """Numbers in a list or a small language. Each belongs to the name before it: `author eq 5`, `post(id: 5)`."""
        if not _DIGIT.search(text):
            return text
        current, kind, about = field, owner, None

        def translate(found: re.Match[str]) -> str:
            nonlocal current, kind, about
            if found["number"]:
                return self._id(found[0], current, kind, prefix) or found[0]
            name = without_operators(found["name"])
            if name and found["opens"]:
                current, kind = _ID if prefix else field_named(name, True), segment_kind(name) or kind
            elif name:  # in `col:owner,op:eq,value:5`, the value is an owner
                current = field_named(about if about and field_named(name).any_kind else name)
                about = name if self._names_entities(name) else None if field_named(name).any_kind else about
            return found[0]

        return _NAME_OR_NUMBER.sub(translate, text)

    def _id(self, live: str, field: Field, owner: str, prefix: str | None = None) -> str | None:
        """The partner of a whole value. `prefix` is the path before it, if it stands in a path."""
        if not live:
            return None
        known, env, field = self._known, self._partners.get(live), among_kinds(field, self._ledger.kinds)
        was_shown = env is None and (live in self._ledger.sighted or live in known.columns.by_value)
        if was_shown and not (field.role == "measure" and live.isdecimal()):
            env = next(filter(None, self._candidates(live, field, owner, prefix)), None)
        env = env or known.spellings.get(live)
        return None if env is None else self._noted(live, env)

    def _candidates(self, live: str, field: Field, owner: str, prefix: str | None) -> Iterator[str | None]:
        """The partners that `live` may have, the likeliest first."""
        ledger, columns = self._ledger, self._known.columns
        kind = owner if not field.kind or field.kind in _OWN_ID_LISTS else field.kind
        unnamed = [number for number in islice(columns.holding(live), _MOST_TRIED) if number.style != "prose"]
        if prefix is not None:
            yield from (number.env for number in unnamed if number.scope == prefix and columns.is_id(number))
        elif field.role != "id":
            same_name = [number for number in unnamed if number.field.name == field.name]
            yield from (
                number.env
                for number in sorted(same_name, key=lambda number: number.owner != owner)
                if columns.is_id(number)
            )
            if (field.role == "serial" or field.opaque) and len(live) >= _SHORTEST_CODE:
                yield from map(self._addressed, same_name)
        if not field.name and field.role != "id" and live.isdecimal() and not self._call.body.data:
            return  # a search, such as q=5
        if field.role != "serial" or field.kind or not live.isdecimal():
            named = (f"{kind}:{field.column}", kind, f"{owner} {kind}", *field.likely_kinds(owner))
            yield ledger.partner(live, named, self._route.parents)
        holders = ledger.holders(live)
        yield ledger.partner(live, _akin_among(holders, kind))
        if field.role in ("id", "serial"):
            yield from (self._addressed(number) for number in unnamed if _are_akin(number.owner, kind))
        if not live.isdecimal():
            yield ledger.partner(live, tuple(holders)) if field.role == "id" or not live.isalpha() else None
        elif (
            field.role == "id"
            or field.person
            or field.relative
            or (field.role == "other" and field.kind in ledger.kinds)
        ):
            own = ledger.kinds.get(kind)
            if own is None or own.unequal:
                others = [name for name in holders if own is None or name not in own.contradicts]
                yield ledger.partner(live, (*ledger.aliases(kind), *others))
                yield from (number.env for number in unnamed if columns.is_id(number))
                yield from (self._addressed(number) for number in unnamed if number.field.role == "serial")
        elif field.kind in _OWN_ID_LISTS:  # an argument without a name may be what a call gave as its bare result
            yield from (number.env for number in unnamed if number.field.in_list and columns.is_id(number))
        elif field.role == "other" and columns.of(Number(live, live, field, "field", owner)).holds_ids:
            partners = {ledger.kinds[name].partner[live] for name in holders}
            partners = partners or {number.env for number in unnamed if columns.is_id(number)}
            if len(partners) == 1:
                yield partners.pop()

    def _addressed(self, number: Number) -> str | None:
        """A request that names an entity by one of its numbers is the witness that this number is its id."""
        columns = self._known.columns
        if number.style != "field" or columns.refers(number):
            return None
        is_doubtful = (
            number.field.role == "other" and not number.field.opaque and (number.is_named or columns.of(number).equal)
        )
        if (is_doubtful or columns.of(number).is_literal()) and not columns.is_id(number):
            return None
        columns.address(number)
        return number.env

    def _noted(self, live: str, env: str | None) -> str | None:
        if env is not None:
            self._tally.translated(live, env)
            self._known.translated.add(env)
        return env


def _pieces(text: str) -> set[str]:
    return {text} if text.isalnum() and text.isascii() else {*_PADDED_CHUNK.findall(text), *RUN.findall(text)}


_remembered_pieces = lru_cache(maxsize=256)(_pieces)  # a client sends the same GraphQL document again and again


@lru_cache(maxsize=1024)
def _kind_and_path(segments: tuple[str, ...]) -> tuple[str, str]:
    """What the start of a path says about the segment after it."""
    kinds = (segment_kind(word) for word in reversed(segments) if not word.isdecimal())
    return next(filter(None, kinds), ""), "/" + "".join(f"{word}/" for word in segments)


@lru_cache(maxsize=4096)
def _name_of(key: str) -> str:
    """Empty for an operator or an id, which leave the value to the field that holds them."""
    if key in _LANGUAGE_FIELDS:
        return key
    return "" if key.isdecimal() else without_operators(key)


@lru_cache(maxsize=4096)
def _holds_a_language(name: str) -> bool:
    return name.lower().lstrip("$") in _LANGUAGE_FIELDS


def _akin_among(names: list[str], kind: str) -> tuple[str, ...]:
    initials = kind.rpartition(" ")[2][:3]  # all that are akin have them, and most of the others do not
    return tuple([name for name in names if initials in name and _are_akin(name.partition(":")[0], kind)])


@lru_cache(maxsize=4096)
def _are_akin(one: str, other: str) -> bool:
    """`category` and `issue category`, or `repo` and `repository`."""
    if not one or not other:
        return False
    shorter, longer = sorted((one.rpartition(" ")[2], other.rpartition(" ")[2]), key=len)
    return shorter == longer or (len(shorter) > 2 and longer.startswith(shorter))
