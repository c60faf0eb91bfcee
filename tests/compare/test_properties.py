"""What must hold for any bodies."""

import uuid
from datetime import timedelta

import pytest
from deepdiff import DeepDiff
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_envfidelity.core import jsonvalue, pointer
from tests.compare.pairs import Pair, compare, run, verdicts
from tests.support import START

both_readings = pytest.mark.parametrize("ids", ["named", "inferred"])


def documents(scalars, keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4), max_leaves=20
    )


ODD_TEXTS = [
    "7",
    "/users/7",
    "2026-03-02T10:00:00Z",
    "2026-13-45 99:99",
    "a%2",
    "²",
    "٣",
    "http://[",
    "#1",
    "9" * 5000,
    "\ud800",
]
ODD_KEYS = ["id", "user_id", "name", "ids", "7", "number", "url", "type", "node", "attributes", "year", "", "²"]
ANY_JSON = documents(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.uuids().map(str)
    | st.sampled_from(ODD_TEXTS),
    st.text(max_size=3) | st.sampled_from(ODD_KEYS),
)
WORDS = st.sampled_from(["red", "green", "blue", "pale sky", ""])
PLAIN_SCALARS = st.none() | st.booleans() | st.integers(0, 5) | WORDS
PLAIN_JSON = documents(PLAIN_SCALARS, st.sampled_from(["name", "count", "size", "price", "__total", "a/size"]))


@both_readings
@given(st.lists(ANY_JSON, min_size=1, max_size=3))
def test_a_recording_agrees_with_itself(ids, bodies):
    steps = [Pair(f"POST /things/{n}", body, jsonvalue.clone(body), sent=body) for n, body in enumerate(bodies)]
    for step, result in zip(steps, run(*steps, ids=ids), strict=True):
        assert result.equal
        assert jsonvalue.same(result.call.body.value, step.sent)


@pytest.mark.parametrize("options", [{}, {"ids": "inferred"}, {"exact": True}])
@given(st.lists(st.tuples(ANY_JSON, ANY_JSON), min_size=1, max_size=3))
def test_any_two_answers_get_a_verdict(options, answers):
    results = run(*(Pair("POST /things/7?id=7", live, env, sent=live) for live, env in answers), **options)
    assert all(result.compared for result in results)


@both_readings
@given(PLAIN_JSON, st.data())
def test_with_nothing_to_normalise_the_verdict_is_deepdiffs(ids, live, data):
    env = data.draw(st.just(jsonvalue.clone(live)) | PLAIN_JSON)
    differs = DeepDiff([live], [env], ignore_private_variables=False, zip_ordered_iterables=True)
    assert bool(compare({"x": live}, {"x": env}, ids=ids)) == bool(differs)


@st.composite
def instances(draw):
    """Functions that give a small application's answers on one instance, and on another with other ids and clocks."""
    authors = draw(st.lists(st.integers(0, 2), min_size=1, max_size=4))
    size = 3 + len(authors)
    ids = draw(
        st.sampled_from([st.integers(1, 10**6), st.randoms().map(lambda r: str(uuid.UUID(int=r.getrandbits(128))))])
    )
    drawn = draw(st.lists(ids, min_size=2 * size, max_size=2 * size, unique=True))
    shift = draw(st.timedeltas(timedelta(), timedelta(days=400)))

    def answers(own, now):
        users = [{"id": own[n], "name": name, "admin": n == 0} for n, name in enumerate(("Ada", "Bo", "Cy"))]
        notes = [
            {
                "id": own[3 + n],
                "title": f"On {'wxyz'[n]}",
                "user_id": own[author],
                "size": n,
                "tags": ["red", "blue"],
                "created_at": f"{now - timedelta(seconds=n + 1):%Y-%m-%dT%H:%M:%SZ}",
            }
            for n, author in enumerate(authors)
        ]
        return users, {"results": notes}

    span = {"answered": (START + shift, START + shift)}
    return answers(drawn[:size], START), answers(drawn[size:], START + shift), span


def steps(live, env, facts):
    return [
        Pair(f"GET /{name}", *sides, facts=facts) for name, *sides in zip(("users", "notes"), live, env, strict=True)
    ]


def changed(notes, data):
    """One change to something that is no id and no clock, and where it is."""
    notes = jsonvalue.clone(notes)
    index = data.draw(st.integers(0, len(notes["results"]) - 1))
    note, name = notes["results"][index], data.draw(st.sampled_from(["size", "tags", "surplus"]))
    if name == "tags":
        note["tags"][1] = "green"
        return notes, pointer.join(["results", index, "tags", 1])
    value = data.draw(PLAIN_SCALARS)
    assume(name not in note or not jsonvalue.same(note[name], value))
    if name in note and data.draw(st.booleans()):
        del note[name]
    else:
        note[name] = value
    return notes, pointer.join(["results", index, name])


@both_readings
@given(instances(), st.booleans(), st.data())
def test_renaming_ids_and_shifting_clocks_changes_no_verdict(ids, instance, with_fault, data):
    live, env, facts = instance
    faulty = (live[0], changed(live[1], data)[0]) if with_fault else live
    assert verdicts(*steps(faulty, env, facts), ids=ids) == verdicts(*steps(faulty, live, {}), ids=ids)


@both_readings
@given(instances(), st.data())
def test_any_other_single_change_is_reported_at_its_pointer(ids, instance, data):
    live, (users, notes), facts = instance
    notes, at = changed(notes, data)
    first, second = run(*steps(live, (users, notes), facts), ids=ids)
    assert (first.equal, [each.pointer for each in second.differences]) == (True, [at])


def leaves(value, keys=()):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, (*keys, key))
    else:
        yield keys


@given(PLAIN_JSON, st.data())
def test_inferred_reports_a_changed_scalar_at_its_pointer_in_any_structure(document, data):
    live, env = {"x": document}, {"x": jsonvalue.clone(document)}
    assume(list(leaves(live)))
    keys = data.draw(st.sampled_from(list(leaves(live))))
    pointer.resolve(env, pointer.join(keys[:-1]))[keys[-1]] = "something else"
    assert compare(live, env, ids="inferred") == [f"value {pointer.join(keys)}"]
