"""A stored value is forgiven for where it came from, not for how it looks."""

import time
import uuid
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.live.database import check as checking
from tests.live.databases import EXACT, compared, execute, told

TABLE = "CREATE TABLE t (id INTEGER PRIMARY KEY, expires_at);"
DAY = 86400


def iso(at):
    return f"'{datetime.fromtimestamp(at, UTC).isoformat()}'"


def put(*values):
    return "".join(f"INSERT OR REPLACE INTO t VALUES ({row}, {value});" for row, value in enumerate(values, 1))


def agree(sqlite, seeds, writes, **options):
    """`seeds` and `writes` are each side's script."""
    return not told(compared(sqlite, TABLE + seeds[0], *writes, env_setup=TABLE + seeds[1], **options))


def written(sqlite, live, env, **options):
    return agree(sqlite, ("", ""), (put(live), put(env)), **options)


def seeded(sqlite, live, env, **options):
    return agree(sqlite, (put(live), put(env)), ("", ""), **options)


def sending(value, answers=None):
    return Call("POST", "/t", "", Body.of_json({"value": value.strip("'")})), *(answers or [Answer(200)] * 2)


@pytest.fixture
def now():
    return time.time() // 1 + 0.123


@pytest.fixture(params=[iso, lambda at: round(at * 1000)], ids=["text", "epoch"])
def spell(request):
    return request.param


@pytest.mark.parametrize("offset", [0, 30 * DAY])
@pytest.mark.parametrize(("gap", "same"), [(1.5, True), (60, False), (-1800, False), (3600, False)])
def test_a_written_time_lies_at_the_same_offset(sqlite, now, spell, offset, gap, same):
    assert written(sqlite, spell(now + offset), spell(now + offset + gap)) is same


def test_a_side_may_have_a_clock_of_its_own(sqlite, now):
    answers = [Answer(200, headers=(("Date", formatdate(now + ahead, usegmt=True)),)) for ahead in (0, 400 * DAY)]
    assert written(sqlite, iso(now), iso(now + 400 * DAY), step=sending("", answers))
    assert not written(sqlite, iso(now), iso(now + 400 * DAY + 60), step=sending("", answers))


def test_the_exact_reading_has_its_window_and_tells_the_widest_gap(sqlite, now):
    near = compared(sqlite, TABLE, put(iso(now)), put(iso(now + 90)), options=EXACT)
    assert (told(near), near.clock_gap) == ([], 90)
    assert not written(sqlite, iso(now), iso(now + 90), options=CompareOptions(exact=True, clock_window=60))
    assert not written(sqlite, round(now), round(now) + 1, options=EXACT)


def test_a_time_that_the_caller_sent_is_stored_as_sent(sqlite, now, spell):
    assert not written(sqlite, spell(now), spell(now + 1), step=sending(iso(now)))


def test_the_end_of_a_day_is_not_the_next_midnight(sqlite):
    assert not written(sqlite, "'2020-03-01 00:00:00'", "'2020-02-29 23:59:59'")


@pytest.mark.parametrize("options", [CompareOptions(), EXACT])
def test_a_time_that_moved_on_one_side_must_move_on_the_other(sqlite, now, options):
    seeds = put(iso(now - 2)), put(iso(now - 1))
    assert agree(sqlite, seeds, (put(iso(now)), put(iso(now + 0.1))), options=options)
    assert not agree(sqlite, seeds, (put(iso(now)), ""), options=options)
    assert not agree(sqlite, seeds, ("", put(iso(now))), options=options)


def test_whole_seconds_cannot_show_that_a_time_stayed(sqlite, now, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: now)
    assert agree(sqlite, (put(iso(now // 1)),) * 2, ("", put(iso(now // 1 + 1))))


def test_a_recent_seeding_may_be_of_any_age_on_the_other_side_and_older_dates_are_fixed(sqlite, now, spell):
    old = now - 90 * DAY
    assert seeded(sqlite, spell(now - 20), spell(old))
    assert not seeded(sqlite, spell(old), spell(now - 20))
    assert not seeded(sqlite, spell(old), spell(old + 600))
    assert not seeded(sqlite, spell(old), spell(old // 1))
    assert seeded(sqlite, spell(old), spell(old + 600.4))


@pytest.mark.parametrize(("lag", "error", "same"), [(200, 0, True), (200, 60, False), (1800, 0, False)])
def test_a_seeded_offset_follows_the_seeding_but_not_a_wrong_zone(sqlite, now, lag, error, same):
    seeds = put(iso(now), iso(now + DAY)), put(iso(now - lag), iso(now - lag + DAY + error))
    assert agree(sqlite, seeds, ("", "")) is same


@pytest.mark.parametrize(("stamped", "ahead", "expected"), [(3.5, 0, []), (1.6, 0, ["updated"]), (3.5, 2, [])])
def test_an_update_stamps_a_row_that_the_probe_created(sqlite, now, monkeypatch, stamped, ahead, expected):
    urls = sqlite(), sqlite()
    for url in urls:
        execute(url, "CREATE TABLE t (id INTEGER PRIMARY KEY, created, updated)")
    check = checking.DatabaseCheck(*urls)
    check.before_requests()
    for turn in range(6):  # the sides take turns of a second each
        monkeypatch.setattr(time, "time", lambda turn=turn: now + turn + 1)
        check.histories[turn % 2].note(None, None, now + turn)
    execute(urls[0], f"INSERT INTO t VALUES (1, {iso(now + 0.5)}, {iso(now + 2.5)})")
    execute(urls[1], f"INSERT INTO t VALUES (1, {iso(now + 1.5 + ahead)}, {iso(now + stamped + ahead)})")
    check.after_requests()
    assert [each.column for each in check.result().findings] == expected


def random():
    return f"'{uuid.uuid4()}'"


def test_a_uuid_may_differ_only_if_each_side_made_it_up(sqlite):
    mine = random()
    assert written(sqlite, mine, random())
    assert not written(sqlite, mine, random(), step=sending(mine.upper()))
    assert not written(sqlite, random(), f"'{uuid.UUID(int=0)}'")
    assert not written(sqlite, *(f"'{uuid.uuid5(uuid.NAMESPACE_OID, name)}'" for name in "ab"))
    assert not agree(sqlite, ("", ""), (put(mine, mine), put(mine, random())))


@pytest.mark.parametrize(
    ("live", "env", "is_sent", "same"),
    [
        ("cm4x7k2p90000qz8r5t1v3w6y", "cm4x7k2pd0000h3ja9e0u7bnc", False, True),
        ("Qm3_xT8a-Lr0ZpK7vWd2e", "b9Hs-4NfYc1uJ_6gRo5Ak", False, True),
        ("Qm3_xT8a-Lr0ZpK7vWd2e", "b9Hs-4NfYc1uJ_6gRo5Ak", True, False),
        ("summer-sale-2026-big", "winter-deal-2027-top", False, False),
        ("paymentWasCompleted", "invoiceWasGenerated", False, False),
        (*(str(uuid.uuid5(uuid.NAMESPACE_OID, name)) for name in "ab"), False, False),
        ("AB12CD34EF56GH78", "AB12CD34EF56GH79", False, False),
        ("0cc175b9c0f1b6a831c399e269772661", "92eb5ffee6ae2fec3ad71c777531578f", False, False),
    ],
    ids=["cuids", "nanoids", "sent by the caller", "slugs", "words", "name-based UUIDs", "article numbers", "digests"],
)
def test_a_generated_key_that_no_answer_showed_matches_by_the_rest_of_its_row(sqlite, live, env, is_sent, same):
    writes = [f"INSERT INTO audit VALUES ('{key}', 'paid'); {put(repr(key))}" for key in (live, env)]
    seeds = ("CREATE TABLE audit (id TEXT PRIMARY KEY, event TEXT)",) * 2
    assert agree(sqlite, seeds, writes, step=sending(live) if is_sent else None) is same
    assert not agree(sqlite, seeds, (writes[0], writes[1].replace("paid", "lost")))


def test_made_up_uuids_pair_one_to_one(sqlite):
    ours, theirs = random(), random()
    assert agree(sqlite, ("", ""), (put(ours, ours), put(theirs, theirs)))
    assert not agree(sqlite, ("", ""), (put(ours, random()), put(theirs, theirs)))
    assert not agree(sqlite, ("", ""), (put(ours, ours), put(theirs, random())))


def test_a_uuid_that_one_side_renewed_is_renewed_on_the_other(sqlite):
    seeds = put(random()), put(random())
    assert agree(sqlite, seeds, (put(random()), put(random())))
    assert not agree(sqlite, seeds, (put(random()), ""))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("'order {} was paid'", True),
        ("'/shop/{}'", True),
        ("""'{{"orderId": {}}}'""", True),
        ("'{} left'", False),
        ("'paid {}.50'", False),
        ("""'{{"userId": {}}}'""", False),
    ],
)
def test_a_number_follows_a_counter_only_where_it_names_that_tables_row(sqlite, text, same):
    setup = "CREATE TABLE orders (id INTEGER PRIMARY KEY); CREATE TABLE users (id INTEGER PRIMARY KEY);"
    writes = [f"INSERT INTO orders VALUES ({n}); {put(text.format(n))}" for n in (1, 2)]
    assert agree(sqlite, (f"{setup} INSERT INTO users VALUES (1), (2)",) * 2, writes) is same


@pytest.mark.parametrize(("held", "expected"), [(2, []), (1, ["audit", "lines"])])
def test_references_follow_the_counter_without_a_foreign_key_or_through_another_key(sqlite, held, expected):
    setup = """CREATE TABLE orders (id INTEGER PRIMARY KEY); CREATE TABLE audit (id INTEGER PRIMARY KEY, order_id INT);
        CREATE TABLE bills (n INTEGER PRIMARY KEY REFERENCES orders);
        CREATE TABLE lines (id INTEGER PRIMARY KEY, bill INT REFERENCES bills)"""
    write = "INSERT INTO orders VALUES ({0}); INSERT INTO bills VALUES ({0});"
    write += "INSERT INTO audit VALUES (1, {1}); INSERT INTO lines VALUES (1, {1})"
    assert [
        each.table for each in compared(sqlite, setup, write.format(1, 1), write.format(2, held)).findings
    ] == expected


def test_a_write_that_lands_after_the_last_answer_is_waited_for(sqlite, monkeypatch):
    urls = sqlite(), sqlite()
    late = iter([(urls[0], put(1, 2)), (urls[1], put(1)), (urls[1], "")])
    monkeypatch.setattr(time, "sleep", lambda _: execute(*next(late)))
    assert told(compared(iter(urls).__next__, TABLE)) == [("row-lost", "t", "id=2", None, "critical", False)]
