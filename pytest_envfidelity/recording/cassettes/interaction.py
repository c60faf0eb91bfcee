"""What all cassette formats have in common."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pytest_envfidelity.core.jsonvalue import Json, as_text
from pytest_envfidelity.core.urls import Pairs


class Instance(dict[str, Json]):
    """The attributes of an object that was dumped as it stood, such as a multipart encoder."""


@dataclass(frozen=True)
class Message:
    headers: Pairs
    body: bytes | None
    """As the recorder stored it, so perhaps still packed. None if there was one that it did not store."""


@dataclass(frozen=True)
class Interaction:
    method: str
    url: str
    request: Message
    status: int | None
    response: Message
    recorded_at: str = ""


def text_of(value: Json) -> str:
    """A scalar as text. Ruby stores even header values as binary data."""
    if type(value) is str:
        return value
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return value.decode("latin-1")
    return "" if value is None or isinstance(value, (list, dict)) else as_text(value)


def bytes_of(value: Json) -> bytes | None:
    """A scalar as a body. Any other value is no body that we could send or compare."""
    if isinstance(value, (list, dict)):
        return None
    return value if isinstance(value, bytes) else text_of(value).encode("utf-8", "surrogatepass")


def headers_of(stored: Json) -> Pairs:
    """From a mapping to values or to lists of them, a list of pairs, or a list of lines."""
    return tuple((name, text_of(value)) for name, values in _named(stored) for value in _flat(values))


def _named(stored: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(stored, Instance):  # a dictionary that ignores case keeps each name beside its values
        stored = [pair for store in stored.values() if isinstance(store, dict) for pair in store.values()]
    if isinstance(stored, dict):
        yield from stored.items()
    for item in stored if isinstance(stored, list) else ():
        if isinstance(item, list) and len(item) == 2:
            yield text_of(item[0]), item[1]
        else:
            name, _, value = text_of(item).partition(":")
            yield name, value.strip()


def _flat(values: Json) -> list[Json]:
    if isinstance(values, list):
        return [value for item in values for value in _flat(item)]
    return [] if values is None or isinstance(values, dict) else [values]
