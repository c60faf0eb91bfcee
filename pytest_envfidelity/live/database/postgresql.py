"""PostgreSQL's tables, from its catalog."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.catalog import Unreadable, exact_json, query, quoted, structured, unique
from pytest_envfidelity.live.database.model import Column, Row, Table

# A partition's rows are its parent's.
_RELATIONS = """
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.relrowsecurity AS has_row_security,
  n.nspname = current_schema() AS is_in_default_schema, pg_table_is_visible(c.oid) AS is_visible,
  n.nspname = ANY (current_schemas(false)) AS is_on_path,
  concat_ws(' ', pg_postmaster_start_time(), current_database(), n.nspname) AS home
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'm', 'f', 'v') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
"""
_COLUMNS = """
SELECT a.attname AS name, a.attnum AS number, a.attnotnull OR t.typnotnull AS is_required,
  a.attidentity <> '' AS is_identity, a.attgenerated <> '' AS is_generated,
  pg_get_expr(d.adbin, d.adrelid, true) AS expression,
  CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(t.oid, a.atttypmod) END AS type,
  (SELECT string_agg(enumlabel, ', ' ORDER BY enumsortorder) FROM pg_enum
    WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)) AS labels,
  (SELECT collname FROM pg_collation WHERE oid = a.attcollation AND oid <> t.typcollation) AS collation,
  ARRAY(SELECT pg_get_constraintdef(oid, true) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c') AS checks
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = {oid} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
_WITH_PARTITIONS = "(SELECT {oid}::oid UNION SELECT relid FROM pg_partition_tree({oid}))"
_FOREIGN = f"SELECT FROM pg_class WHERE oid IN {_WITH_PARTITIONS} AND relkind = 'f'"
_CONSTRAINTS = f"""
SELECT c.contype AS kind, c.conrelid = {{oid}} AS is_own, c.conkey AS columns, c.confrelid AS target,
  pg_get_constraintdef(c.oid, true) AS text,
  c.confkey = (SELECT conkey FROM pg_constraint WHERE conrelid = c.confrelid AND contype = 'p') AS holds_key
FROM pg_constraint c
WHERE c.conrelid IN {_WITH_PARTITIONS} AND c.contype IN ('p', 'f', 'c', 'x')
  AND c.conparentid = 0 AND (c.conrelid = {{oid}} OR c.conislocal)
"""
_INDEXES = f"""
SELECT i.indisunique AS is_unique, i.indimmediate AS is_immediate, i.indrelid = {{oid}} AS is_own,
  pg_get_indexdef(i.indexrelid, 0, true) AS text, pg_get_expr(i.indpred, i.indrelid, true) AS condition,
  ARRAY(SELECT pg_get_indexdef(i.indexrelid, n, true) FROM generate_series(1, i.indnkeyatts) n) AS parts
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid IN {_WITH_PARTITIONS} AND i.indisvalid AND NOT (i.indisprimary AND i.indrelid = {{oid}})
  AND NOT i.indisexclusion AND NOT c.relispartition
"""
_POLICIES = """
SELECT concat('POLICY', CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END, ' FOR ',
  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
    WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
  ' USING (' || pg_get_expr(polqual, polrelid, true) || ')',
  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid, true) || ')')
FROM pg_policy WHERE polrelid = {oid}
"""
_TRIGGERS = """
SELECT t.tgrelid AS oid, t.tgname AS name, concat_ws(' ', pg_get_triggerdef(t.oid, true), t.tgenabled, p.prosrc) AS text
FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid WHERE NOT t.tgisinternal
"""
_VIEW = "SELECT pg_get_viewdef({oid}, true)"
_IN_A_PARTITION = " in a partition"
_INTEGERS = ("SMALLINT", "INTEGER", "BIGINT")
_NEXT_NUMBER = "the next number"


class PostgresqlCatalog:
    """With `has_own_path`, the URL's `search_path` says which schemas are the application's."""

    def __init__(self, connection: sqlalchemy.Connection, *, has_own_path: bool) -> None:
        self._connection = connection
        self._relations: dict[str, Json] = {}
        self.homes: dict[str, str] = {}
        self.out_of_reach: set[str] = set()
        for relation in query(connection, _RELATIONS):
            is_bare = relation.is_visible if has_own_path else relation.is_in_default_schema
            name = relation.name if is_bare else f"{relation.schema}.{relation.name}"
            if has_own_path and not relation.is_on_path:
                name = f"{relation.schema}.*"
                self.out_of_reach.add(name)
            else:
                self._relations[name] = relation
            self.homes[name] = relation.home
        self._names = {relation.oid: name for name, relation in self._relations.items()}
        self.tables = [name for name, relation in self._relations.items() if relation.kind != "v"]

    def definitions(self) -> dict[str, str]:
        found = {
            f"trigger {trigger.name} on {self._names[trigger.oid]}": trigger.text
            for trigger in query(self._connection, _TRIGGERS)
            if trigger.oid in self._names
        }
        for name in (name for name, relation in self._relations.items() if relation.kind == "v"):
            found[f"view {name}"] = f"unread in {self.homes[name]}"
            with suppress(DBAPIError), self.attempt():  # it waits for a lock on each of the view's tables
                found[f"view {name}"] = self._about(name, _VIEW)[0][0]
        return found

    def attempt(self) -> AbstractContextManager[object]:
        return self._connection.begin_nested()

    def structure(self, name: str) -> Table:
        found = {column.number: column for column in self._about(name, _COLUMNS)}
        key: tuple[str, ...] = ()
        references = {}
        constraints = {f"{check} on {column.name}" for column in found.values() for check in column.checks}
        for each in self._about(name, _CONSTRAINTS):
            if each.kind != "p":
                constraints.add(each.text + _IN_A_PARTITION * (not each.is_own))
            elif each.is_own:
                key = tuple(found[number].name for number in each.columns)
            if each.is_own and each.holds_key and len(each.columns) == 1:
                references[each.columns[0]] = self._names.get(each.target)
        if self._relations[name].has_row_security:
            constraints |= {"ROW LEVEL SECURITY", *(policy for (policy,) in self._about(name, _POLICIES))}
        indexes = defaultdict(set)
        for index in self._about(name, _INDEXES):
            indexes[index.is_unique].add(_index(index) + _IN_A_PARTITION * (not index.is_own))
        constraints |= indexes[True] - {unique(key)}
        columns = {column.name: _column(column, references.get(number)) for number, column in found.items()}
        only = columns[key[0]] if len(key) == 1 else None
        is_numbered = (
            only is not None and only.type in _INTEGERS and only.default == _NEXT_NUMBER and not only.refers_to
        )
        return Table(columns, key, is_numbered, frozenset(constraints), frozenset(indexes[False]))

    def source(self, name: str) -> str:
        relation = self._relations[name]
        if relation.kind in ("f", "p") and self._about(name, _FOREIGN):  # a server that the user did not name
            raise Unreadable("its rows lie on a foreign server")
        # A table that inherits has columns of its own, and is compared by itself.
        only = "" if relation.kind == "p" else "ONLY "
        return f"{only}{quoted(relation.schema)}.{quoted(relation.name)}"

    def rows(self, name: str, table: Table) -> Iterator[Row]:
        # PostgreSQL spells every type as JSON, even those that the driver cannot load, such as infinite dates.
        # JSON itself goes as text, or its null would read as NULL.
        documents = {name for name, column in table.columns.items() if column.type.split()[0] in ("JSON", "JSONB")}
        columns = ", ".join(quoted(name) + "::text" * (name in documents) for name in table.columns)
        sql = f"SELECT row_to_json(whole_row.*)::text FROM (SELECT {columns} FROM {self.source(name)}) AS whole_row"
        for (text,) in query(self._connection, sql):
            row = exact_json(text)
            yield {name: _document(value) if name in documents else structured(value) for name, value in row.items()}

    def _about(self, name: str, sql: str) -> Sequence[Json]:
        return query(self._connection, sql.format(oid=f"'{self._relations[name].oid}'::regclass"))


def _column(found: Json, refers_to: str | None) -> Column:
    kind = f"ENUM({found.labels})" + "[]" * found.type.endswith("[]") if found.labels else found.type.upper()
    kind += f" COLLATE {found.collation}" * bool(found.collation) + f" AS ({found.expression})" * found.is_generated
    default = None if found.is_generated else found.expression
    # A sequence's name holds the table's, and perhaps the schema's.
    counts_up = found.is_identity or (default or "").startswith("nextval(")
    return Column(kind, not found.is_required, _NEXT_NUMBER if counts_up else default, refers_to)


def _index(index: Json) -> str:
    if not index.is_unique:
        return f"INDEX {index.text.partition(' USING ')[2].removeprefix('btree ')}"
    clauses = {
        "NULLS NOT DISTINCT": " NULLS NOT DISTINCT" in index.text,
        "DEFERRABLE": not index.is_immediate,
        f"WHERE {index.condition}": index.condition,
    }
    return " ".join([unique(index.parts), *(clause for clause, applies in clauses.items() if applies)])


def _document(text: str | None) -> Json:
    """As SQLite holds JSON: a number is a number, and null, a string or a boolean stays its JSON text."""
    if text is None:
        return None
    return text.strip() if text.lstrip()[0] in 'ntf"' else exact_json(text)
