"""A user's folder, in which the manual's commands run as they are written."""

import re
import shlex
import shutil
from glob import glob

from pytest_envfidelity.cli.main import main
from tests.docs import shop
from tests.environments.servers import asgi_server
from tests.serving.running import ENVFIDELITY, serving
from tests.support import har_entry, write_har


def recorded(motto):
    """What the shop answers, if `motto` is Upward."""
    milk, tea, jam = {"id": 1, "text": "milk"}, {"id": 2, "text": "tea"}, {"id": 2, "text": "jam"}
    return [
        har_entry("GET /api/notes", [milk]),
        har_entry("GET /api/motto", {"text": motto}),
        har_entry("POST /api/notes", tea, 201, sent={"text": "tea"}),
        har_entry("GET /api/notes/2", tea),
        har_entry("PATCH /api/notes/2", jam, sent={"text": "jam"}),
        har_entry("GET /api/notes", [milk, jam]),
    ]


class Project:
    """The probes agree with the shop. One step of each disagrees with the capture."""

    def __init__(self, pytester, capsys, cleanup):
        self.path, self.pytester = pytester.path, pytester
        self.printed = ""
        """By the last command."""
        self._capsys, self._cleanup, self._urls = capsys, cleanup, {}
        for place in (self.path, self.path / "recordings"):
            write_har(place / "capture.har", recorded("Onward"))
            for name in ("crud", "task", "errors"):
                write_har(place / "probes" / f"{name}.har", recorded("Upward"))
        shutil.copy(shop.__file__, self.path)

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(self.local(text), encoding="utf-8")

    def copy(self, source, *targets):
        for target in targets:
            (shutil.copytree if (self.path / source).is_dir() else shutil.copy)(self.path / source, self.path / target)

    def start_shop(self, port, database=":memory:"):
        """`port` is the one that the manual names. The shop takes a free one."""
        self._urls[port] = self._cleanup.enter_context(asgi_server(shop.create_app(database)))

    def start(self, line, port):
        """Run a command that keeps running and prints its URL, on a free port in place of `port`."""
        program, *words = shlex.split(re.sub(rf"--port[= ]{port}", "--port=0", self.local(line)))
        assert program == "envfidelity"
        server = self._cleanup.enter_context(serving(*words, command=ENVFIDELITY))
        self._urls[port] = server.url
        return server

    def local(self, text):
        """With our servers' URLs for the manual's. A port without one is an error, so no other server is called."""
        return re.sub(r"http://(?:localhost|127\.0\.0\.1):(\d+)", lambda found: self._urls[int(found[1])], text)

    def run(self, line):
        """The exit status. A status of 1 is a verdict, since errors fail the test."""
        program, *words = shlex.split(self.local(line), comments=True)
        words = [match for word in words for match in sorted(glob(word)) or [word]]  # noqa: PTH207
        self._capsys.readouterr()
        status = {"pytest": lambda: self.pytester.runpytest(*words).ret, "envfidelity": lambda: main(words)}[program]()
        self.printed = "".join(self._capsys.readouterr())
        print(self.printed)
        assert "no verdict" not in self.printed
        return status

    def run_all(self, lines):
        return [self.run(line) for line in lines]
