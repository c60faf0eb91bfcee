"""The secrets that the user gives with --env-secret."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.variables import filled
from pytest_envfidelity.credentials.kinds import folded

OPTION = "--env-secret"


class Supplied:
    """`[WHOSE:]NAME=VALUE` lines, with `${VARIABLE}` filled in. No error repeats a value."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._by_name: dict[str, dict[str, str]] = {}
        self.values: list[str] = []
        for line in lines:
            key, _, template = line.partition("=")
            whose, _, name = key.strip().rpartition(":")
            if not folded(name) or not template:
                remedy = "Write password='${VARIABLE}', with the name under which the probe sends the secret."
                raise InputError(OPTION, "a value is not NAME=VALUE", remedy)
            self.values.append(value := filled(template, OPTION))
            self._by_name.setdefault(folded(name), {})[whose] = value

    def get(self, name: str, owners: Collection[str]) -> str | None:
        """`owners` are the probe's file name, the caller's label and the call's other values, such as a user."""
        values = self._by_name.get(folded(name), {})
        return next((value for whose, value in reversed(values.items()) if whose and whose in owners), values.get(""))

    def __bool__(self) -> bool:
        return bool(self.values)
