"""A git revision as the baseline: checked out, started beside the working tree, and removed again."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.live.checkouts import Checkouts
from pytest_envfidelity.live.processes import Version, free_ports, running
from pytest_envfidelity.live.signals import stop_signals_handled

MERGE_BASE = "merge-base"

_OPTION = "--env-baseline-ref"
_BASE_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# Inside a git hook these are set, and would make the checkout overwrite the user's own index.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")


@dataclass(frozen=True)
class Versions:
    ref: str
    """As given, or for a merge base also the branch that it is shared with."""
    commit: str
    baseline: Version
    current: Version

    @property
    def baseline_url(self) -> str:
        return self.baseline.url

    @property
    def url(self) -> str:
        return self.current.url


@contextmanager
def started_versions(ref: str, command: str, *, root: Path, timeout: float) -> Iterator[Versions]:
    """Run `command` in `root` and in the same folder of `ref`, until both answer. Leaves nothing behind."""
    root = root.resolve()
    top = Path(_git(root, "rev-parse", "--show-toplevel")).resolve()
    ref, commit = _resolve(root, ref)
    with stop_signals_handled(_interrupt), ExitStack() as stack:
        try:
            worktree = stack.enter_context(_checked_out(root, commit))
            folder = worktree / root.relative_to(top)
            if not folder.is_dir():
                cause = f"commit {commit[:12]} has no folder {root.relative_to(top).as_posix()}"
                raise InputError(_OPTION, cause, "Name a later revision.")
            baseline_port, port = free_ports(2)
            baseline, current = Version("baseline", baseline_port, folder), Version("current", port, root)
            checkouts = Checkouts(top, worktree)
            baseline_command = checkouts.baseline_command(command)
            servers = (
                stack.enter_context(running(baseline, baseline_command, checkouts.baseline_variables())),
                stack.enter_context(running(current, command, checkouts.current_variables())),
            )
            servers[0].wait_until_it_answers(f"the baseline (commit {commit[:12]})", timeout)
            servers[1].wait_until_it_answers("the working tree", timeout)
            yield Versions(ref, commit, baseline, current)
        finally:
            with stop_signals_handled(lambda: None):  # a second Ctrl-C must not cut the cleaning short
                stack.close()


def _interrupt() -> None:
    raise KeyboardInterrupt


def _resolve(root: Path, ref: str) -> tuple[str, str]:
    if ref != MERGE_BASE:
        if commit := _commit(root, ref):
            return ref, commit
        raise InputError(_OPTION, f"git knows no commit {ref!r}", "Name a branch, tag or commit, or fetch it first.")
    for branch in _BASE_BRANCHES:
        if _commit(root, branch):
            try:
                return f"{MERGE_BASE} with {branch}", _git(root, "merge-base", "HEAD", branch)
            except InputError:
                remedy = "In a shallow clone, run `git fetch --unshallow` first."
                raise InputError(_OPTION, f"HEAD shares no commit with {branch}", remedy) from None
    raise InputError(_OPTION, f"there is no base branch ({', '.join(_BASE_BRANCHES)})", "Fetch it, or name a revision.")


def _commit(root: Path, ref: str) -> str | None:
    try:
        return _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    except InputError:
        return None


@contextmanager
def _checked_out(root: Path, commit: str) -> Iterator[Path]:
    worktree = Path(tempfile.mkdtemp(prefix="envfidelity-baseline-")).resolve()
    try:
        _git(root, "-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--detach", str(worktree), commit)
        yield worktree
    finally:
        # Never `worktree prune`: that would also forget the user's own worktrees on a disk that is not mounted.
        with suppress(InputError):
            _git(root, "worktree", "remove", "--force", "--force", str(worktree))
        shutil.rmtree(worktree, ignore_errors=True)


def _git(folder: Path, *arguments: str) -> str:
    variables = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        raise InputError(_OPTION, f"git cannot be run ({error.strerror})", "Install it.") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise InputError(_OPTION, f"git failed ({said})", "Run from a git repository, or use --env-baseline=URL.")
    return os.fsdecode(done.stdout).strip()
