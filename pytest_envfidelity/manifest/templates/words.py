"""Conventions of URLs and field names. They weigh what a recording shows, and never decide alone."""

from __future__ import annotations

import re
from functools import lru_cache

from pytest_envfidelity.core.words import singular, words_of

RESERVED = frozenset(
    {
        *("search", "settings", "errors", "list", "members", "versions", "health", "merged", "usage", "checks"),
        *("dto", "markdown", "count", "filter", "query", "find", "all", "bulk", "batch", "export", "import", "stats"),
        *("me", "my", "self", "current", "default", "latest", "new", "get", "create", "update", "delete", "paginate"),
    }
)
"""Segments that name a route or stand for an entity, where an id could also stand."""

ROOTS = frozenset({"api", "apis", "rest"})
"""Segments that lead to a whole API, not to a collection."""

KEY_NAMES = frozenset({"id", "uid", "uuid", "key", "name", "slug", "code", "handle", "email", "username", "login"})

OWNER_FIELDS = frozenset({"login", "username", "owner", "namespace", "org", "organization", "tenant", "workspace"})
"""Fields that name whose an entity is, as a path may before the entity's own name."""

PATH_FIELDS = frozenset({"key", "path", "filename", "filepath"})
"""The last words of fields whose values may have slashes in them."""

WRAPPERS = frozenset({"data", "attributes", "metadata", "properties", "fields", "node", "source"})
"""Members that hold an entity's own fields."""

_CLASSIFIERS = frozenset(
    {
        *("type", "typename", "kind", "class", "model", "table", "collection", "resource", "object", "entity"),
        *("doctype", "rel", "status", "state", "method", "action", "operation", "endpoint", "route", "message"),
        *("href", "url", "uri", "link", "links"),
    }
)
_VERSION = re.compile(r"v\d|\d+(?:\.\d+)+$", re.IGNORECASE)


def is_version(segment: str) -> bool:
    return bool(_VERSION.match(segment))


def is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith("ss")


@lru_cache(maxsize=4096)
def noun_of(name: str) -> str:
    """One spelling for `work_pools`, `workPool` and `work_pool_id`, and for `box` and `boxes`."""
    words = words_of(name)
    if len(words) > 1 and singular(words[-1]) in KEY_NAMES:
        words = words[:-1]
    return singular("".join(words)).rstrip("es")


@lru_cache(maxsize=4096)
def is_classifier(field: str) -> bool:
    """Whether a field says what sort of thing an entity is, or where its routes are, rather than which one."""
    words = words_of(field)
    if len(words) > 1 and words[-1] == "name":
        return len(words) == 2 and words[0] in _CLASSIFIERS
    return bool(words) and words[-1] in _CLASSIFIERS
