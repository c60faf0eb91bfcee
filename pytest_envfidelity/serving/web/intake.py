"""Where the document of a `data/add` comes from. No error repeats a URI or any content."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from agentenv_protocol import types
from anyio import to_thread

from pytest_envfidelity.core import files
from pytest_envfidelity.core.body import media_type_of
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError, Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.wire.target import Target, parse_url

MAX_STATE_BYTES = 32 << 20

_OPTION = "--allow-data-from"
_DOWNLOAD_SECONDS = 30


class Intake:
    """`allowed` are the folders and origins that a file part's URI may name. By default there are none."""

    def __init__(self, allowed: Sequence[str] = ()) -> None:
        self._origins = {origin_of(str(parse_url(place, _OPTION))) for place in allowed if "://" in place}
        self._folders = [Path(place).expanduser().resolve() for place in allowed if "://" not in place]
        for folder in self._folders:
            if not folder.is_dir():
                raise InputError(_OPTION, f"{folder} is not a folder", "Give a folder, or an origin as a URL.")

    async def document(self, params: Json) -> Json:
        """Raises `Refused` for a request that is wrong, and `EnvironmentFailure` for a download that fails."""
        try:
            (part,) = types.AddDataRequest.model_validate(params).parts
        except ValueError:  # pydantic's error is one too
            part = None
        if isinstance(part, types.DataPart):
            return part.data
        if not isinstance(part, types.FilePart):
            raise Refused("data/add takes exactly one part, of kind data or file")
        if part.file.mimeType is not None and media_type_of(part.file.mimeType) != "application/json":
            raise Refused("the file's mimeType must be application/json")
        try:
            content = await to_thread.run_sync(self._content, part.file, abandon_on_cancel=True)
            return files.parse_json(files.as_utf8(content, "file", MAX_STATE_BYTES), "file")
        except InputError as error:
            raise Refused(f"the file cannot be used: {error.cause}") from None

    def _content(self, file: types.FileWithBytes | types.FileWithUri) -> bytes:
        try:
            if isinstance(file, types.FileWithBytes):
                return base64.b64decode(file.bytes, validate=True)
            if path := self._allowed_file(file.uri):
                return files.read_bytes(path, MAX_STATE_BYTES)
            # The same parser checks the origin and makes the request, so the two cannot disagree.
            if self._origins and origin_of(str(url := httpx.URL(file.uri))) in self._origins:
                return _download(url)
        except (ValueError, OSError, RuntimeError, httpx.InvalidURL):
            raise Refused("the file has neither valid base64 bytes nor a usable uri") from None
        raise Refused(f"this server reads no file or URL at that uri; send the bytes, or start it with {_OPTION}")

    def _allowed_file(self, uri: str) -> Path | None:
        parts = urlsplit(uri)
        is_local = parts.scheme == "file" and parts.netloc in ("", "localhost") and not parts.path.startswith("//")
        if not self._folders or not is_local:
            return None
        path = Path(url2pathname(parts.path)).resolve()
        if not any(path.is_relative_to(folder) for folder in self._folders):
            return None
        if not path.is_file():  # reading a pipe would never end
            raise Refused("the uri names no regular file")
        return path


def _download(url: httpx.URL) -> bytes:
    content = io.BytesIO()
    try:
        with closing(Target(url, _DOWNLOAD_SECONDS)) as target, target.stream(httpx.Request("GET", url)) as opened:
            response, chunks = opened
            for chunk in chunks if response.is_success else ():
                content.write(chunk)
                if content.tell() > MAX_STATE_BYTES:
                    raise Refused(f"the file holds more than the limit of {MAX_STATE_BYTES >> 20} MiB")
    except EnvironmentFailure:
        raise EnvironmentFailure("the download failed or timed out") from None
    if not response.is_success:
        raise EnvironmentFailure(f"the download answered status {response.status_code}")
    return content.getvalue()
