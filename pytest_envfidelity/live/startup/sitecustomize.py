"""Makes a version's Python import that version's code, however the project was installed.

This folder leads the PYTHONPATH of both servers, so each Python that they start runs this file first. That Python may
be another than ours, and older: use the standard library only.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import json
import os
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


class OwnCode:
    """Asks the other finders, and where they lead to the other checkout, or to a stale copy, leads to this one."""

    def __init__(self, own: Path, other: Path) -> None:
        self._own, self._other = own, other
        self._sources: dict[Path, dict[str, Path]] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        finders: list[object] = [*sys.meta_path]
        later = (getattr(finder, "find_spec", None) for finder in finders[finders.index(self) + 1 :])
        spec: importlib.machinery.ModuleSpec | None = next(
            filter(None, (find(name, path, target) for find in later if find)), None
        )
        if spec is None:
            return None
        if not (spec.has_location and spec.origin):
            folders = [*(spec.submodule_search_locations or ())]  # those of a namespace package
            if (own := [*map(self._own_folder, folders)]) != folders:
                spec.submodule_search_locations = own
            return spec
        found = Path(spec.origin)
        wanted = self._twin(found) or (None if path else self._source_of_stale_copy(found))
        if wanted is None:
            return spec
        # A module may have become a package, or the reverse.
        module = wanted.parent if wanted.stem == "__init__" else wanted.with_suffix("")
        for file in (wanted, module / "__init__.py", module.with_suffix(".py")):
            if file.is_file():
                return importlib.util.spec_from_file_location(name, file)
        if self._is_built(found):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r} in {self._own}; only {self._other} has it", name=name)

    def _twin(self, path: Path) -> Path | None:
        """Where this checkout would have a file of the other."""
        if not _INSTALL_FOLDERS.isdisjoint(path.parts) and not path.is_symlink():
            return None
        path = path.resolve()
        if self._other not in path.parents or self._own in path.parents:
            return None
        return self._own / path.relative_to(self._other)

    def _own_folder(self, folder: str) -> str:
        twin = self._twin(Path(folder))
        return str(twin) if twin and twin.is_dir() else folder

    def _is_built(self, file: Path) -> bool:
        """Whether git ignores it or leaves it to a submodule, so that no checkout has it."""
        if Path(os.__file__).resolve().parent in file.resolve().parents:  # a Python that lives in the repository
            return True
        import subprocess

        asked = ["git", "-C", str(self._other), "check-ignore", "--quiet", str(file.resolve())]
        return subprocess.run(asked, capture_output=True, check=False).returncode != 1

    def _source_of_stale_copy(self, found: Path) -> Path | None:
        """A plain `pip install .` copies one version's files. They serve only a version that has the same."""
        installed = found.parent if found.stem == "__init__" else found
        if installed.parent.name not in _INSTALL_FOLDERS:
            return None
        if installed.parent not in self._sources:
            self._sources[installed.parent] = self._installed_from_here(installed.parent)
        project = self._sources[installed.parent].get(installed.name)
        for folder in (project / "src", project, project / "lib") if project else ():
            source = folder / found.relative_to(installed.parent)
            if source.is_file():
                return source if _texts(folder / installed.name) != _texts(installed) else None
        return None

    def _installed_from_here(self, packages: Path) -> dict[str, Path]:
        """The project's folder in this checkout, for each name that was installed from either checkout."""
        projects = {}
        for note in packages.glob("*.dist-info/direct_url.json"):
            url = urlsplit(json.loads(note.read_bytes())["url"])
            origin = Path(unquote(url.path)[sys.platform == "win32" :]).resolve()
            top = next((top for top in (self._own, self._other) if top in (origin, *origin.parents)), None)
            if url.scheme == "file" and top and (record := note.with_name("RECORD")).is_file():
                # An archive, as tox builds, says nothing of the folder that it was made from.
                project = self._own / origin.relative_to(top) if origin.is_dir() else self._own
                for line in record.read_text(encoding="utf-8").splitlines():
                    projects[line.split(",")[0].split("/")[0]] = project
        return projects


def _texts(module: Path) -> dict[Path, bytes]:
    files = module.rglob("*.py") if module.is_dir() else [module]
    return {file.relative_to(module): file.read_bytes() for file in files}


def _run_the_hidden_sitecustomize() -> None:
    """Python runs only the first on its path, and the system or the project may have one too."""
    here = Path(__file__).parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != here]
    if importlib.machinery.PathFinder.find_spec(__name__):
        del sys.modules[__name__]
        importlib.import_module(__name__)


if __name__ == "sitecustomize":
    if checkouts := os.environ.get("ENVFIDELITY_CHECKOUTS"):
        sys.meta_path.insert(0, OwnCode(*map(Path, json.loads(checkouts))))
    _run_the_hidden_sitecustomize()
