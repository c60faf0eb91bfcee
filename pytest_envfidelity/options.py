"""Every option, declared once for pytest's command line, its ini file, the envfidelity command and the Python API.

Each pytest run loads this module, so it imports nothing of ours. `run/settings.py` checks the values.
"""

from typing import Any


class Option:
    def __init__(self, name: str, metavar: str, help: str, *, repeats: bool = False) -> None:
        """`metavar` is also the kind of value: a path, a number, choices joined by `|`, text, or none for a switch."""
        self.name, self.metavar, self.repeats = name, metavar, repeats
        self.help = f"{help} Repeatable." if repeats else help
        self.flag = "--probe" if name == "probes" else "--env-" + name.replace("_", "-")
        self.key = f"env_{name}"
        """The ini key, which is also the argparse destination."""
        self.is_path = metavar in ("PATH", "DIR")

    def argparse_keywords(self) -> dict[str, Any]:
        """None as the default lets a value from the ini file show through."""
        shared = {"dest": self.key, "default": None, "help": self.help}
        if not self.metavar:
            return {**shared, "action": "store_true"}
        return {**shared, "action": "append" if self.repeats else "store", "metavar": self.metavar}


OPTIONS = {
    option.name: option
    for option in (
        Option("probes", "PATH", "A recording of the real application, or a folder of them.", repeats=True),
        Option("evidence", "PATH", "The capture that the built-in environment learns from: HAR or REA Evidence."),
        Option("manifest", "PATH", "The tools, from REA or `envfidelity manifest`. Default: inferred."),
        Option(
            "origin",
            "URL",
            "Which origins of a recording are the application; * stands for host labels, or alone for every origin.",
            repeats=True,
        ),
        Option("strip_prefix", "PREFIX", "Take this start, such as /shop, off the recorded paths.", repeats=True),
        Option(
            "mode",
            "replay|confirmed|predict",
            "The built-in environment repeats recorded answers, also serves writes that the capture bears out "
            "(default with REA's manifest), or also guesses (default).",
        ),
        Option("recording", "PATH", "Check a second recording: a file, or a folder with the probes' file names."),
        Option("url", "URL", "Check a running agent environment (card, data/reset, MCP tools)."),
        Option("http", "URL", "Check a running HTTP server."),
        Option("app", "MODULE:FACTORY", "Check an ASGI or WSGI application, made anew for each probe."),
        Option("reset", "ACTION", "How to reset the server before a probe: a URL to POST to, a command, or none."),
        Option("send_header", "HEADER", "Send 'Name: value' with each call; ${NAME} reads a variable.", repeats=True),
        Option(
            "secret",
            "NAME=VALUE",
            "The value to send for a redacted password, key or placeholder; ${NAME} reads a variable.",
            repeats=True,
        ),
        Option("keep", "NAME", "Do not redact this member, query value, header or cookie.", repeats=True),
        Option("redact", "WHAT", "Also redact `email` addresses, `card` numbers, or this member.", repeats=True),
        Option("timeout", "SECONDS", "How long to wait for a server, or for the outcome of polls. Default: 30."),
        Option("ids", "named|inferred", "Map ids by field name only, or wherever the answers reveal them (default)."),
        Option("headers", "", "Compare all response headers, not just media type and Location."),
        Option("rules", "PATH", "A JSON file of rules for noise, such as `envfidelity learn-rules` writes."),
        Option("accepted", "PATH", "A JSON file of intended changes, which do not fail a step."),
        Option("known", "PATH", "The file of known disagreements, which run as strict xfail."),
        Option("update_known", "", "Write or update the file of --env-known from this run."),
        Option("fail_on", "minor|major|critical", "The least severity that fails a step. Default: minor."),
        Option("fail_under", "RATIO", "Let agreement decide the exit status: 0 at RATIO or above, 1 below."),
        Option("report", "PATH", "Write the report as JSON."),
        Option("markdown", "PATH", "Write a summary as Markdown."),
        Option("transcript", "DIR", "Write what the environment answered, one HAR file for each probe."),
        Option("force", "", "Let an output replace a file even where that loses something."),
        Option("baseline", "URL", "Take the expected answers from this running server."),
        Option("baseline_reset", "ACTION", "How to reset the baseline, as for --env-reset."),
        Option("baseline_ref", "REF", "Start this git revision, or merge-base, as the baseline."),
        Option("start", "COMMAND", "How to start a version for --env-baseline-ref, on {port} or $PORT."),
        Option("exact", "", "For two copies of one database: sequence ids exact, clocks within a window."),
        Option(
            "clock_window",
            "SECONDS",
            "How far apart two clocks may be under --env-exact, or else how old a database's seeding. Default: 3600.",
        ),
        Option("baseline_db", "URL", "The baseline's database, as an SQLAlchemy URL."),
        Option("db", "URL", "The environment's database, compared with the baseline's after each probe."),
        Option("db_include", "TABLE", "Compare only these tables; * is a wildcard.", repeats=True),
        Option("db_exclude", "TABLE", "Leave these tables out; * is a wildcard.", repeats=True),
        Option("db_max_rows", "N", "Report a larger table as not compared. Default: 10000."),
    )
}
