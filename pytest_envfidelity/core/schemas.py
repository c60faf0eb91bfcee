"""Checking a user's file against a JSON Schema that we ship, with one message that a person can act on."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut

if TYPE_CHECKING:
    from jsonschema import ValidationError


@cache
def load_schema(name: str) -> Json:
    """The document in `schemas/<name>.schema.json`."""
    return jsonvalue.loads(resources.files("pytest_envfidelity").joinpath(f"schemas/{name}.schema.json").read_bytes())


def check_document(
    document: Json, name: str, source: Path, locate: Callable[[Sequence[str | int]], str] = pointer.join
) -> None:
    """Raise InputError for the first place where `document` breaks the schema. `locate` words that place."""
    from jsonschema import Draft202012Validator, FormatChecker

    if jsonvalue.too_deep(document):
        raise InputError(source, f"nested past the limit of {jsonvalue.MAX_DEPTH} levels", "Name another file.")
    validator = Draft202012Validator(load_schema(name), format_checker=FormatChecker(["date"]))
    error = next(validator.iter_errors(document), None)
    if error is not None:
        keys, cause, remedy = _explain(error)
        where = locate(keys)
        raise InputError(source, f"{where}: {cause}" if where else cause, remedy)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question, or else all of them."""
    known = [choice for choice in choices if not choice.startswith("$")]
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(known)}."


def _explain(error: ValidationError) -> tuple[list[str | int], str, str]:
    keys: list[str | int] = list(error.absolute_path)
    schema: Json = error.schema
    rule: Json = error.validator_value
    value: Json = error.instance
    shown = cut(jsonvalue.dumps_text(value), 60)
    if schema.get("additionalProperties") is False and isinstance(value, dict):
        unknown = next((key for key in value if key not in schema.get("properties", {})), None)
        if unknown is not None:
            return [*keys, unknown], f"unknown member {unknown!r}", suggestion(unknown, schema.get("properties", {}))
    if error.validator == "enum":
        return keys, f"{shown} is not a choice", suggestion(str(value), map(str, rule))
    if error.validator == "const":
        return keys, f"{shown} cannot be used", schema.get("description", f"Write {jsonvalue.dumps_text(rule)}.")
    if error.validator == "format":
        return keys, f"{shown} is not a date", "Write it as YYYY-MM-DD."
    if error.validator == "type":
        return keys, f"{shown} has the wrong type", f"Expected: {rule if isinstance(rule, str) else ' or '.join(rule)}."
    if error.validator == "anyOf" and all(choice.keys() == {"required"} for choice in rule):
        names = ", ".join(name for choice in rule for name in choice["required"])
        return keys, "a member is missing", f"Give at least one of: {names}."
    return keys, cut(error.message, 200), schema.get("description", "Correct it.")
