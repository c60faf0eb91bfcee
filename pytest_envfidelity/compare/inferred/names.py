"""What a name suggests about a value. These are conventions of APIs at large, and the answers can overrule most."""

from __future__ import annotations

import string
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, TypeAlias

from pytest_envfidelity.core.words import singular, word_set, words_of

_IDS = word_set("id uuid guid ulid uid pk fk oid gid sid iid eid rowid identifier ident")
_PRIMARY_IDS = word_set("id pk fk")
_ENDS_LIKE_AN_ID = word_set("""
    acid aid android avoid bid braid centroid fluid forbid grid humid hybrid invalid kid laid lid liquid maid mid
    overpaid paid prepaid pyramid raid rapid repaid rigid said solid squid unpaid valid void
""")
_SERIALS = word_set(
    "number no nr num key code ref reference index idx seq sequence serial revision rev version handle generation"
)
_COUNTERS = word_set("generation index revision rev seq sequence version")
_MEASURES = word_set("""
    age amount area attempt available average avg balance budget capacity cent cost count current day delay depth
    discount distance done duration elapsed end estimate fee first floor height hour interval inventory last lat
    latitude len length level limit lng lon longitude max maximum min minimum minute month ms offset order page percent
    percentage port position precision price priority progress qty quantity quota rank rate rating ratio remaining
    salary scale score second size skip speed start stock subtotal sum take tax temperature threshold timeout top total
    ttl verbose volume week weight width x y year z zip
""")
_MEASURE_PREFIXES = word_set("num n nb total count max min per amount quantity stock price page")
_PERSON_ROLES = word_set("""
    actor approver assigned assignedto assignee author by createdby creator editor follower lead manager modifier owner
    recipient reporter requester reviewer sender submitter subscriber updater watcher
""")
_RELATIVES = word_set("parent child root ancestor descendant sibling duplicate original predecessor successor")
_OF_ANY_KIND = word_set("value val old new from to target source subject object entity resource related item record")
_OPAQUE = word_set("""
    arn checksum code digest etag fingerprint handle hash key name nonce ref reference rev revision salt secret sha
    otp pin shortcode signature slug token
""")
_CURSORS = word_set("cursor bookmark marker continuation after before next prev previous etag")
_TIMES = word_set(
    "at on time date timestamp ts created updated modified exp expire expiry expiration until end nbf iat"
)
_EVENTS = word_set("creation ctime last modification mtime since timestamp ts")
_CREATIONS = word_set("create created creation ctime inserted")
_CHANGES = word_set("changed edited modification modified mtime updated")
_MESSAGES = word_set("detail info message msg notice result status")
_STOPWATCHES = word_set("duration elapsed took latency runtime time timing")
_COUNTDOWNS = word_set("age ago left overdue remaining since ttl until uptime")
_SERVER_WORK = word_set("cpu db elapsed exec execution processing query render request response server sql took")
_LINKS = word_set("url uri href link self location")
_ENVELOPES = word_set("""
    argument attribute body collection content d data doc document edge element embedded entity entry field hit hydra
    included input item list node object output page param patch payload previous property record resource response
    result row source value variable
""")
_VERBS = word_set("""
    add all api bulk create delete edit fetch filter find get insert list new query read remove search update write
""")
_OPERATORS = word_set("""
    and any between contain eq equal exact filter ge gt gte in is le lt lte ne neq nin not or q query search where
""")

_PERSON_KINDS = ("user", "person", "account", "member", "employee")
DISCRIMINATORS = ("__typename", "className", "object_type", "resource_type", "resourceType", "@type", "object", "model")
"""Fields that name the kind of the object they are in."""
_LABELS = word_set("name title label login username email slug subject summary display display_name displayName")
ATTRIBUTE_HOLDERS = ("attributes", "fields", "properties")

Role: TypeAlias = Literal["id", "serial", "measure", "other"]
"""A serial, such as `number`, may be an id. A measure, such as `count`, is none."""


@dataclass(slots=True)
class Field:
    """Shared through a cache, so never changed."""

    name: str
    role: Role
    kind: str
    """The kind of entity that a value would be an id of. Empty for the entity that holds the field."""
    column: str = ""
    """Tells an entity's second id, such as `uid`, from its first."""
    person: bool = False
    relative: bool = False
    """It refers to an entity of its holder's kind."""
    any_kind: bool = False
    """It may refer to another kind each time."""
    in_list: bool = False
    counter: bool = False
    """It may number the writes to a whole store, so that each value names one of them."""
    opaque: bool = False
    cursor: bool = False
    time: bool = False
    stamp: bool = False
    """It says when something happened: `created`, `last_login`."""
    creation: bool = False
    last_change: bool = False
    message: bool = False
    """It holds the application's own words about a call."""
    link: bool = False
    stopwatch: bool = False
    countdown: bool = False
    """It may hold the time since or until a stamp: `age`, `expires_in`."""

    def likely_kinds(self, owner: str) -> tuple[str, ...]:
        """Besides its own kind: an assignee is a user, and a parent is of its child's kind."""
        return _PERSON_KINDS if self.person else (owner,) if self.relative else ()


def plain_words(name: str) -> list[str]:
    """Digits are left out, so that `user2_id` names a user."""
    return [word.rstrip(string.digits) for word in words_of(name) if not word.isdigit()]


@lru_cache(maxsize=8192)
def field_named(name: str, in_list: bool = False) -> Field:
    """A plural names a count if it holds one number, and references if it holds a list."""
    spelled = plain_words(name)
    words = [singular(word) for word in spelled]
    last = words[-1] if words else ""
    role: Role = "other"
    stem, column = words, ""
    if last in _IDS:
        role, stem, column = "id", words[:-1], "" if last in _PRIMARY_IDS else last
    elif len(words) > 1 and words[0] in _PRIMARY_IDS and last not in _MEASURES:
        role, stem = "id", words[1:]
    elif len(last) > 4 and last.endswith("id") and last not in _ENDS_LIKE_AN_ID:
        role, stem = "id", [*words[:-1], last[:-2]]
    elif _is_measure(words, plural=bool(words) and spelled[-1] != last and not in_list):
        role = "measure"
    elif last in _SERIALS:
        role, stem, column = "serial", words[:-1], last
    return Field(
        name,
        role,
        _joined(stem),
        column,
        person=not _PERSON_ROLES.isdisjoint(stem),
        relative=len(stem) == 1 and stem[0] in _RELATIVES,
        any_kind=bool(stem) and stem[-1] in _OF_ANY_KIND and _PERSON_ROLES.isdisjoint(stem),
        in_list=in_list,
        counter=role == "serial" and last in _COUNTERS,
        opaque=role == "id" or (last in _OPAQUE and role != "measure"),
        cursor=last in _CURSORS or (last == "token" and len(spelled) <= 3),
        time=last in _TIMES or (bool(words) and words[0] in _TIMES),
        stamp=any(word in _EVENTS or (len(word) > 4 and word.endswith("ed")) for word in words),
        creation=not _CREATIONS.isdisjoint(words),
        last_change=not _CHANGES.isdisjoint(words),
        message=last in _MESSAGES,
        link=last in _LINKS,
        countdown=not _COUNTDOWNS.isdisjoint(words) or words[-2:] == ["expire", "in"],
        stopwatch=not _STOPWATCHES.isdisjoint(words[-2:]) or spelled[-1:] in (["ms"], ["seconds"]),
    )


@lru_cache(maxsize=2048)
def field_as(role: Role, name: str, in_list: bool = False) -> Field:
    """Where the place of a value says more than its name."""
    return replace(field_named(name, in_list), role=role)


def among_kinds(field: Field, kinds: Container[str]) -> Field:
    """`order` is a rank, unless the application has orders."""
    return field_as("other", field.name, field.in_list) if field.name.lower() == "order" and "order" in kinds else field


@lru_cache(maxsize=8192)
def is_label(name: str) -> bool:
    """Whether a field says which entity an object is."""
    return name in _LABELS or name.lower().removeprefix("@") in _LABELS


def times_the_server(name: str) -> bool:
    """For the name of a stopwatch: `query_ms` times the call itself, and `lap_time` may time anything."""
    return not _SERVER_WORK.isdisjoint(plain_words(name))


@lru_cache(maxsize=8192)
def kind_named(name: str) -> str:
    """The kind of entity that a key, a path segment or an operation names. Empty for an envelope or a bare verb."""
    words = [singular(word) for word in plain_words(name.removesuffix(".json"))]
    if "by" in words[1:] and words[-1] != "by":
        words = words[: words.index("by", 1)]
    words = [word for word in words if word not in _VERBS]
    return "" if _ENVELOPES.issuperset(words) else _joined(words)


@lru_cache(maxsize=8192)
def without_operators(name: str) -> str:
    """The field in `filter[author]` or `author__in`. Empty if the name is no more than an operator."""
    words = plain_words(name)
    kept = [word for word in words if singular(word) not in _OPERATORS]
    return name if kept == words else "" if kept == ["to"] else "_".join(kept)


def is_unit(word: str) -> bool:
    """Whether a number before this word counts or measures something."""
    word = word.lower()
    return word in _MEASURES or (singular(word) != word and word not in ("has", "was", "does", "exists", "its"))


def _is_measure(words: list[str], *, plural: bool) -> bool:
    if not words:
        return False
    if words[-1] in _SERIALS and words[0] in ("page", "phone", "house", "line", "status", "error", "zip", "postal"):
        return True
    return plural or words[-1] in _MEASURES or (len(words) > 1 and words[0] in _MEASURE_PREFIXES)


def _joined(words: list[str]) -> str:
    return " ".join(words)
