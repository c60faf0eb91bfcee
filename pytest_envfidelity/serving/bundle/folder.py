"""Writing a bundle whole, and never over anything."""

from __future__ import annotations

import shutil
import uuid
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import write_atomically


def check_vacant(folder: Path) -> None:
    try:
        is_vacant = not any(folder.iterdir()) if folder.is_dir() else not (folder.exists() or folder.is_symlink())
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None
    if not is_vacant:
        raise InputError(folder, "exists and is not an empty folder", "Name a new one: a build replaces nothing.")


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    check_vacant(folder)
    # An empty folder that exists may be someone's working folder or a mount, so it is filled, not replaced.
    exists = folder.exists()
    draft = (folder if exists else folder.parent) / f".envfidelity-{uuid.uuid4().hex[:12]}.tmp"
    try:
        for name, content in files.items():
            write_atomically(draft / name, content)
        if exists:
            for entry in list(draft.iterdir()):
                entry.rename(folder / entry.name)
        else:
            draft.rename(folder)
    except InputError as error:
        raise InputError(folder, error.cause, error.remedy) from None
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _unwritable(folder: Path, reason: str | None) -> InputError:
    return InputError(folder, f"cannot be written ({reason})", "Check the path and its permissions.")
