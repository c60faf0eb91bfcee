"""The files of a bundle, worked out in full before any is written."""

from __future__ import annotations

import json
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from string import Template

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.core.files import write_atomically
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.core.version import __version__
from pytest_envfidelity.manifest.arguments import call_of
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.serving.bundle.wheel import own_wheel
from pytest_envfidelity.serving.service import Service

_CAPTURE, _MANIFEST = "capture.har", "manifest.json"
_PINNED = ("agentenv-framework-protocol", "mcp", "starlette", "uvicorn")
_STATEFUL = (
    "Writes change one state that all clients share. `/agentenv` offers `data/reset`, `data/add` and `data/get`."
)
_STATELESS = "Every answer is a recorded one, and no call changes a later answer."


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    """By their paths inside the bundle, with `/`."""
    service: Service
    """What its container will serve."""
    credential_places: list[str]
    """The names under which the capture had secrets, which the bundle's copy has not."""


def plan_bundle(
    name: str, capture: Recording, manifest: Manifest, redactor: Redactor, start: Callable[[Path, Path], Service]
) -> Bundle:
    """`start` makes the service from a capture file and a manifest file, as the bundle's command will."""
    capture.teach(redactor)
    exchanges = capture.own
    inputs = {
        _CAPTURE: jsonvalue.dumps(har_document(exchanges, capture.origin, redactor)),
        _MANIFEST: jsonvalue.dumps({**manifest_document(manifest), "name": name}, indent=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        for file_name, content in inputs.items():
            write_atomically(Path(folder, file_name), content)
        service = start(Path(folder, _CAPTURE), Path(folder, _MANIFEST))
    wheel_name, wheel = own_wheel()
    command = ["envfidelity", "serve", _CAPTURE, f"--env-manifest={_MANIFEST}", f"--env-mode={service.mode}"]
    read, status = _smoke_read(service)
    files = {
        "README.md": _filled(
            "README.md",
            name=name,
            version=__version__,
            wheel=wheel_name,
            shell_command=shlex.join(command),
            tools=counted(len(service.tools), "tool"),
            mode=service.mode,
            state=_STATEFUL if service.state else _STATELESS,
            records=counted(len(exchanges), "record"),
            evidence_id=capture.evidence_id,
        ),
        f"artifacts/check_{name}/verify.py": _filled(
            "verify.py", tool_count=len(service.tools), read=ascii(read), status=status
        ),
        f"envs/{name}/Dockerfile": _filled("Dockerfile", name=name, wheel=wheel_name, command=json.dumps(command)),
        f"envs/{name}/env.toml": f'environment_name = "{name}"\n'.encode(),
        f"envs/{name}/constraints.txt": _constraints(),
        f"envs/{name}/{wheel_name}": wheel,
        **{f"envs/{name}/{file_name}": content for file_name, content in inputs.items()},
        "tasks/smoke.json": _smoke_task(name),
    }
    return Bundle(dict(sorted(files.items())), service, redactor.names)


def _filled(template: str, **values: object) -> bytes:
    text = resources.files(__package__).joinpath("templates", f"{template}.txt").read_text(encoding="utf-8")
    return Template(text).substitute(values).encode()


def _smoke_read(service: Service) -> tuple[str | None, int | None]:
    """A read that needs no argument, a successful one if there is any, and the status that it answers."""
    fallback: tuple[str | None, int | None] = None, None
    for tool in service.tools.values():
        if tool.params or not service.is_read(tool):
            continue
        try:
            status = service.answer(call_of(tool, {})).status
        except (Refused, NotServed):
            continue
        if status < 300:
            return tool.name, status
        fallback = fallback if fallback[0] else (tool.name, status)
    return fallback


def _smoke_task(name: str) -> bytes:
    deploy = {"id": "env", "type": "deploy_env", "env_id": name, "sandbox_type": "local"}
    verify = {"id": "serve", "type": "env_outcome_verifier", "env_id": name, "file_artifact_id": f"check_{name}"}
    return jsonvalue.dumps([deploy, {**verify, "verifier_id": "serve"}], indent=True) + b"\n"


def _constraints() -> bytes:
    lines = ["# The server's libraries, at the versions that were installed where the bundle was built."]
    for library in _PINNED:
        lines += (f"{library}=={found.version}" for found in list(metadata.distributions(name=library))[:1])
    return "\n".join([*lines, ""]).encode()
