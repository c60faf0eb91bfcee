"""The HTML report of 10,000 steps, a tenth of them failing: is it under 25 MB, and does it open?

    python -m benchmarks.html_size CORPUS

The steps are the corpus's own exchanges, over and over. The environment is a copy of them in which every tenth
answer has changed.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.report.browser import CHROMIUM, offline_browser

LIMIT_MB = 25
STEPS_PER_PROBE = 100


def exchanges(corpus):
    """Those that got a JSON object, all moved to one origin."""
    for path in sorted(corpus.glob("*/probes/*.har")):
        for entry in json.loads(path.read_bytes())["log"]["entries"]:
            if (entry["response"]["content"].get("text") or "").startswith("{"):
                url = "http://app.test/" + entry["request"]["url"].split("/", 3)[3]
                yield {"request": entry["request"] | {"url": url}, "response": entry["response"]}


def altered(value, budget):
    """The value with its first few strings changed. Ids stay, or later calls would change with them."""
    if isinstance(value, dict):
        return {key: member if key.lower().endswith("id") else altered(member, budget) for key, member in value.items()}
    if isinstance(value, list):
        return [altered(item, budget) for item in value]
    return value + " (changed)" if isinstance(value, str) and next(budget, None) else value


def changed(entry):
    content = entry["response"]["content"]
    body = altered(json.loads(content["text"]), iter([True] * 5)) | {"added": True}
    return entry | {"response": entry["response"] | {"content": content | {"text": json.dumps(body)}}}


def write_probes(corpus, folder, steps):
    source = itertools.cycle(exchanges(corpus))
    for number in range(steps // STEPS_PER_PROBE):
        probe = list(itertools.islice(source, STEPS_PER_PROBE))
        twin = [changed(entry) if index % 10 == 9 else entry for index, entry in enumerate(probe)]
        for name, entries in (("probes", probe), ("twins", twin)):
            (folder / name).mkdir(exist_ok=True)
            (folder / name / f"{number:03}.har").write_text(json.dumps({"log": {"entries": entries}}), encoding="utf-8")


def open_last_failure(report):
    """Seconds until the page has loaded, and then until its last failing step shows both answers."""
    with offline_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(180_000)
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("#ef-list a")
        loaded = time.perf_counter()
        page.evaluate("[...document.querySelectorAll('.strip a.fails')].at(-1).click()")
        page.wait_for_selector("#ef-step .line.differs")
        return loaded - started, time.perf_counter() - loaded


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, metavar="PATH", help="Keep the page here.")
    arguments = parser.parse_args()
    if not CHROMIUM or not any(arguments.corpus.glob("*/probes/*.har")):
        parser.error("needs chromium on PATH, and a corpus with <app>/probes/*.har")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report = (arguments.keep or folder / "report.html").absolute()
        write_probes(arguments.corpus, folder, arguments.steps)
        options = ["--probe=probes", "--env-recording=twins", f"--html={report}", "--self-contained-html"]
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:randomly", *options]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if run.returncode != 1 or not report.exists():
            sys.exit(run.stdout[-2000:] + run.stderr)
        megabytes = report.stat().st_size / 1e6
        print(run.stdout.splitlines()[-1])
        print(f"size: {megabytes:.1f} MB (limit {LIMIT_MB})")
        print("loads in {:.1f} s; a failing step opens in {:.1f} s".format(*open_last_failure(report)))
    return int(megabytes >= LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
