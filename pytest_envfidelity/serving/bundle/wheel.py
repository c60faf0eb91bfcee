"""A wheel of this package, packed from the installed copy.

That works alike for a release, a git install and an editable one, and needs neither a network nor a build tool.
"""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

from pytest_envfidelity.core.errors import InputError

DISTRIBUTION = "pytest-envfidelity"

_WHEEL = f"Wheel-Version: 1.0\nGenerator: {DISTRIBUTION}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_UNIX, _REGULAR_FILE = 3, 0o100644 << 16


def own_wheel() -> tuple[str, bytes]:
    """The file name and the content. The same installed files give the same bytes."""
    try:
        installed = metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise InputError(DISTRIBUTION, "is not installed, so it cannot be packed", "Install it with pip.") from None
    stem = f"pytest_envfidelity-{installed.version}"
    members = _package_files()
    licences = (f"licenses/{name}" for name in installed.metadata.get_all("License-File", []))
    for name in ("METADATA", "entry_points.txt", *licences):
        if (text := installed.read_text(name)) is not None:
            members[f"{stem}.dist-info/{name}"] = text.encode()
    members[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    members[record] = "".join([*(_record_line(*member) for member in members.items()), f"{record},,\n"]).encode()
    return f"{stem}-py3-none-any.whl", _zipped(members)


def _package_files() -> dict[str, bytes]:
    package = Path(__file__).parents[2]
    paths = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*") if path.is_file()}
    return {
        name: paths[name].read_bytes() for name in sorted(paths) if "/__pycache__/" not in name and "/." not in name
    }


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def _zipped(members: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, not now
            entry.create_system, entry.external_attr = _UNIX, _REGULAR_FILE  # the same on every system
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
