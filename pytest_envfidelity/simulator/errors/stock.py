"""The stock validation messages of common frameworks. One recorded message tells which framework speaks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.state.turn import Fault
from pytest_envfidelity.simulator.values import ABSENT, leaves, text

# By a framework's message and code for a missing member: its message and code for other faults.
_STOCK: Mapping[tuple[str, str], Mapping[str, tuple[str, str]]] = {
    ("Field required", "missing"): {
        "integer": ("Input should be a valid integer, unable to parse string as an integer", "int_parsing"),
        "number": ("Input should be a valid number, unable to parse string as a number", "float_parsing"),
        "boolean": ("Input should be a valid boolean, unable to interpret input", "bool_parsing"),
        "string": ("Input should be a valid string", "string_type"),
        "array": ("Input should be a valid list", "list_type"),
        "object": ("Input should be a valid dictionary", "dict_type"),
        "unknown-member": ("Extra inputs are not permitted", "extra_forbidden"),
    },
    ("This field is required.", "required"): {
        "integer": ("A valid integer is required.", "invalid"),
        "number": ("A valid number is required.", "invalid"),
        "boolean": ("Must be a valid boolean.", "invalid"),
        "string": ("Not a valid string.", "invalid"),
        "array": ('Expected a list of items but got type "str".', "not_a_list"),
        "blank": ("This field may not be blank.", "blank"),
        "null": ("This field may not be null.", "null"),
        "date": ("Date has wrong format. Use one of these formats instead: YYYY-MM-DD.", "invalid"),
        "choice": ('"{value}" is not a valid choice.', "invalid_choice"),
        "broken": ('Invalid pk "{value}" - object does not exist.', "does_not_exist"),
    },
    ("Missing data for required field.", ""): {
        "integer": ("Not a valid integer.", ""),
        "number": ("Not a valid number.", ""),
        "boolean": ("Not a valid boolean.", ""),
        "string": ("Not a valid string.", ""),
        "array": ("Not a valid list.", ""),
        "null": ("Field may not be null.", ""),
        "date": ("Not a valid date.", ""),
        "unknown-member": ("Unknown field.", ""),
    },
    **{
        (blank, "blank"): {
            "integer": ("is not a number", "not_a_number"),
            "number": ("is not a number", "not_a_number"),
            "date": ("is not a valid date", "invalid"),
            "choice": ("is not included in the list", "inclusion"),
            "duplicate": ("has already been taken", "taken"),
        }
        for blank in ("can't be blank", "cannot be blank")
    },
}


def restated(missing: Reply, fault: Fault) -> Reply | None:
    """The error for a missing member, turned into the same framework's error for this fault."""
    said = [value for _, value in leaves(missing.body) if isinstance(value, str)]
    for (message, code), others in _STOCK.items():
        if _topic(fault) in others and any(each.endswith(message) for each in said):
            new_message, new_code = others[_topic(fault)]
            new_message = new_message.replace("{value}", text(fault.value))
            return replace(missing, body=_swapped(missing.body, (message, new_message), (code, new_code), fault.value))
    return None


def _topic(fault: Fault) -> str:
    if fault.cause == "type" and fault.kind:
        example = fault.kind.example(fault.name)
        return "integer" if type(example) is int else type_name(example)
    return "null" if fault.value is None else "date" if fault.cause == "format" else fault.cause


def _swapped(value: Json, message: tuple[str, str], code: tuple[str, str], offending: Json) -> Json:
    if isinstance(value, dict):
        return {
            name: offending
            if name == "input" and offending is not ABSENT
            else _swapped(member, message, code, offending)
            for name, member in value.items()
        }
    if isinstance(value, list):
        return [_swapped(item, message, code, offending) for item in value]
    if isinstance(value, str) and value.endswith(message[0]):
        return value.removesuffix(message[0]) + message[1]
    return code[1] if code[0] and value == code[0] else value
