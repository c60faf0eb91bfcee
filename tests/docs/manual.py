"""The examples on the pages of the manual, and a record of which ones a test has taken."""

import re
from collections import defaultdict

from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = {path.stem.replace("-", "_").lower(): path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}

# Outside a fence, code is a command if it starts with a program and has arguments. `envfidelity diff` is just a name.
_COMMAND = re.compile(r"(?:pytest|envfidelity [a-z-]+|python3?|pip|curl|git|[\w/]+\.py) \S")
_BENCHMARK = re.compile(r"python3? (?:-m )?benchmarks|[\w/]+\.py ")


class Page:
    """Examples by kind: a fence's language, `command`, or `install` and `benchmark` for commands that no test runs."""

    def __init__(self, name):
        self.text = PAGES[name].read_text(encoding="utf-8")
        self.tokens = MarkdownIt().enable("table").parse(self.text)
        self.untaken = defaultdict(list)
        for token in self.tokens:
            for command in _commands(token):
                self.untaken[_kind(command)].append(command)
            if token.type == "fence" and token.info not in ("sh", "console", "text"):  # `text` shows output
                self.untaken[token.info].append(token.content)

    def take(self, kind="command"):
        return self.untaken.pop(kind, [])

    def check_all_taken(self):
        left = {kind: found for kind, found in self.untaken.items() if kind not in ("install", "benchmark")}
        assert not left, f"no test runs these examples: {left}"


def _kind(command):
    return "install" if "pip install" in command else "benchmark" if _BENCHMARK.match(command) else "command"


def _commands(token):
    lines = token.content.replace("\\\n", " ").splitlines()
    if token.type == "fence" and token.info in ("sh", "console"):
        return lines if token.info == "sh" else [line[2:] for line in lines if line.startswith("$ ")]
    spans = [child.content for child in token.children or () if child.type == "code_inline"]
    return list(filter(_COMMAND.match, lines if token.type == "code_block" else spans))
