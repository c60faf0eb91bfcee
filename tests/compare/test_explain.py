import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.compare import explain as module
from pytest_envfidelity.compare.explain import explain


def points(count, **members):
    return [{"x": number, "y": number * 2, "unit": "m", **members} for number in range(count)]


def test_names_the_nearest_item_in_a_shuffled_list():
    theirs = points(6)[::-1]
    theirs[1]["unit"] = "km"
    assert explain(points(6), theirs) == 'item 4 is nearest to the environment\'s item 1: /unit is "km", not "m"'


def test_names_missing_extra_and_retyped_members():
    hint = explain([{"k": 1, "__type": "a", "on": True, "n": 2}], [{"k": 1, "a/b": 0, "on": 1, "n": 2.0}])
    assert hint.endswith("/__type is missing, /a~1b is extra, /on is 1, not true")


@given(st.lists(st.sampled_from([None, True, 1, 1.0, 2, "1", "a\nb"]), min_size=6, max_size=6))
def test_items_of_one_structure_are_described_as_deepdiff_describes_others(values):
    ours, theirs = ({"k": 0, "a/b": a, "token": b, "in": [{"0": c}]} for a, b, c in (values[:3], values[3:]))
    assert module._changes(module._Item(ours), module._Item(theirs)) == module._changes_in_structure(ours, theirs)


def test_stays_short():
    ours, theirs = ({"k": 1, **dict.fromkeys("abcdefg", letter * 5000)} for letter in "xy")
    hint = explain([ours] * 10, [theirs] * 10)
    assert "and 4 more changes" in hint
    assert len(hint) < 800


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (points(3), points(3)[::-1]),
        (points(3), points(2)),
        ([1, 2], [1, 3]),
        ([{"a": 1}], [{"b": 2}]),
        (points(module.MAX_UNMATCHED + 1), points(module.MAX_UNMATCHED + 1, z=1)),
        (points(module.MAX_ITEMS + 1), [*points(module.MAX_ITEMS), {"unit": "m"}]),
        (points(1, big=list(range(module.MAX_VALUES))), points(1)),
    ],
    ids=["reordered", "shortened", "scalars", "unrelated", "many-changed", "long", "large"],
)
def test_says_nothing_without_a_near_item_or_past_a_limit(ours, theirs):
    assert explain(ours, theirs) is None
