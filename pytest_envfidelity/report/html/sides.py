"""Two answers as aligned rows of text, with the differences marked and the equal parts folded.

A row is `[mark, depth, application, environment]`, where a side that has no such line is null. A fold is
`["fold", count, rows]`, with as many of its rows as there was room for. The marks come from the comparer's
differences: nothing here decides what differs.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, islice, zip_longest

from pytest_envfidelity.compare.results import Difference, StepResult
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.excerpts import excerpts, parting
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.trees.formats import LINES, trees_of
from pytest_envfidelity.trees.lines import paired_lines

SAME, LET_THROUGH, EXCUSED, DIFFERS, FRAME, FOLD = "same", "let", "excused", "differs", "frame", "fold"
"""FRAME is a bracket around something that differs, which is never folded."""

_MOST_ROWS = 160
_MOST_FOLDED_ROWS = 200
_MOST_ROWS_OF_ONE_VALUE = 14
_MOST_TEXT_LINES = 1500
_MOST_LINES_BEFORE = 100
_LONGEST_LINE = 300
_CONTEXT = 1
_ABSENT = object()

Row = list[Json]
IdPairs = Container[tuple[str, str]]


def side_by_side(result: StepResult, redactor: Redactor) -> list[Row]:
    live, env = result.step.exchange.answer, result.answer
    if live is None:
        return []
    if env is None:
        return [[FRAME, 0, line, None] for line in body_lines(redactor.body(live.body), 30)]
    ours, theirs = redactor.body(live.body), redactor.body(env.body)
    aligner = _Aligner(result.differences, result.remaining)
    trees = result.trees
    if trees and not (ours is live.body and theirs is env.body):
        trees = trees_of(ours, theirs)
    if trees and result.trees and trees.format == result.trees.format:
        if trees.format != LINES:
            return _folded(aligner.rows(trees.live, trees.env, "", "", 0, ("", "")))
        if (len(trees.live), len(trees.env)) == (len(result.trees.live), len(result.trees.env)):
            return _folded(aligner.line_rows(trees.live, trees.env, set(result.id_pairs)))
    if ours.kind == theirs.kind == "json":
        return _folded(aligner.rows(ours.value, theirs.value, "", "", 0, ("", "")))
    mark = DIFFERS if aligner.has_marks else LET_THROUGH
    if ours.kind == theirs.kind == "text" and form_fields(ours) is None:
        return _folded(_rows_around_change(ours.value, theirs.value, mark, set(result.id_pairs)))
    sides = [body_lines(body, _MOST_TEXT_LINES) for body in (ours, theirs)]
    return _folded(_text_rows(sides[0], sides[1], mark))


def body_lines(body: Body, most: int) -> list[str]:
    """A redacted body for people, cut short."""
    if body.kind == "json":
        lines = [f"{'  ' * depth}{text}" for depth, text in islice(_lines(body.value, 0, ""), most + 1)]
    elif (fields := form_fields(body)) is not None:
        lines = [f"{name} = {value}" for name, value in fields[: most + 1]]
    elif body.kind == "text":
        lines = body.value.split("\n", most)
    elif body.kind == "none":
        lines = []
    else:
        lines = ["(not recorded)" if body.kind == "unknown" else f"({counted(len(body.data), 'byte')}, not shown)"]
    return [cut(line, _LONGEST_LINE) for line in lines[:most]] + ["…"] * (len(lines) > most)


def _is_open(value: Json) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _brackets(value: Json) -> str:
    return "{}" if isinstance(value, dict) else "[]"


def _label(key: str) -> str:
    return f"{cut(jsonvalue.dumps_text(key), 100)}: "


def _lines(value: Json, depth: int, label: str) -> Iterator[tuple[int, str]]:
    if not _is_open(value):
        yield depth, label + cut(jsonvalue.dumps_text(value), _LONGEST_LINE)
        return
    yield depth, label + _brackets(value)[0]
    for key, member in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        yield from _lines(member, depth + 1, "" if key is None else _label(key))
    yield depth, _brackets(value)[1]


class _Aligner:
    def __init__(self, differences: Iterable[Difference], remaining: Iterable[Difference]) -> None:
        self._marks: dict[str, str] = {}
        self._lists: dict[str, str] = {}
        """The mark of each array whose length or order differs."""
        self._changed: dict[str, str] = {}
        self._extra: dict[str, str] = {}
        """Apart, since the pointer of an extra line counts the environment's lines."""
        self._above: set[str] = set()
        self._partners: dict[str, str] = {}
        """Where the comparer paired an item or member with one at another place, the key of that place."""
        for mark, group in ((EXCUSED, differences), (DIFFERS, remaining)):
            for difference in group:
                if not difference.header and difference.category not in ("status", "unmapped-id"):
                    self._note(difference, mark)

    @property
    def has_marks(self) -> bool:
        return bool(self._above)

    def line_rows(self, live: list[str], env: list[str], id_pairs: IdPairs) -> Iterator[Row]:
        """Each line after its number."""
        start = env_start = 0
        for index, env_index in (*paired_lines(live, env), (len(live), len(env))):
            for at in range(start, index):
                yield [self._changed.get(f"/{start}", DIFFERS), 0, f"{at}  {cut(live[at], _LONGEST_LINE)}", None]
            for at in range(env_start, env_index):
                yield [self._extra.get(f"/{env_start}", DIFFERS), 0, None, f"{at}  {cut(env[at], _LONGEST_LINE)}"]
            start, env_start = index + 1, env_index + 1
            if 0 < index < len(live):
                ours, theirs, at_line = live[index], env[env_index], f"/{index}"
                mark = self._changed.get(at_line) or (SAME if ours == theirs else LET_THROUGH)
                shown = excerpts(ours, theirs, _LONGEST_LINE, id_pairs=id_pairs) if ours != theirs else None
                left, right = shown or [cut(ours, _LONGEST_LINE)] * 2
                yield [mark, 0, f"{index}  {left}", f"{env_index}  {right}"]

    def _note(self, difference: Difference, mark: str) -> None:
        (self._lists if difference.category in ("length", "order") else self._marks)[difference.pointer] = mark
        (self._extra if difference.category == "extra-field" else self._changed)[difference.pointer] = mark
        at, env_at = difference.pointer, difference.env_pointer or difference.pointer
        self._above.add(at)
        while at:
            if env_at:
                self._partners.setdefault(at, pointer.split(env_at)[-1])
            at, env_at = at.rpartition("/")[0], env_at.rpartition("/")[0]
            self._above.add(at)

    def rows(self, live: Json, env: Json, at: str, mark: str, depth: int, labels: tuple[str, str]) -> Iterator[Row]:
        """`mark` is that of a difference above this place, if there is one."""
        mark = self._marks.get(at, mark)
        if type(live) is not type(env) or not (_is_open(live) or _is_open(env)):
            yield from self._leaf_rows(live, env, self._lists.get(at, mark), depth, labels)
            return
        frame = self._lists.get(at) or (FRAME if at in self._above else SAME)
        opening, closing = list(_brackets(live))
        sizes = [f"  ({counted(len(side), 'item')})" if at in self._lists else "" for side in (live, env)]
        yield [frame, depth, labels[0] + opening + sizes[0], labels[1] + opening + sizes[1]]
        inside = self._member_rows if isinstance(live, dict) else self._item_rows
        yield from inside(live, env, at, mark, depth + 1)
        yield [FRAME if at in self._above else SAME, depth, closing, closing]

    def _member_rows(self, live: Json, env: Json, at: str, mark: str, depth: int) -> Iterator[Row]:
        for live_key, env_key in self._member_pairs(live, env, at):
            below = pointer.child(at, env_key if live_key is None else live_key)
            labels = (_label(live_key or ""), _label(env_key or ""))
            yield from self.rows(live.get(live_key, _ABSENT), env.get(env_key, _ABSENT), below, mark, depth, labels)

    def _item_rows(self, live: Json, env: Json, at: str, mark: str, depth: int) -> Iterator[Row]:
        """An item that moved is marked with its place on each side. One that others merely shifted is not."""
        pairs = self._item_pairs(live, env, at)
        unmoved = dict(zip(sorted(pairs), sorted(pairs.values()), strict=True))
        list_mark = self._lists.get(at, mark)
        for index, item in enumerate(live):
            partner = pairs.get(index)
            if partner is None:
                yield from self._leaf_rows(item, _ABSENT, list_mark, depth, ("", ""))
            elif partner == unmoved[index] or not list_mark:
                yield from self.rows(item, env[partner], f"{at}/{index}", mark, depth, ("", ""))
            else:
                rows = self.rows(item, env[partner], f"{at}/{index}", mark, depth, (f"[{index}] ", f"[{partner}] "))
                yield [list_mark, *next(rows)[1:]]
                yield from rows
        for index in sorted(set(range(len(env))) - set(pairs.values())):
            yield from self._leaf_rows(_ABSENT, env[index], list_mark, depth, ("", ""))

    def _leaf_rows(self, live: Json, env: Json, mark: str, depth: int, labels: tuple[str, str]) -> Iterator[Row]:
        sides = []
        for value, label in zip((live, env), labels, strict=True):
            lines = [] if value is _ABSENT else list(islice(_lines(value, 0, label), _MOST_ROWS_OF_ONE_VALUE + 1))
            texts = [f"{'  ' * inner}{text}" for inner, text in lines]
            sides.append([*texts[:-1], "  …"] if len(texts) > _MOST_ROWS_OF_ONE_VALUE else texts)
        if mark and isinstance(live, str) and isinstance(env, str):
            shown = excerpts(jsonvalue.dumps_text(live), jsonvalue.dumps_text(env), _LONGEST_LINE)
            sides = [[label + text] for label, text in zip(labels, shown, strict=True)]
        for left, right in zip_longest(*sides):
            yield [mark or (SAME if left == right else LET_THROUGH), depth, left, right]

    def _member_pairs(self, live: dict[str, Json], env: dict[str, Json], at: str) -> Iterator[tuple[Json, Json]]:
        """Keys that stand on one side only and are no difference are mapped ids, which pair in order."""
        partners = {key: self._partners.get(pointer.child(at, key), key) for key in live} if at in self._above else {}
        taken: set[str | None] = {partners.get(key, key) for key in live}
        spare = (key for key in env if key not in taken and pointer.child(at, key) not in self._marks)
        for key in live:
            partner: str | None = partners.get(key, key)
            if partner not in env:
                partner = None if pointer.child(at, key) in self._marks else next(spare, None)
                taken.add(partner)
            yield key, partner
        yield from ((None, key) for key in env if key not in taken)

    def _item_pairs(self, live: list[Json], env: list[Json], at: str) -> dict[int, int]:
        """The comparer's pairs where a difference names them; the rest by likeness, or else by position."""
        told = {index: self._partners.get(f"{at}/{index}", "") for index in range(len(live))}
        known = {index: int(key) for index, key in told.items() if key.isdecimal() and int(key) < len(env)}
        alike = _pair_alike(live, env) if at in self._lists else {}
        guessed = alike or dict(enumerate(range(min(len(live), len(env)))))
        claimed = set(known.values())
        return {left: right for left, right in guessed.items() if right not in claimed} | known


def _pair_alike(live: list[Json], env: list[Json]) -> dict[int, int]:
    """Pair scalars by value, and objects by the text member that pairs the most."""
    if not all(isinstance(item, dict) for item in (*live, *env)):
        return _pair_equal([repr(item) for item in live], [repr(item) for item in env])
    best: dict[int, int] = {}
    for name in live[0] if live else ():
        sides = [[item.get(name) for item in side] for side in (live, env)]
        if all(all(isinstance(key, str) for key in keys) and len(set(keys)) == len(keys) for keys in sides):
            best = max(best, _pair_equal(*sides), key=len)
    return best


def _pair_equal(live: list[str], env: list[str]) -> dict[int, int]:
    free: dict[str, list[int]] = {}
    for index in reversed(range(len(env))):
        free.setdefault(env[index], []).append(index)
    return {index: free[key].pop() for index, key in enumerate(live) if free.get(key)}


def _rows_around_change(live: str, env: str, mark: str, id_pairs: IdPairs) -> Iterator[Row]:
    """Two texts from some lines before the place where they part."""
    skipped = max(0, live.count("\n", 0, parting(live, env, id_pairs)[0]) - _MOST_LINES_BEFORE)
    if skipped:
        yield [FRAME, 0, *[f"… ({counted(skipped, 'line')} left out)"] * 2]
    sides = [text.split("\n")[skipped:] for text in (live, env)]
    ours, theirs = (lines[:_MOST_TEXT_LINES] + ["…"] * (len(lines) > _MOST_TEXT_LINES) for lines in sides)
    yield from _text_rows(ours, theirs, mark, id_pairs)


def _text_rows(live: list[str], env: list[str], mark: str, id_pairs: IdPairs = ()) -> Iterator[Row]:
    for change, live_start, live_end, env_start, env_end in SequenceMatcher(None, live, env).get_opcodes():
        for left, right in zip_longest(live[live_start:live_end], env[env_start:env_end]):
            if change == "equal" or left is None or right is None:
                shown = [line and cut(line, _LONGEST_LINE) for line in (left, right)]
            else:
                shown = [*excerpts(left, right, _LONGEST_LINE, id_pairs=id_pairs)]
            yield [SAME if change == "equal" else mark, 0, *shown]


def _folded(rows: Iterable[Row]) -> list[Row]:
    shown: list[Row] = []
    room = _MOST_FOLDED_ROWS
    for quiet, group in groupby(rows, key=lambda row: row[0] in (SAME, LET_THROUGH)):
        run = list(islice(group, None if quiet else _MOST_ROWS))
        if quiet and len(run) > 2 * _CONTEXT + 2:
            hidden = run[_CONTEXT:-_CONTEXT]
            run = [*run[:_CONTEXT], [FOLD, len(hidden), hidden[:room]], *run[-_CONTEXT:]]
            room = max(0, room - len(hidden))
        shown += run
        if len(shown) >= _MOST_ROWS:
            return [*shown[:_MOST_ROWS], [FRAME, 0, "… (the rest is left out)", "… (the rest is left out)"]]
    return shown


def without_folded_rows(rows: Iterable[Row]) -> list[Row]:
    return [[FOLD, row[1], []] if row[0] == FOLD else row for row in rows]
