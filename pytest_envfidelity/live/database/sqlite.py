"""SQLite's tables, from its pragmas and from the statements that made them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import groupby

import sqlalchemy

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.catalog import Unreadable, query, quoted, structured, unique
from pytest_envfidelity.live.database.model import Column, Row, Table
from pytest_envfidelity.live.database.statements import Words, after, has, listed, parse, spell

_FTS4_STORAGE = ("content", "segments", "segdir", "docsize", "stat")
_RTREE_STORAGE = ("node", "parent", "rowid")
_STORAGE = {
    "fts5": ("data", "idx", "content", "docsize", "config"),
    "fts4": _FTS4_STORAGE,
    "fts3": _FTS4_STORAGE,
    "rtree": _RTREE_STORAGE,
    "rtree_i32": _RTREE_STORAGE,
    "geopoly": _RTREE_STORAGE,
}
"""The shadow tables behind a virtual table of each module. Their bytes depend on how the rows were batched."""
_TYPE_SYNONYMS = {"INT": "INTEGER", "BOOL": "BOOLEAN"}
_HIDDEN = 1


class SqliteCatalog:
    out_of_reach = ()

    def __init__(self, connection: sqlalchemy.Connection) -> None:
        self._connection = connection
        self._schema = query(connection, "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        self._statements = {name: parse(sql) for kind, name, sql in self._schema if kind in ("table", "index")}
        names = [name for kind, name, _ in self._schema if kind == "table" and not name.startswith("sqlite_")]
        storage = {shadow for name in names for shadow in self._shadows(name)}
        self.tables = [name for name in names if name.lower() not in storage]
        self._by_lower_name = {name.lower(): name for name in self.tables}
        self.homes: Mapping[str, str] = {}

    def definitions(self) -> dict[str, str]:
        return {f"{kind} {name}": spell(parse(sql)) for kind, name, sql in self._schema if kind in ("view", "trigger")}

    def attempt(self) -> AbstractContextManager[object]:
        return nullcontext()

    def structure(self, name: str) -> Table:
        found = [column for column in self._pragma("table_xinfo", name) if column.hidden != _HIDDEN]
        if module := self._module(name):
            return self._virtual(name, module, [column.name for column in found])
        statement, key, indexes = self._statements[name], self._key(name), self._pragma("index_list", name)
        items = listed(statement)
        # Only a key that is the rowid has no index. It counts up, and is never NULL.
        is_rowid = bool(key) and all(index.origin != "pk" for index in indexes)
        constraints, references = self._foreign_keys(name, items)
        constraints |= {clause for item in items for clause in _clauses(item)}
        if has(statement[-4:], "strict"):
            constraints.add("STRICT")
        others = [(index.unique, self._index(index)) for index in indexes if index.origin != "pk"]
        constraints |= {text for is_unique, text in others if is_unique} - {unique(map(str.lower, key))}
        columns = {
            column.name: Column(
                _type(column.type, item),
                not (column.notnull or (is_rowid and column.pk)),
                _default(column.dflt_value, item),
                references.get(column.name),
            )
            for column, item in zip(found, items, strict=False)  # the table's own constraints come last
        }
        plain = frozenset(text for is_unique, text in others if not is_unique)
        return Table(columns, key, is_rowid and key[0] not in references, frozenset(constraints), plain)

    def source(self, name: str) -> str:
        if self._content_of(name) is None:
            return quoted(name)
        if self._module(name) != "fts5":
            raise Unreadable("it is a full-text index without text of its own")
        return f"(SELECT DISTINCT doc FROM {self._terms(name)})"

    def rows(self, name: str, table: Table) -> Iterable[Row]:
        if self._content_of(name) is not None:
            return self._indexed_terms(name, table)
        found = query(self._connection, f"SELECT {', '.join(map(quoted, table.columns))} FROM {quoted(name)}")
        return (dict(zip(table.columns, map(_value, table.columns.values(), values), strict=True)) for values in found)

    def _pragma(self, pragma: str, name: str) -> Sequence[Json]:
        return query(self._connection, f"PRAGMA {pragma}({quoted(name)})")

    def _key(self, name: str) -> tuple[str, ...]:
        return tuple(name for _, name in sorted((it.pk, it.name) for it in self._pragma("table_info", name) if it.pk))

    def _foreign_keys(self, name: str, items: list[Words]) -> tuple[set[str], dict[str, str]]:
        """Each key's spelling, and the table whose primary key a column holds."""
        deferred = {
            spell(next(after(item, "foreign", "key"), item)[:1])
            for item in items
            if has(item, "deferrable", "initially", "deferred") and not has(item, "not", "deferrable")
        }
        spellings, references = set(), {}
        for _, group in groupby(self._pragma("foreign_key_list", name), lambda part: part.id):
            parts = [part._asdict() for part in group]
            first, target = parts[0], self._by_lower_name.get(parts[0]["table"].lower(), parts[0]["table"])
            own, key = ", ".join(part["from"] for part in parts).lower(), ", ".join(self._key(target)).lower()
            theirs = ", ".join(part["to"] for part in parts).lower() if first["to"] else key
            actions = (f" ON {event.upper()} {first[f'on_{event}']}" for event in ("update", "delete"))
            spellings.add(
                f"FOREIGN KEY ({own}) REFERENCES {target}({theirs})"
                + "".join(action for action in actions if not action.endswith("NO ACTION"))
                + " DEFERRABLE INITIALLY DEFERRED" * (own in deferred)
            )
            if len(parts) == 1 and theirs == key:
                references[first["from"]] = target
        return spellings, references

    def _index(self, index: Json) -> str:
        statement = self._statements.get(index.name, [])  # none, if a constraint made it
        terms, parts = listed(statement), []
        for part in (part for part in self._pragma("index_xinfo", index.name) if part.key):
            if part.name is None:
                term = terms[part.seqno]
                text = spell(term[:-1] if term[-1] in ("asc", "desc") else term)
            else:
                text = part.name.lower() + f" COLLATE {part.coll.upper()}" * (part.coll.upper() != "BINARY")
            parts.append(text + " DESC" * (part.desc and not index.unique))
        condition = "".join(f" WHERE {spell(words)}" for words in after(statement, "where"))
        return (unique(parts) if index.unique else f"INDEX ({', '.join(parts)})") + condition

    def _module(self, name: str) -> str | None:
        statement = self._statements[name]
        return spell(next(after(statement, "using"))[:1]) if has(statement[:2], "virtual") else None

    def _options(self, name: str) -> dict[str, str]:
        arguments = listed(self._statements[name]) if self._module(name) else ()
        return {spell(words[:1]): spell(words[2:]).strip("'").lower() for words in arguments if words[1:2] == ["="]}

    def _content_of(self, name: str) -> str | None:
        """For a full-text table that keeps only its index: the table that has the text, or "" if none has."""
        return self._options(name).get("content") if self._module(name) in ("fts4", "fts5") else None

    def _shadows(self, name: str) -> Iterator[str]:
        for suffix in _STORAGE.get(self._module(name) or "", ()):
            if suffix != "content" or self._content_of(name) is None:
                yield f"{name.lower()}_{suffix}"

    def _virtual(self, name: str, module: str, names: list[str]) -> Table:
        """What decides a search's result is a constraint: the module, its tokenizer, and the columns left out."""
        arguments = listed(self._statements[name])
        settings = {f"{module} {spell(words)}" for words in arguments if has(words, "unindexed")}
        settings |= {
            f"{module} tokenize={text}" for option, text in self._options(name).items() if option == "tokenize"
        }
        table = Table(dict.fromkeys(names, Column("ANY", True, None)), constraints=frozenset({module, *settings}))
        if (content := self._content_of(name)) is None or module != "fts5":
            return table
        rowid = Column("INTEGER", False, None, self._by_lower_name.get(content))
        return replace(
            table, columns={"rowid": rowid, **table.columns}, key=("rowid",), is_numbered=not rowid.refers_to
        )

    def _terms(self, name: str) -> str:
        """A view of the index. It lives in this connection's own temporary schema, not in the file."""
        view = f"temp.{quoted(f'terms of {name}')}"
        self._connection.exec_driver_sql(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {view} USING fts5vocab(main, {quoted(name)}, instance)"
        )
        return view

    def _indexed_terms(self, name: str, table: Table) -> Iterator[Row]:
        """Selecting from such a table would read the other's text, and hide an index that is out of date."""
        found = query(self._connection, f"SELECT doc, col, term FROM {self._terms(name)} ORDER BY doc, offset, term")
        columns = [*table.columns][1:]
        for rowid, instances in groupby(found, lambda instance: instance.doc):
            terms = defaultdict(list)
            for instance in instances:
                terms[instance.col or columns[0]].append(instance.term)
            yield {"rowid": rowid, **{column: " ".join(terms[column]) for column in columns}}


def _clauses(item: Words) -> Iterator[str]:
    """The checks and conflict clauses of one column or table constraint."""
    yield from (f"CHECK ({spell(words[:1])})" for words in after(item, "check"))
    for words in after(item, "on", "conflict"):
        if words[0] != "abort":
            named = (rest for keywords in (["unique"], ["primary", "key"]) for rest in after(item, *keywords))
            columns = next((rest for rest in named if rest and isinstance(rest[0], list)), item)
            yield f"ON CONFLICT ({spell(columns[:1])}) {spell(words[:1]).upper()}"


def _type(declared: str, item: Words) -> str:
    # Older SQLite takes the first words of the clause for part of the type.
    kind = spell(parse(declared)).upper().removesuffix("GENERATED ALWAYS").strip()
    collations = (spell(words[:1]).strip("'").upper() for words in after(item, "collate"))
    return (
        (_TYPE_SYNONYMS.get(kind, kind) or "ANY")
        + "".join(f" COLLATE {name}" for name in collations if name != "BINARY")
        + "".join(f" AS ({spell(words[:1])})" for words in after(item, "as"))
    )


def _default(text: str | None, item: Words) -> str | None:
    if has(item, "autoincrement"):
        return "a number never used before"
    default = spell(parse(text or "null"))
    return None if default == "null" else default


def _value(column: Column, value: object) -> Json:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return bool(value) if column.type == "BOOLEAN" and value in (0, 1) else structured(value)
