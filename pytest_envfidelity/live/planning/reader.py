"""From a checked document to steps, with every placeholder accounted for."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.patterns import NOT_IN_HEADER
from pytest_envfidelity.live.planning.callers import Callers
from pytest_envfidelity.live.planning.document import Node
from pytest_envfidelity.live.planning.step import Fields, PlanStep
from pytest_envfidelity.live.planning.template import Slot, Template, has_own_braces, parse_template

_BODIES = ("json", "form", "body")
_SET_FOR_EACH_CALL = ("content-length", "transfer-encoding")
_BOOLEANS = ("True", "TRUE", "False", "FALSE")
# A reader of YAML or JSON would take these for null or a number, yet people also send them as text.
_AMBIGUOUS = {
    **dict.fromkeys(("Null", "NULL", "~"), "null"),
    **dict.fromkeys(("NaN", "Infinity", "-Infinity"), "a number"),
}
_NAMES_SUGGESTED = 50


class StepReader:
    """Reads the steps of one plan in their order."""

    def __init__(self, source: Path, shared_headers: Node | None) -> None:
        self.variables: dict[str, str] = {}
        """The environment variables that the steps use, by `$NAME`."""
        self._source = source
        self._shared_headers = _members(shared_headers)
        self._saved: dict[str, None] = {}
        self._needs: dict[str, None] = {}
        self._callers = Callers()

    def read(self, node: Node) -> PlanStep:
        given = _members(node)
        bodies = [name for name in _BODIES if name in given]
        if len(bodies) > 1:
            raise self._error(given[bodies[1]], f"the step has both {bodies[0]} and {bodies[1]}", "Keep one.")
        self._needs = {}
        path, _, query_string = given["path"].text.partition("?")
        step = PlanStep(
            line=node.line,
            name=given["name"].text if "name" in given else None,
            method=given["method"].text.strip().upper() if "method" in given else "GET",
            path=self._template(given["path"], path),
            query_string=self._template(given["path"], query_string),
            query=self._fields(given.get("query")),
            headers=tuple(self._headers(_members(given.get("headers")))),
            json=tuple(self._json(given["json"])) if "json" in given else None,
            form=self._fields(given["form"]) if "form" in given else None,
            body=self._template(given["body"]) if "body" in given else None,
            save=tuple((name, place.text) for name, place in _members(given.get("save")).items()),
            needs=tuple(self._needs),
        )
        self._saved |= dict.fromkeys(name for name, _ in step.save)
        return replace(
            step, jar=self._callers.jar_of(step, given["caller"].text.casefold() if "caller" in given else None)
        )

    def _headers(self, own: dict[str, Node]) -> Iterator[tuple[Template, Template]]:
        """A step's header replaces the plan's of that name, and an empty one sends none."""
        chosen = {name.lower(): (name, node) for name, node in (*self._shared_headers.items(), *own.items())}
        for lower_name, (name, node) in chosen.items():
            if lower_name in _SET_FOR_EACH_CALL:
                raise self._error(node, f"{name} is set for each call", "Leave it out.")
            template = self._template(node, node.text.strip())
            variables = (self.variables.get(slot.name, "").strip() for slot in template.slots)
            if NOT_IN_HEADER.search("".join((name, node.text.strip(), *variables))):
                raise self._error(node, f"the header {name} holds a line break or control character", "Remove it.")
            if template.parts:
                yield Template((name,)), template

    def _fields(self, node: Node | None) -> Fields:
        return tuple(
            (self._template(member, name), self._template(value))
            for name, member in _members(node).items()
            for value in ([member] if member.items is None else member.items)
        )

    def _json(self, node: Node) -> Iterator[str | Template]:
        if node.members is not None:
            yield "{"
            for index, (name, member) in enumerate(node.members.items()):
                yield from ("," * bool(index), _as_text(self._template(member, name)), ":")
                yield from self._json(member)
            yield "}"
        elif node.items is not None:
            yield "["
            for index, item in enumerate(node.items):
                yield "," * bool(index)
                yield from self._json(item)
            yield "]"
        elif node.text in _AMBIGUOUS and not node.quoted:
            remedy = f"Write {_AMBIGUOUS[node.text]} as JSON has it, or '{node.text}' in quotes for the text."
            raise self._error(node, f"{node.text} can be read in two ways", remedy)
        elif node.text in _BOOLEANS and not node.quoted:
            yield node.text.lower()
        else:
            yield node.text if node.is_literal else self._template(node)

    def _template(self, node: Node, text: str | None = None) -> Template:
        text = node.text if text is None else text
        own_braces = has_own_braces(text)
        return parse_template(text, lambda slot: self._is_placeholder(slot, node, own_braces))

    def _is_placeholder(self, slot: Slot, node: Node, own_braces: bool) -> bool:
        if slot.name.startswith("$"):
            if not os.environ.get(slot.name[1:]):
                remedy = f"Set it before the run, or write \\{slot.spelling} to send that text."
                raise self._error(node, f"the environment variable {slot.name[1:]} is not set", remedy)
            self.variables[slot.name] = os.environ[slot.name[1:]]
            return True
        if slot.name in self._saved:
            self._needs[slot.name] = None
            return True
        latest = (name for name, _ in zip(reversed(self._saved), range(_NAMES_SUGGESTED), strict=False))
        nearest = difflib.get_close_matches(slot.name[:100], [name[:100] for name in latest], n=1, cutoff=0.75)
        if own_braces and not nearest:  # such as GraphQL's {items{id}}
            return False
        remedy = f"Did you mean {{{nearest[0]}}}? If not, add" if nearest else "Add"
        remedy += f" it to the `save` of an earlier step, or write \\{slot.spelling} to send that text."
        raise self._error(node, f"no earlier step saves {slot.spelling}", remedy)

    def _error(self, node: Node, cause: str, remedy: str) -> InputError:
        return InputError(self._source, f"line {node.line}: {cause}", remedy)


def _members(node: Node | None) -> dict[str, Node]:
    return (node.members or {}) if node else {}


def _as_text(template: Template) -> Template:
    parts = (part._replace(as_text=True) if isinstance(part, Slot) else part for part in template.parts)
    return replace(template, parts=tuple(parts))
