from dataclasses import field, replace

from pytest_envfidelity.simulator.structs import Memo, struct


@struct
class Point:
    x: int
    note: str = field(default="", compare=False)


@struct
class Size:
    x: int


def test_a_struct_is_compared_and_hashed_by_its_type_and_its_compared_fields():
    assert {Point(1, "a"), Point(1, "b"), replace(Point(1), x=2), Size(1)} == {Point(1), Point(2), Size(1)}
    assert Point(1) != Size(1)
    assert repr(Point(1)) == "Point(1,)"


def test_a_memo_works_each_result_out_once_and_stops_growing():
    asked = []
    squares = Memo(lambda number: asked.append(number) or number**2)
    assert [squares[3], squares[3], asked] == [9, 9, [3]]
    assert [squares[number] for number in range(10_000)] == [number**2 for number in range(10_000)]
    assert len(squares) < 5000
