"""Clocks in any spelling agree if each follows its side's time. Fixed dates are compared as they stand."""

from datetime import timedelta

import pytest

from tests.compare import pairs
from tests.compare.pairs import Pair
from tests.support import START

LATER = START + timedelta(days=203, seconds=17)
SPELLINGS = {
    "ISO": lambda t: t.isoformat(),
    "ISO without a zone": lambda t: f"{t:%Y-%m-%d %H:%M:%S}",
    "a dot before the time": lambda t: f"{t:%Y-%m-%d.%H:%M:%S}",
    "compact": lambda t: f"{t:%Y%m%dT%H%M%SZ}",
    "mail": lambda t: f"{t:%a, %d %b %Y %H:%M:%S +0000}",
    "HTTP": lambda t: f"{t:%a, %d %b %Y %H:%M:%S} GMT",
    "ctime": lambda t: t.ctime(),
    "words": lambda t: f"{t:%B} {t.day}, {t.year} at {t:%I:%M %p}",
    "day first": lambda t: f"{t:%d/%m/%Y %H:%M}",
    "a date": lambda t: f"{t:%Y-%m-%d}",
    "in a message": lambda t: f"Locked since {t:%Y-%m-%dT%H:%M:%SZ}, sorry",
    "in a URL": lambda t: f"/runs/manual__{t:%Y-%m-%dT%H}%3A{t:%M}%3A{t:%S}",
    "in a file name": lambda t: f"backup-{t:%Y-%m-%d-%H-%M-%S}.zip",
    "seconds": lambda t: int(t.timestamp()),
    "fractional seconds": lambda t: t.timestamp() + 0.25,
    "milliseconds as text": lambda t: str(int(t.timestamp() * 1000)),
    ".NET": lambda t: f"/Date({int(t.timestamp() * 1000)})/",
    "an object": lambda t: {name: getattr(t, name) for name in ("year", "month", "day", "hour", "minute", "second")},
    "an array": lambda t: list(t.timetuple()[:6]),
    "seconds and nanos": lambda t: {"seconds": int(t.timestamp()), "nanos": t.second * 1000},
}


def compare(live, env, name="thing", recorded=LATER, **more):
    facts = {"answered": (recorded, recorded)} if recorded else {}
    return pairs.compare({name: live}, {name: env}, facts=facts, ids="inferred", **more)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_clock_follows_its_sides_time(spell):
    live = START - timedelta(seconds=41)
    assert compare(spell(live), spell(LATER - timedelta(seconds=75))) == []
    assert compare(spell(live), spell(LATER + timedelta(days=40))) != []


def test_the_calls_start_is_the_environments_time_too():
    assert compare("2026-03-02T10:00:00.1Z", "2026-03-02T10:00:00Z", recorded=None) == []
    assert compare("2026-03-02T10:00:00.1Z", "2026-03-02T10:00:00Z") == ["value /thing"]


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ("2027-01-15T12:00:00Z", "2027-01-16T12:00:00Z"),
        ("2024-03-05T10:17:33Z", "2024-03-05T10:17:34Z"),
        ("2027-01-15T12:17:33Z", "2027-01-15T13:17:33Z"),
        ("2027-01-15T12:00:00+01:00", "2027-01-15T11:00:00+00:00"),
        ("2026-03-02", "2026-03-03"),
        ("2026-03-02T00:00:00Z", "2026-03-01T00:00:00Z"),
        ("2026-03-02T11:00:07Z", "2026-03-03T10:00:07Z"),
        (1500000000, 1500000001),
    ],
)
def test_a_fixed_date_is_compared_as_it_stands(live, env):
    assert compare(live, env, recorded=START + timedelta(seconds=30)) == ["value /thing"]


@pytest.mark.parametrize("days", [30, -30])
@pytest.mark.parametrize("spelling", ["ISO", "a date", "seconds"])
def test_a_date_may_keep_its_distance_from_the_present(days, spelling):
    live, env = (SPELLINGS[spelling](now + timedelta(days=days, seconds=1)) for now in (START, LATER))
    assert compare(live, env, "expires_at") == []


def test_a_date_that_both_sides_gave_is_fixed():
    live, env = ((now + timedelta(days=30, seconds=3)).isoformat() for now in (START, LATER))
    assert compare(live, env, before=[Pair("GET /a", {"thing": live}, {"thing": live})]) == ["value /thing"]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ("2026-03-02T10:00:02.5Z", []),
        ("2026-03-02T10:00:02Z", []),
        ("2026-03-02T10:00:02.123+00:00", ["clock-format /thing"]),
        ("2026-03-02 10:00:02.123Z", ["clock-format /thing"]),
        ("2026-03-02", ["clock-format /thing"]),
        (1772445602, ["clock-format /thing"]),
    ],
)
def test_the_layout_must_match_but_for_fraction_digits(env, expected):
    assert compare("2026-03-02T10:00:01.123Z", env, recorded=START) == expected


def test_the_unit_of_an_epoch_must_match():
    assert compare(1772445601, 1772445601000) == ["clock-format /thing"]


def test_times_in_relative_words_agree():
    assert compare("edited 3 minutes ago", "edited just now") == []
    assert compare("3 days ago", "4 days ago") == ["value /thing"]


def test_a_stopwatch_reading_agrees_unless_its_field_also_holds_equal_values():
    assert compare(1.957059, 2.309284, "query_ms") == compare("0.005158s", "0.009294s", "took") == []
    assert compare(1.957059, 2.309284, "ratio") == ["value /ratio"]
    assert compare(30, 31, "duration") == ["value /duration"]
    stored = Pair("GET /a", {"took": 183.456}, {"took": 183.456})
    assert compare(1.957059, 2.309284, "took", before=[stored]) == ["value /took"]


@pytest.mark.parametrize("name", ["duration", "lap_time", "time_limit", "length_seconds", "price", "score", "lat"])
def test_a_wrong_business_value_is_no_stopwatch_reading(name):
    assert compare(183.456789, 201.987654, name) == [f"value /{name}"]


def test_a_timing_that_an_entity_stores_is_data():
    assert compare({"id": 1, "elapsed": 61.234}, {"id": 1, "elapsed": 62.567}) == ["value /thing/elapsed"]
    assert compare([{"response_time": 61.234}], [{"response_time": 62.567}]) == ["value /thing/0/response_time"]


def test_a_duration_agrees_if_it_is_the_gap_between_its_clocks():
    def task(start, seconds, stated):
        end = start + timedelta(seconds=seconds)
        return {"id": 1, "started": start.isoformat(), "finished": end.isoformat(), "duration": f"PT{stated}S"}

    live = task(START, 0.005158, 0.005158)
    assert compare(live, task(LATER, 0.009294, 0.009294)) == []
    assert compare(live, task(LATER, 0.009294, 4.731882)) == ["value /thing/duration"]
