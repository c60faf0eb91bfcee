"""What a field's recorded values have in common."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.simulator.values import frozen, is_blank, is_date, is_scalar, number, text

_PATTERNS = (re.compile(r"[^@\s]+@[^@\s]+"), re.compile(r"#?(?:[0-9a-fA-F]{3}){1,2}"), re.compile(r"\w+://\S+"))
_KEY_FORMS = (re.compile(r"\d+"), UUID, re.compile(r"[0-9a-f]{24}"))
_IDENTIFIER = re.compile(r"[^\s!]+")


class Profile:
    def __init__(self, values: Sequence[Json]) -> None:
        self.values = values
        self.example: Json = next((value for value in values if not is_blank(value)), None)
        """A value that is not blank, if there is one."""
        self.is_date = is_date(self.example)

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset(map(type_name, self.values))

    @cached_property
    def is_mixed(self) -> bool:
        """Whether the values are of several types, not counting null and fractions."""
        return len(set(map(type, self.values)) - {float, type(None)}) > 1

    @cached_property
    def texts(self) -> list[str]:
        return [each for each in self.values if each and isinstance(each, str)]

    @cached_property
    def choices(self) -> frozenset[Json]:
        """The scalar values, and the scalar members of those that are objects."""
        members = (member for each in self.values if isinstance(each, dict) for member in each.values())
        return frozenset(filter(is_scalar, (*self.values, *members)))

    @cached_property
    def lengths(self) -> list[int]:
        """Of the texts, in rising order."""
        return sorted(map(len, self.texts))

    @cached_property
    def numbers(self) -> list[float]:
        """In rising order."""
        return sorted(found for each in self.values if (found := number(each)) is not None)

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """The well-known forms that all texts have."""
        return [each for each in _PATTERNS if self._all_match(each)]

    @cached_property
    def address_patterns(self) -> list[re.Pattern[str]]:
        """The same for a field by which calls address an entity."""
        return [*self.patterns, _IDENTIFIER] if self._all_match(_IDENTIFIER) else self.patterns

    def _all_match(self, pattern: re.Pattern[str]) -> bool:
        return len(self.texts) > 2 and all(map(pattern.fullmatch, self.texts))

    @cached_property
    def key_forms(self) -> list[re.Pattern[str]]:
        """The usual forms of ids that the example has."""
        return [each for each in _KEY_FORMS if each.fullmatch(text(self.example))]

    @cached_property
    def are_amounts(self) -> bool:
        """Numbers, or decimals in quotes. Whole numbers in quotes may be codes."""
        present = [each for each in self.values if each is not None]
        return 0 < len(self.numbers) == len(present) and all("." in each for each in self.texts)

    @cached_property
    def are_distinct(self) -> bool:
        spelled = [text(each) for each in self.values if each]
        return len(set(spelled)) == len(spelled) > 2

    @cached_property
    def are_few(self) -> bool:
        """Whether values recur, as states do."""
        return 2 * self.variety <= len(self.values)

    @cached_property
    def variety(self) -> int:
        """How many different values there are."""
        return len(set(map(frozen, self.values)))

    @cached_property
    def is_constant(self) -> bool:
        return len(self.values) > 2 and all(each == self.values[0] for each in self.values)

    @cached_property
    def has_one_length(self) -> bool:
        return len({len(text(each)) for each in self.values if each}) == 1


NO_VALUES = Profile(())
