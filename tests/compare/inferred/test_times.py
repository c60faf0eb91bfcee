"""A time is forgiven for where it came from: a call, a seed, an offset from one of these, or the request."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.messages import Answer
from tests.compare import pairs
from tests.compare.pairs import Pair

THEN = datetime(2026, 3, 2, 10, 0, 7, 120000, UTC)
NOW = datetime(2027, 4, 11, 15, 42, 31, 870123, UTC)


def span(**units):
    return timedelta(**units)


def iso(moment):
    return moment.isoformat(timespec="seconds")


def fine(moment):
    return moment.isoformat(timespec="microseconds")


def local(moment, hours):
    return iso((moment + span(hours=hours)).replace(tzinfo=None))


def verdicts(*steps, then=THEN, now=NOW, pace=90, env_pace=None):
    """A step is a request line, and for each side a function from the times of all steps to its answer."""
    times = [then + span(seconds=pace * at) for at in range(len(steps))]
    env_times = [now + span(seconds=(pace if env_pace is None else env_pace) * at) for at in range(len(steps))]
    exchanges, answers = [], []
    for at, (line, live, *env) in enumerate(steps):
        status = 201 if line.startswith("POST") else 200
        exchange = pairs.exchange(at, Pair(line, live(*times), status=status))
        exchanges.append(replace(exchange, call=replace(exchange.call, started=times[at])))
        answers.append(pairs.answer((env or [live])[0](*env_times), status, answered=(env_times[at],) * 2))
    results = run_probe(pairs.probe_of(*exchanges), pairs.Scripted(answers), None, CompareOptions(ids="inferred"))
    return [pairs.found(result) for result in results]


def agrees(line, live, env=None, name="created_at", **times):
    sides = [lambda t, spell=spell: {"id": 1, name: spell(t)} for spell in (live, env or live)]
    return verdicts((line, *sides), **times) == [[]]


@pytest.mark.parametrize("slip", [span(hours=1), span(hours=-1), span(hours=9), span(minutes=-2), span(days=-1)])
def test_a_time_that_the_call_set_lies_at_that_call(slip):
    assert agrees("POST /notes", iso, lambda t: iso(t + span(seconds=2)))
    assert not agrees("POST /notes", iso, lambda t: iso(t + slip))
    assert not agrees("PATCH /notes/1", iso, lambda t: iso(t + slip), name="updated_at")


@pytest.mark.parametrize("hours", [9, -5, 5.5])
def test_local_time_must_be_that_of_the_same_zone(hours):
    assert agrees("POST /notes", lambda t: local(t, hours))
    assert not agrees("POST /notes", lambda t: local(t, hours), lambda t: local(t, 0))
    assert not agrees("POST /notes", iso, lambda t: iso(t.astimezone(timezone(span(hours=hours)))))


def test_summer_time_is_the_same_zone():
    winter, summer = (lambda t, hours=hours: iso(t.astimezone(timezone(span(hours=hours)))) for hours in (1, 2))
    assert agrees("POST /notes", winter, summer)
    assert agrees("POST /notes", lambda t: local(t, 1), lambda t: local(t, 2))
    assert not agrees("POST /notes", winter, summer, now=THEN + span(days=1))


@pytest.mark.parametrize("spell", [iso, lambda t: str(t.date()), lambda t: int(t.timestamp()), lambda t: local(t, 9)])
def test_an_offset_is_the_same_offset(spell):
    def in_(**units):
        return lambda t: spell(t + span(**units))

    assert agrees("POST /trials", in_(days=30), name="ends")
    assert not agrees("POST /trials", in_(days=30), in_(days=29), name="ends")
    assert not agrees("POST /trials", in_(days=30), in_(days=31), name="ends")


@pytest.mark.parametrize(
    ("live", "env", "wrong"),
    [
        ("2026-04-02T10:00:07Z", "2027-05-11T15:42:31Z", "2027-05-10T15:42:31Z"),
        ("2026-03-31", "2027-04-30", "2027-05-31"),
        ("2026-04-01T00:00:00Z", "2027-05-01T00:00:00Z", "2027-04-01T00:00:00Z"),
        ("2026-03-03T09:00:00Z", "2027-04-12T09:00:00Z", "2027-04-12T10:00:00Z"),
        ("2026-03-06", "2027-04-16", "2027-04-23"),
    ],
    ids=["in a month", "the month's end", "the next month", "tomorrow at nine", "on Friday"],
)
def test_an_offset_may_be_counted_on_the_calendar(live, env, wrong):
    assert agrees("POST /bills", lambda _: live, lambda _: env, name="next")
    assert not agrees("POST /bills", lambda _: live, lambda _: wrong, name="next")


def test_a_seed_may_be_of_any_age_and_an_older_date_is_fixed():
    def ago(**units):
        return lambda t: iso(t - span(**units))

    assert agrees("GET /notes/1", ago(seconds=41), ago(days=700))
    assert not agrees("GET /notes/1", ago(seconds=41), ago(hours=-3))
    assert not agrees("GET /notes/1", ago(seconds=41), lambda _: "1970-01-01T00:00:00+00:00")
    assert not agrees("GET /notes/1", ago(days=9, seconds=1234), ago(days=700))
    assert not agrees("GET /notes/1", ago(days=9, seconds=1234))


def test_a_seeds_expiry_counts_from_its_own_stamp():
    def token(age, days):
        return lambda t: {"id": 1, "created": iso(t - age), "expires": iso(t - age + span(days=days))}

    live = token(span(seconds=41), 30)
    assert verdicts(("GET /tokens/1", live, token(span(days=3, seconds=5), 30))) == [[]]
    assert verdicts(("GET /tokens/1", live, token(span(days=3, seconds=5), 7))) == [["value /expires"]]


def note(created, updated, spell=fine):
    return lambda *t: {"id": 1, "created_at": spell(t[created]), "updated_at": spell(t[updated])}


@pytest.mark.parametrize("env_pace", [90, 0.002])
@pytest.mark.parametrize(
    ("edited", "wrong"),
    [((0, 1), []), ((0, 0), ["updated_at"]), ((1, 1), ["created_at"]), ((1, 0), ["created_at", "updated_at"])],
)
def test_a_time_moves_and_stays_as_the_applications_does(env_pace, edited, wrong):
    steps = ("POST /notes", note(0, 0)), ("PATCH /notes/1", note(0, 1), note(*edited))
    assert verdicts(*steps, env_pace=env_pace)[1] == [f"value /{name}" for name in wrong]


@pytest.mark.parametrize(("pace", "env_pace"), [(90, 0.002), (0.002, 90)])
def test_a_move_within_one_second_does_not_show_in_whole_seconds(pace, env_pace):
    steps = ("POST /notes", note(0, 0, iso)), ("PATCH /notes/1", note(0, 1, iso))
    assert verdicts(*steps, pace=pace, env_pace=env_pace) == [[], []]


def test_a_clock_that_stands_still_is_found_out():
    def created(id, at):
        return lambda *t: {"id": id, "created_at": fine(t[at])}

    steps = ("POST /notes", created(1, 0)), ("POST /notes", created(2, 1), created(2, 0))
    assert verdicts(*steps, env_pace=0.002) == [[], ["value /created_at"]]


def test_work_that_a_write_began_may_end_at_any_time_before_it_is_seen():
    def job(seconds):
        return lambda *t: {"id": 1, "ended_at": iso(t[0] + span(seconds=seconds))}

    start = "POST /jobs", lambda *t: {"id": 1}
    assert verdicts(start, ("GET /jobs/1", job(20), job(70)))[1] == []
    assert verdicts(start, ("GET /jobs/1", job(20), job(-70)))[1] == ["value /ended_at"]


def test_an_entity_has_one_time_wherever_an_answer_shows_it():
    def posts(*ages):
        return lambda t: [
            {"title": title, "tag": {"id": 1, "created_at": iso(t - span(minutes=age))}}
            for title, age in zip("ab", ages, strict=True)
        ]

    assert verdicts(("GET /posts", posts(3, 3), posts(9, 9))) == [[]]
    assert verdicts(("GET /posts", posts(3, 3), posts(9, 1))) == [["value /1/tag/created_at"]]


def test_an_age_is_the_distance_to_its_stamp():
    def event(seconds, age):
        return lambda t: {"id": 1, "sent_at": fine(t - span(seconds=seconds)), "unsigned": {"age": age}}

    assert verdicts(("GET /events/1", event(41, 41_003), event(900, 900_012))) == [[]]
    assert verdicts(("GET /events/1", event(41, 41_003), event(900, 900))) == [["value /unsigned/age"]]
    assert not agrees("GET /people/1", lambda _: 41, lambda _: 42, name="age")
    assert agrees("POST /tokens", lambda _: 3600, lambda _: 3599, name="expires_in")
    assert not agrees("POST /tokens", lambda _: 3600, lambda _: 1800, name="expires_in")


def test_a_timing_in_whole_milliseconds_must_fit_into_its_call():
    assert verdicts(("GET /search", lambda _: {"took": 3}, lambda _: {"took": 11})) == [[]]
    assert verdicts(("GET /search", lambda _: {"took": 3}, lambda _: {"took": 9000})) == [["value /took"]]


def test_two_times_in_the_wrong_zone_do_not_explain_each_other():
    def made(hours):
        return lambda t: {"id": 1, "created_at": local(t, hours), "updated_at": local(t, hours)}

    assert verdicts(("POST /notes", made(-8), made(0))) == [["value /created_at", "value /updated_at"]]


@pytest.mark.parametrize("days", range(2, 16))
def test_yesterday_is_not_today_at_any_age(days):
    today, yesterday = (lambda t, ago=ago: str(t.date() - span(days=ago)) for ago in (0, 1))
    assert not agrees("POST /bills", today, yesterday, name="issue_date", now=THEN + span(days=days))


def test_a_later_call_does_not_copy_an_earlier_time():
    def ticket(closed):
        return lambda *t: {"id": 1, "created_at": iso(t[0]), "closed_at": iso(t[closed])}

    steps = ("POST /tickets", lambda *_: {"id": 1}), ("PATCH /tickets/1", ticket(1), ticket(0))
    assert verdicts(*steps, pace=3)[1] == ["value /closed_at"]
    assert verdicts(*steps, pace=3, env_pace=0.01)[1] == []


@pytest.mark.parametrize(
    "answer",
    [
        lambda t: {"number": f"INV-{t:%Y}-0001"},
        lambda t: {"file": f"report {t:%Y/%m}.csv", "period": f"{t:%Y-%m}"},
        lambda t: {"year": t.year, "month": t.month},
        lambda t: {"ends_on": "2030-01-01", "days_left": (datetime(2030, 1, 1, tzinfo=UTC) - t).days},
        lambda t: [{"day": str(t.date() - span(days=ago)), "n": 0} for ago in range(7)],
    ],
)
def test_what_is_worked_out_from_today_follows_each_sides_date(answer):
    assert verdicts(("GET /report", answer)) == [[]]
    assert verdicts(("GET /report", answer, lambda t: answer(t + span(days=470)))) != [[]]


def test_seeds_keep_their_order():
    def run(start, end):
        return lambda t: {"id": 1, "started_at": iso(t - span(minutes=start)), "ended_at": iso(t - span(minutes=end))}

    assert verdicts(("GET /runs/1", run(9, 2), run(500, 400))) == [[]]
    assert verdicts(("GET /runs/1", run(9, 2), run(2, 9))) == [["value /ended_at"]]


def test_items_that_only_their_times_tell_apart_keep_their_order():
    def events(*ages):
        return lambda t: [{"at": iso(t - span(minutes=age))} for age in ages]

    assert verdicts(("GET /events", events(30, 20, 10), events(10, 20, 30))) == [["order"]]


def test_a_relative_time_is_a_time():
    assert agrees("POST /notes", lambda _: "just now", lambda _: "2 seconds ago", name="age")
    assert not agrees("POST /notes", lambda _: "just now", lambda _: "5 hours ago", name="age")
    assert agrees("GET /notes/1", lambda _: "3 minutes ago", lambda _: "2 years ago", name="age")


@pytest.mark.parametrize("reading", ["the wall", "the call", "its Date"])
def test_an_environment_that_states_no_time_may_read_it_from(reading):
    def stamped(slip):
        class Fake(pairs.Scripted):
            def answer(self, call):
                now = {"the wall": datetime.now(UTC), "the call": call.started, "its Date": NOW}[reading]
                headers = [("Date", format_datetime(now, usegmt=True))] if reading == "its Date" else []
                return Answer.json(201, {"id": 1, "created_at": fine(now + slip)}, headers)

        probe = pairs.probe_of(Pair("POST /notes", {"id": 1, "created_at": "2026-03-02T10:00:00.1+00:00"}, status=201))
        return run_probe(probe, Fake([]), None, CompareOptions(ids="inferred"))[0].equal

    assert stamped(span())
    assert not stamped(span(minutes=3))


def test_the_applications_date_corrects_the_recorders_clock():
    live = pairs.answer(
        {"id": 1, "created_at": iso(THEN + span(days=5))}, 201, {"Date": "Sat, 07 Mar 2026 10:00:07 GMT"}
    )
    for slip, expected in ((0, []), (5, ["value /created_at"])):
        env = pairs.answer({"id": 1, "created_at": iso(NOW + span(days=slip, hours=slip))}, 201, answered=(NOW, NOW))
        assert pairs.verdicts(Pair("POST /notes", live, env), ids="inferred") == [expected]


def test_a_creation_shows_the_applications_time_where_the_recorders_clock_is_wrong():
    def off(t):
        return iso(t + span(days=41, seconds=1234))

    assert agrees("POST /notes", off, iso)
    assert not agrees("POST /notes", off, lambda t: iso(t + span(hours=1)))
    assert not agrees("POST /notes", off, iso, name="ends_at")


def application(fault):
    """Seeds, a create, an edit and a list, with every kind of time."""

    def invoice(*t, edited):
        made = t[1] + span(hours=fault == "zone")
        return {
            "id": 2,
            "created_at": fine(t[2] if edited and fault == "reset" else made),
            "updated_at": fine(t[2] if edited and fault != "stale" else made),
            "issued_on": str(t[1].date()),
            "due": str(t[1].date() + span(days=30)),
            "held_until": int((t[1] + span(minutes=15 + 5 * (fault == "expiry"))).timestamp()),
            "founded": "1998-04-05T06:07:08Z" if fault == "fixed" else "1998-04-04T06:07:08Z",
        }

    def seed(*t):
        return {"id": 1, "created_at": fine(t[0] - span(seconds=41))}

    return [
        ("GET /invoices", lambda *t: [seed(*t)]),
        ("POST /invoices", lambda *t: invoice(*t, edited=False)),
        ("PATCH /invoices/2", lambda *t: invoice(*t, edited=True)),
        ("GET /invoices", lambda *t: [seed(*t), invoice(*t, edited=True)]),
    ]


MOMENTS = st.datetimes(datetime(2015, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))


@given(MOMENTS, MOMENTS, st.sampled_from([None, "zone", "reset", "stale", "expiry", "fixed"]))
def test_moving_either_side_in_time_changes_no_verdict(then, now, fault):
    steps = [(*ours, theirs[1]) for ours, theirs in zip(application(None), application(fault), strict=True)]
    expected = verdicts(*steps)
    assert any(expected) == bool(fault)
    if abs(now - then) > span(hours=2):  # closer, a wrong time can be the very same text on both sides
        assert verdicts(*steps, then=then, now=now) == expected
    elif not fault:
        assert not any(verdicts(*steps, then=then, now=now))
