"""Fields that follow from others. Every entity in the capture is an example."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, permutations, product
from operator import add, mul, sub

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.clocks import instant, respell
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Formula, Paths, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import (
    ABSENT,
    dig,
    frozen,
    is_blank,
    is_key,
    is_token,
    is_url,
    leaves,
    number,
    spread,
    text,
)
from pytest_envfidelity.simulator.words import stem, words
from pytest_envfidelity.simulator.writes.blueprint import Birth
from pytest_envfidelity.simulator.writes.consequences import Once
from pytest_envfidelity.simulator.writes.templates import Sample, Source
from pytest_envfidelity.simulator.writes.tracing import TemplateFinder, Tracer

_SAMPLES = 14
_MEASURES: tuple[Callable[[Json], Json], ...] = (
    lambda value: len(text(value or "")),
    lambda value: len(text(value or "").encode(errors="replace")),
    lambda value: len(text(value or "").split()),
)


@struct
class Mapped(Formula):
    """One other field's value, put through a function."""

    kind: EntityType
    source: Source
    function: Callable[[Json], Json] = lambda value: value

    @cached_property
    def paths(self) -> Paths:
        return (self.source.path,)

    def __call__(self, record: Record, store: Store) -> Json:
        value = self.source.value(self.kind, record, store)
        return ABSENT if value is ABSENT else self.function(value)


@struct
class Arithmetic(Formula):
    kind: EntityType
    left: Source
    right: Source
    operator: Callable[[float, float], float]
    like: Json

    @cached_property
    def paths(self) -> Paths:
        return self.left.path, self.right.path

    def __call__(self, record: Record, store: Store) -> Json:
        left, right = (number(each.value(self.kind, record, store)) for each in (self.left, self.right))
        if left is None or right is None:
            return ABSENT
        value = round(self.operator(left, right), 6)
        return f"{value:.{len(self.like.partition('.')[2])}f}" if isinstance(self.like, str) else value


def learn_formulas(kind: EntityType, history: History, sent: set[str], births: Sequence[Birth]) -> None:
    """Sets the type's formulas. A field in `sent` has one only if creates that leave it out show it at work."""
    versions = history.versions(kind)
    fullest = max((len(record) for _, record in versions), default=0)
    rich = [each for each in versions if 2 * len(each[1]) > fullest]
    samples = [(record, history.at(epoch)) for epoch, record in spread(rich, _SAMPLES)]
    steps = [(old, new, epoch) for (_, old), (epoch, new) in pairwise(versions) if old[KEY] == new[KEY]]
    previous = {id(new): old for old, new, _ in steps}
    finder = TemplateFinder(kind, samples)
    for name in kind.examples:
        cases = [sample for sample in samples if name in sample[0]]
        if len(cases) < len(samples):
            cases = [
                (record, history.at(epoch)) for epoch, record in spread([v for v in versions if name in v[1]], _SAMPLES)
            ]
        if name in kind.key or name.startswith(HIDDEN) or kind.example(name) is None or not cases:
            continue
        is_known = len(kind.examples[name]) >= len(kind.examples[KEY])
        if name in sent and is_known and all(name in names for _, names in births):
            continue
        # A version that only kept the value says nothing of where it came from.
        fresh = [case for case in cases if previous.get(id(case[0]), {}).get(name, ABSENT) != case[0][name]] or cases
        barred = {name, *(other for other, formula in kind.formulas.items() if name in formula.sources)}
        found = _twin(kind, name, cases) or _find(kind, name, fresh, sent, finder, barred)
        if not found and len(fresh) < len(cases) and isinstance(kind.example(name), dict):
            found = _find(kind, name, cases, sent, finder, barred)
        if not found and name not in sent:
            found = _traced(kind, name, cases, sent, barred)
        if not found:
            continue
        unsent = [(act.after[0], history.at(act.event.epoch + 1)) for act, names in births if name not in names]
        is_rule = found.sources.isdisjoint(barred - {name}) and _is_at_work(kind, name, found, unsent, sent)
        if is_rule and _stays(name, found, spread(steps, 30), history):
            found = Once(found)
        (kind.formulas if is_rule else kind.likenesses)[name] = found


def _traced(kind: EntityType, name: str, cases: Sequence[Sample], sent: set[str], barred: set[str]) -> Formula | None:
    """A template from one entity, if no other shows the field, or if it is an object and most others agree."""
    is_alone = len({record[KEY] for record, _ in cases}) == 1 and all(record[name] for record, _ in cases)
    varies = isinstance(kind.example(name), dict) and any(record[name] != cases[0][0][name] for record, _ in cases)
    for case in cases[:-4:-1] if sent and (is_alone or varies) else ():
        found = Tracer(kind, case, {*sent, *kind.key}).trace(name, barred)
        if found and (is_alone or 2 * sum(found(*each) == each[0][name] for each in cases) > max(len(cases), 2)):
            return found
    return None


def _is_at_work(kind: EntityType, name: str, formula: Formula, unsent: Sequence[Sample], sent: set[str]) -> bool:
    """Whether the application computes the field, and it is not just how people tend to fill it in.

    `unsent` are the new entities whose creates left the field out.
    """
    made = [(formula(record, store), record.get(name, ABSENT)) for record, store in unsent]
    if name in sent:
        is_borne_out = bool(made) and all(ours == theirs for ours, theirs in made)
        return is_borne_out and formula.sources <= {*sent, *kind.links, *kind.key}
    return not made or not all(ours and theirs is not ABSENT and not theirs for ours, theirs in made)


def _stays(name: str, formula: Formula, steps: Sequence[tuple[Record, Record, int]], history: History) -> bool:
    """Whether the field keeps its first value when its sources change. Slugs do, unless the capture shows otherwise."""
    stayed = []
    for old, new, epoch in steps:
        if old.get(name) and any(old.get(each) != new.get(each) for each in formula.sources):
            store = history.at(epoch)
            if formula(old, store) == old[name] != formula(new, store) is not ABSENT:
                stayed.append(new.get(name) == old[name])
    return all(stayed) if stayed else words(name) == ("slug",)


def _twin(kind: EntityType, name: str, cases: Sequence[Sample]) -> Formula | None:
    """`user` beside `userId`."""
    link = kind.links.get(name)
    for other, each in kind.links.items() if link and link.embedded else ():
        is_plain_twin = stem(other) == stem(name) and not each.embedded and not each.via
        if is_plain_twin and all(record[name] == record.get(other) for record, _ in cases):
            return Mapped(kind, Source((other,)))
    return None


def _find(
    kind: EntityType, name: str, cases: Sequence[Sample], sent: set[str], finder: TemplateFinder, barred: set[str]
) -> Formula | None:
    def hits(formula: Formula) -> int:
        return sum(formula(record, store) == record[name] for record, store in cases)

    example = kind.example(name)
    if len({frozen(record[name]) for record, _ in cases}) < 2 and not (len(cases) == 1 and _has_url(example)):
        return None
    mappings = (each for each in _mappings(kind, name, cases, sent) if each.sources.isdisjoint(barred))
    found = next((each for each in mappings if _holds(each, name, cases)), None)
    if found and (hits(found) == len(cases) or not isinstance(example, str)):
        return found
    is_spelled = (
        isinstance(example, str | dict) or _has_url(example) or (name not in sent and isinstance(example, list))
    )
    if (
        not is_spelled
        or name in kind.links
        or instant(example)
        or is_token(example)
        or (name in kind.labels[:1] and (name in sent or not sent))
    ):
        return found
    template = finder.find(name, cases, barred)
    return template if template and (not found or hits(template) > hits(found)) else found


def _has_url(value: Json) -> bool:
    return any(is_url(leaf) for _, leaf in leaves(value))


def _mappings(kind: EntityType, name: str, cases: Sequence[Sample], sent: set[str]) -> Iterator[Formula]:
    record = next((record for record, _ in reversed(cases) if record[name]), cases[0][0])
    value = record[name]
    for other in sorted(record, key=lambda other: (other not in kind.key, other not in sent)):
        source, held = Source((other,)), record[other]
        if other == name or other.startswith(HIDDEN):
            continue
        if held == value and not isinstance(value, bool) and (not instant(value) or other in sent):
            yield Mapped(kind, source)
        elif isinstance(held, dict) and is_key(value):
            yield from (Mapped(kind, source, partial(dig, place=at)) for at, leaf in leaves(held) if leaf == value)
        elif isinstance(held, list) and held:
            if value == len(held):
                yield Mapped(kind, Source((other,), "count"))
            yield Mapped(kind, source, lambda items: items[0] if items and isinstance(items, list) else None)
        elif type(value) in NUMBERS and type(held) in NUMBERS and held and other in sent and not instant(value):
            yield Mapped(kind, source, _scaled(round(value / held, 3), isinstance(value, int)))
        if other in sent and held != value and instant(value) and respell(held, value) == value:
            yield Mapped(kind, source, partial(respell, like=value))
        if isinstance(held, str) and other in sent and type(value) is int:
            yield from (Mapped(kind, source, measure) for measure in _MEASURES if measure(held) == value)
    if name not in sent and name not in kind.links and number(value) and not instant(value):
        yield from _sums_and_products(kind, name, record, sent)
    for link_name, link in kind.links.items():
        if not link.many and link_name != name and (name in link.target.examples or name in kind.links):
            inherited = (
                each
                for each in link.target.links
                if link.target.links[each].target is getattr(kind.links.get(name), "target", None)
            )
            yield from (
                Mapped(kind, Source((link_name, each)))
                for each in (inherited if name in kind.links else [name])
                if not instant(value)
            )
        if not link.many and link_name != name and name in kind.links and kind.links[name].target is link.target:
            via = kind.links[name].via
            yield Mapped(kind, Source((link_name, via) if via else (link_name,)))


def _sums_and_products(kind: EntityType, name: str, record: Record, sent: set[str]) -> Iterator[Formula]:
    """Of two of the entity's numbers, or of one and a number of an entity that it links to."""
    own = [Source((each,)) for each in _amounts(kind) if each != name][:8]
    singles = [(each, link.target) for each, link in kind.links.items() if not link.many and each[0] != HIDDEN]
    linked = [Source((each, amount)) for each, target in singles[:4] for amount in _amounts(target)[:3]]
    for left, right in (*permutations(own, 2), *product(own, linked)):
        if left.path[0] in sent:
            yield from (Arithmetic(kind, left, right, each, record[name]) for each in (mul, add, sub))


def _amounts(kind: EntityType) -> list[str]:
    names = (name for name in kind.examples if name not in kind.key and name not in kind.links and name[0] != HIDDEN)
    return [name for name in names if number(kind.example(name)) is not None and not instant(kind.example(name))]


def _scaled(factor: float, is_whole: bool) -> Callable[[Json], Json]:
    return lambda value: (
        ABSENT if number(value) is None else round((number(value) or 0) * factor, None if is_whole else 6)
    )


def _holds(formula: Formula, name: str, cases: Sequence[Sample]) -> bool:
    """Right on two different values at least, and wrong on one text in three at most."""
    shown, wrong = set(), 0
    for record, store in cases:
        value = formula(record, store)
        wrong += value is not ABSENT and value != record[name]
        if wrong > (len(cases) // 3 if isinstance(record[name], str) else 0):
            return False
        if value == record[name] and not is_blank(value):
            shown.add(frozen(value))
    return len(shown) >= 2
