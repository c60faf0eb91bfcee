"""A user's command that runs in a session of its own with its output in a file."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO

from pytest_envfidelity.core.text import printable

_OUTPUT_SHOWN = 600


def last_words(output: IO[bytes]) -> str:
    """The end of what the command wrote, as one line."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_SHOWN))
    return printable(" ".join(output.read().decode("utf-8", "replace").split()))


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """End the shell and whatever it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second if only zombies are left
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
