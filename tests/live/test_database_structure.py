"""What each kind of database can declare or store, and how it is read."""

import uuid

import pytest
import sqlalchemy as sql

from pytest_envfidelity.live.database.check import DatabaseCheck
from tests.live.databases import compared, execute, told

USERS = "CREATE TABLE users (id INTEGER PRIMARY KEY, code INTEGER UNIQUE, email TEXT);"


def table(items):
    return f"{USERS} CREATE TABLE t (id INTEGER PRIMARY KEY, {items})"


def index(text):
    return f"{USERS} CREATE {text}"


def majors(new_database, live, env):
    findings = compared(new_database, live, env_setup=env).findings
    return [(each.kind, each.live) for each in findings if each.severity == "major"]


@pytest.mark.parametrize(
    ("live", "env", "lost"),
    [
        (
            table("a INT REFERENCES users (id) ON DELETE CASCADE"),
            table("a INT REFERENCES users (id)"),
            "DELETE CASCADE",
        ),
        (table("a INT REFERENCES users ON UPDATE SET NULL"), table("a INT REFERENCES users"), "UPDATE SET NULL"),
        (table("a INT REFERENCES users DEFERRABLE INITIALLY DEFERRED"), table("a INT REFERENCES users"), "DEFERRED"),
        (table("a INT REFERENCES users (id)"), table("a INT REFERENCES users (code)"), "users(id)"),
        (table("a INT CHECK (a > 0), b INT CHECK (b > 0)"), table("a INT CHECK (a > 0), b INT"), "CHECK (b > 0)"),
        (table("a TEXT CHECK (a <> 'x')"), table("a TEXT CHECK (a <> 'X')"), "'x'"),
        (index("UNIQUE INDEX i ON users (lower(email))"), USERS, "UNIQUE (lower(email))"),
        (index("UNIQUE INDEX i ON users (lower(email))"), index("UNIQUE INDEX i ON users (trim(email))"), "lower"),
        (*(index(f"UNIQUE INDEX i ON users (email) WHERE code > {n}") for n in (1, 2)), "WHERE code > 1"),
        (*(table(f"a INT GENERATED ALWAYS AS (id * {n}) STORED") for n in (2, 3)), "AS (id * 2)"),
    ],
    ids=range(10),
)
def test_a_lost_rule_is_major(new_database, live, env, lost):
    [(_, shown)] = majors(new_database, live, env)
    assert lost in shown


@pytest.mark.parametrize(
    ("live", "env", "lost"),
    [
        (table("a TEXT COLLATE NOCASE"), table("a TEXT"), "COLLATE NOCASE"),
        (index("UNIQUE INDEX i ON users (email COLLATE NOCASE)"), index("UNIQUE INDEX i ON users (email)"), "NOCASE"),
        (table("a TEXT UNIQUE ON CONFLICT REPLACE"), table("a TEXT UNIQUE"), "ON CONFLICT (a) REPLACE"),
        (*(f"CREATE VIRTUAL TABLE s USING fts5(a, tokenize='{it}')" for it in ("porter", "ascii")), "porter"),
    ],
    ids=range(4),
)
def test_a_lost_rule_of_sqlite_is_major(sqlite, live, env, lost):
    [(_, shown)] = majors(sqlite, live, env)
    assert lost in shown


PARTS = "CREATE TABLE t (a INT, b INT) PARTITION BY LIST (a); CREATE TABLE rest PARTITION OF t DEFAULT;"
GUARDED = f"{USERS} ALTER TABLE users ENABLE ROW LEVEL SECURITY;"


@pytest.mark.parametrize(
    ("live", "env", "lost"),
    [
        (table("a INT4RANGE, EXCLUDE USING gist (a WITH &&)"), table("a INT4RANGE"), "EXCLUDE USING gist (a WITH &&)"),
        (f"CREATE DOMAIN d INT CHECK (VALUE > 0); {table('a d')}", table("a INT"), "CHECK (VALUE > 0) on a"),
        (table("a INT CHECK (a > 0)"), f"{table('a INT')}; ALTER TABLE t ADD CHECK (a > 0) NOT VALID", "a > 0"),
        (table("a POINT"), table("a BOX"), "POINT"),
        (f"{GUARDED} CREATE POLICY p ON users USING (code = 1)", GUARDED, "POLICY FOR ALL USING (code = 1)"),
        (f"{PARTS} CREATE UNIQUE INDEX ON rest (b)", PARTS, "UNIQUE (b) in a partition"),
    ],
    ids=range(6),
)
def test_a_lost_rule_of_postgresql_is_major(postgresql, live, env, lost):
    [(_, shown)] = majors(postgresql, live, env)
    assert lost in shown


def test_another_spelling_is_no_finding(new_database):
    live = f"""{USERS} CREATE TABLE t (id INTEGER PRIMARY KEY, a INT REFERENCES USERS ON DELETE CASCADE,
        b TEXT DEFAULT 'a, (b' CHECK(b!='check (')/* unique, ( */, "check" INT, UNIQUE (a, b));
        CREATE UNIQUE INDEX one ON t (LOWER( "b" )) WHERE a>0"""
    env = f"""{USERS} CREATE TABLE "t" (id INTEGER NOT NULL, "a" INTEGER, b text DEFAULT ('a, (b'), "check" INT,
        PRIMARY KEY (id), CONSTRAINT c CHECK ((b <> 'check (')), -- a's key, (named)
        CONSTRAINT f FOREIGN KEY (a) REFERENCES users (id) ON UPDATE NO ACTION ON DELETE CASCADE);
        CREATE UNIQUE INDEX pair ON t (b, a); CREATE UNIQUE INDEX other ON t (lower(b) DESC) WHERE (a > 0)"""
    assert told(compared(new_database, live, env_setup=env)) == []


@pytest.mark.parametrize("module", ["fts5(a)", "fts4(a)"])
def test_a_full_text_tables_rows_are_compared_and_not_its_storage(sqlite, module):
    setup, both = f"CREATE VIRTUAL TABLE s USING {module}", "INSERT INTO s VALUES ('tea'), ('rice')"
    result = compared(sqlite, setup, both, "INSERT INTO s VALUES ('tea'); INSERT INTO s VALUES ('rice')")
    assert (told(result), result.tables_compared) == ([], ("s",))
    assert [each.live for each in compared(sqlite, setup, both, "INSERT INTO s VALUES ('tea')").findings] == [
        '{"a":"rice"}'
    ]


@pytest.mark.parametrize("content", ["s_content", ""])
def test_a_full_text_index_without_its_own_text_is_compared_by_its_terms(sqlite, content):
    setup = f"""CREATE TABLE s_content (id INTEGER PRIMARY KEY, a TEXT); INSERT INTO s_content VALUES (1, 'green tea');
        CREATE VIRTUAL TABLE s USING fts5(a, content='{content}')"""
    right, stale = (f"INSERT INTO s (rowid, a) VALUES (1, '{text}')" for text in ("green tea", "tea"))
    assert told(compared(sqlite, setup, right, right)) == []
    assert told(compared(sqlite, setup, right, stale)) == [("row-changed", "s", "rowid=1", "a", "major", False)]
    assert compared(sqlite, setup).tables_compared == ("s", "s_content")


def test_only_a_rowid_counts_up(sqlite):
    rows = (f"INSERT INTO t VALUES ({year}, 'a')" for year in (2025, 2026))
    result = compared(sqlite, "CREATE TABLE t (year BIGINT PRIMARY KEY, a TEXT)", *rows)
    assert [each.kind for each in result.findings] == ["row-lost", "row-added"]


def test_views_and_triggers_that_differ_are_listed(new_database):
    setup = USERS + "CREATE VIEW same AS SELECT id FROM users; CREATE VIEW v AS SELECT id FROM users WHERE id > {};"
    if new_database().startswith("sqlite"):
        trigger, name = "CREATE TRIGGER audit AFTER UPDATE ON users BEGIN SELECT 1;; END", "trigger audit"
    else:
        action = "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
        trigger, name = f"CREATE TRIGGER audit BEFORE UPDATE ON users {action}", "trigger audit on users"
    result = compared(new_database, setup.format(1) + trigger, env_setup=setup.format(2))
    assert result.not_compared == ((name, "only the baseline has it"), ("view v", "its two definitions differ"))


@pytest.mark.parametrize(
    ("live", "env", "same"),
    [
        ("'null'", "NULL", False),
        ("'null'", """'"null"'""", False),
        ("'[1]'", """'"[1]"'""", False),
        ("'[0.10000000000000000001]'", "'[0.10000000000000000002]'", False),
        ("""'{"a": 1, "b": null}'""", """'{"b":null,"a":1.0}'""", True),
    ],
    ids=range(5),
)
def test_json_columns(new_database, live, env, same):
    rows = (f"INSERT INTO t VALUES (1, {value})" for value in (live, env))
    assert (not told(compared(new_database, "CREATE TABLE t (id INTEGER PRIMARY KEY, v JSON)", *rows))) == same


def test_a_partitioned_table_holds_the_rows_of_its_partitions(postgresql):
    plain = "CREATE TABLE t (a INT PRIMARY KEY, b INT CHECK (b > 0))"
    rest = "; CREATE INDEX ON t (b); CREATE TABLE r (a INT REFERENCES t); INSERT INTO t VALUES (1, 1)"
    split = f"{plain} PARTITION BY HASH (a)" + "".join(
        f"; CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER {n})" for n in (0, 1)
    )
    result = compared(postgresql, plain + rest, "INSERT INTO t VALUES (2, 2)", env_setup=split + rest)
    assert told(result) == [("row-lost", "t", "a=2", None, "critical", False)]


def test_a_materialized_view_is_compared_once_it_has_rows(postgresql):
    setup = f"""{USERS} CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM users;
        CREATE MATERIALIZED VIEW empty AS SELECT 1 WITH NO DATA"""
    write = "INSERT INTO users VALUES (1)"
    result = compared(postgresql, setup, f"{write}; REFRESH MATERIALIZED VIEW total", write)
    assert [(each.kind, each.table) for each in result.findings] == [("row-lost", "total"), ("row-added", "total")]
    assert [name for name, _ in result.not_compared] == ["empty"]


def test_a_foreign_table_is_listed_and_not_asked(postgresql):
    foreign = (
        "CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE f () SERVER s"
    )
    assert compared(postgresql, USERS + foreign).not_compared == (("f", "its rows lie on a foreign server"),)


def test_rows_that_a_policy_hides_are_not_taken_for_agreement(postgresql):
    owners, role = (postgresql(), postgresql()), f"envfidelity_{uuid.uuid4().hex}"
    execute(owners[0], f"CREATE ROLE {role}")
    readers = [sql.make_url(url).update_query_dict({"options": f"-crole={role}"}) for url in owners]

    def read(**options):
        urls = (url.render_as_string(hide_password=False) for url in readers)
        return compared(lambda: next(urls), "", **options)

    try:
        for url in owners:
            execute(url, f"{GUARDED} CREATE TABLE open (a INT); GRANT SELECT ON users, open TO PUBLIC")
        execute(owners[0], "INSERT INTO users VALUES (1)")
        result = read()
        assert (result.tables_compared, [name for name, _ in result.not_compared]) == (("open",), ["users"])
        assert "no table could be read; users: " in read(exclude=["open"]).error
    finally:
        execute(owners[0], f"DROP ROLE {role}")


SCHEMAS = "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (n INT); CREATE TABLE b.t (n INT); CREATE TABLE p (n INT)"


def test_every_schema_of_the_search_path_is_read_and_the_others_are_listed(postgresql):
    result = compared(lambda: f"{postgresql()}?options=-csearch_path%3Da,public", SCHEMAS, "INSERT INTO p VALUES (1)")
    assert told(result) == [("row-lost", "p", None, None, "critical", False)]
    assert (result.tables_compared, [name for name, _ in result.not_compared]) == (("p", "t"), ["b.*"])


def test_a_table_that_both_urls_reach_does_not_agree_with_itself(postgresql):
    execute(url := postgresql(), SCHEMAS)
    urls = iter([*(f"{url}?options=-csearch_path%3D{it},public" for it in "ab"), url, f"{url}?options=-cwork_mem%3D99"])
    result = compared(lambda: next(urls), "")
    assert (result.tables_compared, result.not_compared) == (("t",), (("p", "both URLs lead to this one table"),))
    assert "lead to the same tables" in compared(lambda: next(urls), "").error


def test_prismas_url_names_a_schema(postgresql):
    urls = (f"{postgresql()}?schema={name}&connection_limit=5&pgbouncer=true" for name in ("My%20App", "public"))
    urls, plain = list(urls), "CREATE TABLE t (n INT)"
    execute(urls[0].partition("?")[0], 'CREATE SCHEMA "My App"; CREATE TABLE "My App".t AS SELECT 1 AS n')
    execute(urls[1].partition("?")[0], plain)
    check = DatabaseCheck(*urls)
    check.before_requests()
    check.after_requests()
    assert told(check.result()) == [("row-lost", "t", None, None, "critical", True)]
