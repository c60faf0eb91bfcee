import socket
import time
import uuid

import pytest

from pytest_envfidelity.compare.rules.load import load_leniency
from pytest_envfidelity.core import files
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.live.database.address import Address
from pytest_envfidelity.live.database.check import DatabaseCheck
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.failure import database_lines
from pytest_envfidelity.report.known.details import details_of_finding
from pytest_envfidelity.report.known.marks import change
from pytest_envfidelity.report.records import database_record
from tests.live.databases import EXACT, compared, execute, told

ITEMS = "CREATE TABLE items (id SERIAL PRIMARY KEY, name TEXT)"


def test_rows_match_by_key_and_each_finding_says_when_it_arose(new_database):
    result = compared(
        new_database,
        f"{ITEMS}; INSERT INTO items VALUES (1, 'old'), (2, 'b'), (3, 'c'), (4, 'd')",
        live="INSERT INTO items VALUES (5, 'e'); DELETE FROM items WHERE id = 3",
        env="INSERT INTO items VALUES (9, 'z'); UPDATE items SET name = 'B' WHERE id = 2",
        env_setup=f"{ITEMS}; INSERT INTO items VALUES (4, 'd'), (3, 'c'), (2, 'b'), (1, 'migrated')",
    )
    assert told(result) == [
        ("row-lost", "items", "id=5", None, "critical", False),
        ("row-changed", "items", "id=2", "name", "major", False),
        ("row-added", "items", "id=3", None, "major", False),
        ("row-changed", "items", "id=1", "name", "major", True),
        ("row-added", "items", "id=9", None, "minor", False),
    ]
    assert (result.findings[1].live, result.findings[1].env) == ('"b"', '"B"')


def test_a_long_value_is_shown_where_it_differs_and_still_masked(sqlite):
    rows = (f"INSERT INTO items VALUES (1, '{'tea ' * 200}token={'k9' * 200} {end}')" for end in ("green", "black"))
    [finding] = database_record(compared(sqlite, ITEMS, *rows), 0, Redactor())["findings"]
    assert (finding["live"][-23:], finding["env"][-23:]) == ('token=REDACTED-1 green"', 'token=REDACTED-1 black"')


def test_many_changed_rows_under_random_keys_are_still_changed_rows(new_database):
    def insert(state):
        rows = (f"('{uuid.uuid4()}', 'order {number}', 'crate', '{state}')" for number in range(600))
        return f"INSERT INTO orders VALUES {', '.join(rows)}"

    setup = "CREATE TABLE orders (id TEXT PRIMARY KEY, name TEXT, unit TEXT, state TEXT)"
    result = compared(new_database, setup, insert("open"), insert("lost"))
    assert [(each.kind, each.column) for each in result.findings] == [("row-changed", "state")] * 600


def test_rows_without_a_key_match_by_content_and_repeats_count(new_database):
    result = compared(
        new_database,
        "CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('a'), ('b')",
        live="INSERT INTO log VALUES ('a'), ('a')",
        env="INSERT INTO log VALUES ('a'), ('c')",
    )
    assert [(each.kind, each.live, each.env) for each in result.findings] == [
        ("row-lost", '{"line":"a"}', None),
        ("row-added", None, '{"line":"c"}'),
    ]


def test_changed_structure(new_database):
    result = compared(
        new_database,
        "CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT UNIQUE, c INTEGER, d TEXT, f TEXT); CREATE INDEX i ON t (f);"
        "CREATE TABLE gone (a TEXT); INSERT INTO gone VALUES ('seed')",
        live="INSERT INTO gone VALUES ('written')",
        env_setup="CREATE TABLE t (a INTEGER NOT NULL, b TEXT, c TEXT, e TEXT, f TEXT DEFAULT 'x');"
        "CREATE TABLE new (a TEXT)",
    )
    assert {(kind, table, column, severity, old) for kind, table, _, column, severity, old in told(result)} >= {
        ("row-lost", "gone", None, "critical", False),
        ("table-lost", "gone", None, "major", True),
        ("table-added", "new", None, "minor", True),
        ("column-changed", "t", "c", "major", True),
        ("column-changed", "t", "f", "minor", True),
        ("column-lost", "t", "d", "major", True),
        ("column-added", "t", "e", "minor", True),
        ("key-changed", "t", None, "major", True),
        ("constraint-lost", "t", None, "major", True),
        ("index-lost", "t", None, "minor", True),
    }
    assert [each.live for each in result.findings if each.kind == "row-lost"] == ['{"a":"written"}']


SHOP = (
    f"{ITEMS}; CREATE TABLE tags (item INTEGER REFERENCES items (id), tag TEXT, PRIMARY KEY (item, tag));"
    "CREATE TABLE log (item_id INTEGER, line TEXT, amount INTEGER)"
)


def two_items(first, tagged=0, amount=3):
    return (
        f"INSERT INTO items VALUES ({first}, 'a'), ({first + 1}, 'b'); INSERT INTO tags VALUES ({first + tagged}, 'x');"
        f"INSERT INTO log VALUES ({first}, 'made item {first}', {amount})"
    )


def test_a_counter_may_stand_elsewhere_unless_the_reading_is_exact(new_database):
    assert told(compared(new_database, SHOP, two_items(1), two_items(2))) == []
    assert ("row-lost", "items", "id=1", None, "critical", False) in told(
        compared(new_database, SHOP, two_items(1), two_items(2), options=EXACT)
    )


def test_shifted_ids_hide_neither_a_wrong_reference_nor_a_wrong_amount(sqlite):
    result = compared(sqlite, SHOP, two_items(1, amount=1), two_items(5, tagged=1, amount=5))
    assert {(each.kind, each.table) for each in result.findings} == {
        (kind, table) for kind in ("row-lost", "row-added") for table in ("tags", "log")
    }


NOTES = (
    "CREATE TABLE notes (id TEXT PRIMARY KEY, title TEXT, body TEXT);"
    "CREATE TABLE pins (n INTEGER PRIMARY KEY, note TEXT)"
)


def two_notes(pinned=0, body="y"):
    ids = [uuid.uuid4(), uuid.uuid4()]
    return (
        f"INSERT INTO notes VALUES ('{ids[0]}', 'a', 'x'), ('{ids[1]}', 'b', '{body}');"
        f"INSERT INTO pins VALUES (1, '{ids[pinned]}')"
    )


@pytest.mark.parametrize(
    ("env", "expected"),
    [(two_notes(), []), (two_notes(pinned=1), [("pins", "note")]), (two_notes(body="z"), [("notes", "body")])],
    ids=["same", "wrong reference", "changed content"],
)
def test_rows_with_random_keys_match_by_content(sqlite, env, expected):
    result = compared(sqlite, NOTES, two_notes(), env, options=EXACT)
    assert [(each.table, each.column) for each in result.findings] == expected


def test_a_short_opaque_key_matches_only_if_the_answers_paired_it(sqlite):
    rows = [f"INSERT INTO notes VALUES ('{key}', 'a', 'see /notes/{key}')" for key in ("wPM5Mgv5", "2eIqYYwD")]
    assert told(compared(sqlite, NOTES, *rows, id_pairs=[("wPM5Mgv5", "2eIqYYwD")])) == []
    assert [each.kind for each in compared(sqlite, NOTES, *rows).findings] == ["row-lost", "row-added"]


@pytest.mark.parametrize(
    ("live", "env", "same"),
    [
        ("0.30000000000000004", "0.3", True),
        ("12345678901.01", "12345678901.02", False),
        ("1500000000", "1500000001", False),
        (f"{time.time():.3f}", f"{time.time() + 2:.3f}", True),
        ("1", "'1'", False),
        ("NULL", "''", False),
        ("""'{"a": 1, "b": 2}'""", """'{"b":2,"a":1}'""", True),
        ("x'ff00'", "x'ff01'", False),
        ("CAST(x'ff' AS TEXT)", "CAST(x'fe' AS TEXT)", False),
        ("9e999", "9e999", True),
    ],
    ids=range(10),
)
def test_values(sqlite, live, env, same):
    rows = (f"INSERT INTO t VALUES (1, {value})" for value in (live, env))
    assert (not told(compared(sqlite, "CREATE TABLE t (id INTEGER PRIMARY KEY, v)", *rows))) == same


def test_postgresql_types_schemas_and_partitions(postgresql):
    setup = (
        "CREATE SCHEMA other; CREATE TYPE mood AS ENUM ('ok');"
        "CREATE TABLE other.t (id UUID PRIMARY KEY, n NUMERIC, d DATE, j JSONB, a INT[], b BYTEA, p POINT, m mood);"
        "CREATE TABLE parts (a INT) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF parts DEFAULT"
    )
    row = (
        "INSERT INTO other.t VALUES"
        "(gen_random_uuid(), 1.0000000000000000000{}, 'infinity', '[1]', '{{1}}', 'x', '(1,2)', 'ok')"
    )
    result = compared(postgresql, setup, row.format(1) + "; INSERT INTO parts VALUES (1)", row.format(2))
    assert [(each.table, each.column) for each in result.findings] == [("parts", None), ("other.t", "n")]


def test_two_schemas_of_one_database(postgresql):
    url = postgresql()
    execute(url, f"CREATE SCHEMA a; CREATE SCHEMA b; SET search_path = a; {SHOP}; SET search_path = b; {SHOP}")
    urls = iter(f"{url}?options=-csearch_path%3D{schema}" for schema in "ab")
    result = compared(lambda: next(urls), "", "INSERT INTO items VALUES (1, 'a')")
    assert told(result) == [("row-lost", "items", "id=1", None, "critical", False)]


def test_sqlite_against_postgresql(sqlite, postgresql):
    urls = iter((sqlite(), postgresql()))
    row = "INSERT INTO t VALUES (1, true, 1.50, '2026-03-02 10:00:00')"
    setup = "CREATE TABLE t (id SERIAL PRIMARY KEY, ok BOOLEAN, price NUMERIC, at TIMESTAMP)"
    result = compared(lambda: next(urls), setup, row, row)
    assert (told(result), [table for table, _ in result.not_compared]) == ([], ["*"])


def test_odd_names_stay_names(new_database):
    table = '"100% ""odd"" :t"'
    result = compared(new_database, f'CREATE TABLE {table} ("select %s" TEXT)', f"INSERT INTO {table} VALUES ('a')")
    assert told(result) == [("row-lost", '100% "odd" :t', None, None, "critical", False)]


def test_rules_apply_to_columns(sqlite, tmp_path):
    rules = [
        {"path": "$..salt", "rule": "ignore", "reason": "random"},
        {"path": "$.weight", "table": "t", "rule": "tolerance", "abs": "0.01", "reason": "rounding"},
        {"path": "$.weight", "table": "other", "rule": "ignore", "reason": "unused"},
    ]
    files.write_json(tmp_path / "rules.json", {"rules": rules})
    leniency = load_leniency(tmp_path / "rules.json", None)
    setup = "CREATE TABLE t (salt TEXT, weight REAL)"
    result = compared(
        sqlite,
        setup,
        "INSERT INTO t VALUES ('a', 1.0), ('b', 2.0)",
        "INSERT INTO t VALUES ('c', 1.001), ('d', 2.5)",
        leniency=leniency,
    )
    assert [each.live or each.env for each in result.findings] == [
        '{"salt":"b","weight":2.0}',
        '{"salt":"d","weight":2.5}',
    ]
    assert result.rules_used == leniency.rule_labels[:2]


def test_a_rule_holds_in_a_large_table_without_a_key(sqlite, tmp_path):
    rule = {"path": "$.ticket", "rule": "regex", "pattern": "^T[0-9]+$", "replace": "T", "reason": "random"}
    files.write_json(tmp_path / "rules.json", {"rules": [rule]})
    live, env = (",".join(f"('T{n * step % 997}', {n})" for n in range(500)) for step in (1, 389))
    writes = f"INSERT INTO t VALUES {live}", f"INSERT INTO t VALUES {env}"
    leniency = load_leniency(tmp_path / "rules.json", None)
    assert told(compared(sqlite, "CREATE TABLE t (ticket TEXT, n INTEGER)", *writes, leniency=leniency)) == []


def test_whatever_is_left_out_is_listed(new_database):
    setup = ";".join(f"CREATE TABLE {name} (a INTEGER)" for name in ("app_big", "app_full", "app_jobs", "other"))
    writes = (
        "INSERT INTO app_big VALUES (1), (2), (3); INSERT INTO app_full VALUES (1), (2);INSERT INTO app_jobs VALUES (1)"
    )
    result = compared(
        new_database,
        setup,
        writes,
        "INSERT INTO app_full VALUES (1), (2)",
        include=["app_*"],
        exclude=["*jobs"],
        max_rows=2,
    )
    assert (told(result), result.tables_compared) == ([], ("app_full",))
    assert result.not_compared == (
        ("app_big", "3 rows, above the limit of 2 (--env-db-max-rows)"),
        ("app_jobs", "left out by --env-db-exclude"),
        ("other", "not named by --env-db-include"),
    )


@pytest.mark.parametrize(
    ("setup", "options", "message"),
    [
        ("VACUUM", {}, "neither database has a table"),
        (ITEMS, {"include": ["itms"]}, "Did you mean 'items'?"),
        (ITEMS, {"exclude": ["*"]}, "leaves no table"),
    ],
)
def test_comparing_nothing_is_no_pass(sqlite, setup, options, message):
    assert message in compared(sqlite, setup, **options).error


def test_a_table_that_cannot_be_read_is_listed_and_the_others_are_compared(postgresql):
    urls = postgresql(), postgresql()
    for url in urls:
        execute(url, f"CREATE TABLE busy (a INT); {ITEMS}")
    check = DatabaseCheck(*urls, timeout=1)
    check.before_requests()
    with Address(urls[1], "--env-db", 5).reading() as other:
        other.exec_driver_sql("LOCK TABLE busy")
        check.after_requests()
    [(table, reason)] = check.result().not_compared
    assert (table, check.result().tables_compared) == ("busy", ("items",))
    assert reason.startswith("--env-db cannot read it")


def test_secret_columns_are_masked_after_comparing(sqlite):
    result = compared(
        sqlite,
        "CREATE TABLE users (id INTEGER PRIMARY KEY, password TEXT)",
        "INSERT INTO users VALUES (1, 'first'), (2, 'second')",
        "INSERT INTO users VALUES (1, 'other')",
    )
    assert [(each["live"], each.get("env")) for each in database_record(result, 0, Redactor())["findings"]] == [
        ('{"id":2,"password":"REDACTED-1"}', None),
        ('"REDACTED-2"', '"REDACTED-3"'),
    ]


def test_the_database_itself_refuses_a_write(new_database):
    url = new_database()
    execute(url, ITEMS)
    with pytest.raises(EnvironmentFailure, match=r"read-?only"), Address(url, "--env-db", 5).reading() as connection:
        connection.exec_driver_sql("INSERT INTO items VALUES (1, 'a')")


def test_all_tables_are_read_at_one_instant(new_database):
    url = new_database()
    execute(url, f"PRAGMA journal_mode = WAL; {ITEMS}" if url.startswith("sqlite") else ITEMS)
    with Address(url, "--env-db", 5).reading() as connection:
        connection.exec_driver_sql("SELECT * FROM items").all()
        execute(url, "INSERT INTO items VALUES (1, 'a')")
        assert connection.exec_driver_sql("SELECT * FROM items").all() == []


def test_a_missing_file_is_an_error_and_is_not_made(sqlite, tmp_path):
    check = DatabaseCheck(sqlite(), sqlite())
    check.before_requests()
    check.after_requests()
    assert "--env-baseline-db cannot be read (there is no file" in check.result().error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql//me:hunter2@127.0.0.1/a",
        "postgresql://me:x@hunter2@127.0.0.1/a",
        "postgresql://me:x@y/hunter2@127.0.0.1/a",
        "postgresql://me:hunter2/a",
        "mysql://me:hunter2@127.0.0.1/a",
        "sqlite://",
    ],
)
def test_an_unusable_url_is_refused_without_its_password(sqlite, url):
    with pytest.raises(InputError, match="--env-db") as raised:
        DatabaseCheck(sqlite(), url)
    assert "hunter2" not in str(raised.value)


def test_a_refused_connection_shows_no_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        check = DatabaseCheck(*(f"postgres://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/{name}" for name in "ab"))
        check.before_requests()
    assert "--env-baseline-db cannot be read" in check.result().error
    assert "hunter2" not in check.result().error


def test_one_database_under_two_spellings_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is the baseline's database too"):
        DatabaseCheck("sqlite:///a.db", f"sqlite:///{tmp_path.as_posix()}/a.db")


def test_a_long_cell_is_shown_where_it_parts_and_a_known_one_is_known_by_that_part(new_database):
    def result(word):
        setup = f"{ITEMS}; INSERT INTO items VALUES (1, 'old')"
        live, env = (f"UPDATE items SET name = '{'so on, ' * 90}{each}'" for each in ("right", word))
        return compared(new_database, setup, live, env)

    assert 'so on, wrong"' in "\n".join(database_lines(result("wrong"), Redactor()))
    wrong, worse = (details_of_finding(result(word).findings[0], Redactor()) for word in ("wrong", "worse"))
    assert change(wrong, wrong) is None
    assert change(wrong, worse).startswith('new part: "worse" for "right"')
