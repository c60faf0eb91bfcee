"""The body of a call or an answer."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, TypeAlias

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json

BodyKind: TypeAlias = Literal["none", "json", "text", "bytes", "deep", "unknown"]
"""`deep` is JSON nested past our limit. `unknown` is a body that was there but was not recorded."""

_SMALL = 1 << 16


@lru_cache(maxsize=256)
def media_type_of(content_type: str | None) -> str | None:
    """The lower-case `type/subtype` of a Content-Type value, if it has one."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    major, _, minor = media_type.partition("/")
    return media_type if major and minor else None


class Body:
    """Bytes and what they mean. Whatever parses as JSON is JSON, but for plain text such as the version `1.10`.

    A body is parsed or serialised on first use. Treat it and its `value` as immutable.
    """

    __slots__ = ("_data", "_kind", "_value", "content_type")

    def __init__(self, data: bytes | str = b"", content_type: str | None = None) -> None:
        if isinstance(data, str):
            data = data.encode("utf-8", "surrogatepass")
        elif not isinstance(data, (bytes, bytearray)):
            raise TypeError(f"a Body is made of bytes or text, not {type(data).__name__}; use Answer.json for JSON")
        self.content_type = content_type
        self._data: bytes | None = data
        self._kind: BodyKind | None = None
        self._value: Json = None

    @classmethod
    def of_json(cls, value: Json, content_type: str | None = "application/json") -> Body:
        """A JSON body that takes ownership of `value`."""
        body = cls(b"", content_type)
        body._data, body._kind, body._value = None, "json", value
        return body

    @classmethod
    def unknown(cls, content_type: str | None = None) -> Body:
        """A body that the recorder left out."""
        body = cls(b"", content_type)
        body._kind = "unknown"
        return body

    @property
    def kind(self) -> BodyKind:
        if self._kind is None:
            self._kind, self._value = _classify(self.data, self.is_labelled_text)
        return self._kind

    @property
    def value(self) -> Json:
        """The parsed value of a `json` body, the text of a `text` body, and otherwise None."""
        if self._kind is None:
            self._kind, self._value = _classify(self.data, self.is_labelled_text)
        return self._value

    @property
    def data(self) -> bytes:
        if self._data is None:
            self._data = jsonvalue.dumps(self._value)
        return self._data

    @property
    def text(self) -> str:
        """The bytes as UTF-8, with U+FFFD for what is not."""
        return self.data.decode("utf-8", "replace")

    @property
    def media_type(self) -> str | None:
        return media_type_of(self.content_type)

    @property
    def is_labelled_text(self) -> bool:
        media_type = self.media_type or ""
        return media_type.startswith("text/") and not media_type.endswith("json")

    def release(self) -> None:
        """Let go of the parsed value, which is many times the size of the bytes. It is parsed again if need be."""
        if self._data and self._kind == "json":
            self._kind = self._value = None

    def keep_value_only(self) -> None:
        """Let go of the bytes of a small JSON array or object. They are written again if need be, compactly.

        A scalar may be plain text, such as the version `1.10`, and the size of a large body decides how it is compared.
        """
        if isinstance(self.value, jsonvalue.CONTAINERS) and len(self._data or b"") < _SMALL:
            self._data = None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Body):
            return NotImplemented
        if self.kind != other.kind:
            return False
        return jsonvalue.same(self.value, other.value) if self.kind == "json" else self.data == other.data

    def __hash__(self) -> int:
        return hash(self.kind)

    def __repr__(self) -> str:
        return f"Body({self.kind}, {self.data[:80]!r})"


NO_BODY = Body()


def _classify(data: bytes, is_labelled_text: bool) -> tuple[BodyKind, Json]:
    if not data:
        return "none", None
    try:
        value = jsonvalue.loads(data, jsonvalue.MAX_DEPTH)
        return ("text", data.decode()) if is_labelled_text and _loses_its_spelling(value, data) else ("json", value)
    except RecursionError:
        return "deep", None
    except ValueError:
        try:
            return "text", data.decode()
        except UnicodeDecodeError:
            return "bytes", None


def _loses_its_spelling(value: Json, data: bytes) -> bool:
    """Many servers send JSON as text, so an object, an array or a bare id stays JSON."""
    if isinstance(value, jsonvalue.CONTAINERS):
        return False
    return isinstance(value, float) or jsonvalue.dumps(value) != data.strip()
