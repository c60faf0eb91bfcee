"""How much of each application the built-in environment reproduces, in each mode.

    python benchmarks/agreement.py CORPUS... [--scorer score.py] [--mode MODE] [--only APP]

Each application's folder holds capture.har, probes/ and twins/. Ids are inferred, and no rules apply.

    scorer     steps reproduced, by the corpus's own scorer, which does not use our comparer
    ours       our agreement, and our agreement ignoring order
    confirmed  of the answers labelled confirmed, those that the scorer finds right
    self       the capture's reads, answered from the state with its writes applied
    learn      CPU seconds to build the environment
"""

import argparse
import importlib.util
import tempfile
import time
from collections import Counter
from pathlib import Path

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.environments.replay import ReplayEnvironment
from pytest_envfidelity.environments.simulated import simulated_environment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.coverage import coverage
from pytest_envfidelity.report.redacted import teach
from pytest_envfidelity.report.transcript import write_transcript

MODES = ("replay", "confirmed", "predict")


def load_scorer(path):
    spec = importlib.util.spec_from_file_location("score", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def measure(app, mode, scorer):
    capture = read_recording(app / "capture.har")
    manifest = infer_manifest([capture])
    started = time.process_time()
    environment = (
        ReplayEnvironment(capture, manifest) if mode == "replay" else simulated_environment(capture, manifest, mode)
    )
    counts = Counter(seconds=time.process_time() - started)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted((app / "probes").glob("*.har")):
            probe = read_recording(path)
            results[path.stem] = run_probe(probe, environment, manifest, CompareOptions(ids="inferred"))
            teach(redactor := Redactor(), results[path.stem])
            write_transcript(Path(folder) / path.name, results[path.stem], probe.origin, redactor)
        misses = scorer.score(app, Path(folder))
    for name, steps in results.items():
        for step in steps:
            right = not misses[name][step.step.ordinal]
            confirmed = step.answer is not None and step.answer.facts.source == "confirmed"
            counts.update(steps=1, scored=right, equal=step.equal, unordered=step.equal_ignoring_order)
            counts.update(confirmed=confirmed, confirmed_right=confirmed and right)
    if mode == "predict":
        own = coverage(capture, manifest)["reproduced"]["reads"]
        counts.update(reads=own["calls"], reads_right=own["equal"])
    return counts


def row(name, counts):
    def share(part, whole):
        return f"{counts[part] / counts[whole]:.1%}" if counts[whole] else "-"

    ours = f"{share('equal', 'steps')} / {share('unordered', 'steps')}"
    scored = f"{counts['scored']}/{counts['steps']} {share('scored', 'steps')}"
    confirmed = f"{share('confirmed_right', 'confirmed')} of {counts['confirmed']}"
    return f"{name:<16}{scored:>18}{ours:>17}{confirmed:>16}{share('reads_right', 'reads'):>8}{counts['seconds']:>8.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--scorer", type=Path, help="Default: tools/score.py beside the first corpus folder.")
    parser.add_argument("--mode", action="append", choices=MODES)
    parser.add_argument("--only", action="append", metavar="APP")
    args = parser.parse_args()
    scorer = load_scorer(args.scorer or args.corpus[0].resolve().parent / "tools" / "score.py")
    apps = [path.parent for corpus in args.corpus for path in sorted(corpus.glob("*/capture.har"))]
    for mode in args.mode or MODES:
        print(f"\n{mode:<16}{'scorer':>18}{'ours':>17}{'confirmed':>16}{'self':>8}{'learn':>8}")
        total = Counter()
        for app in (app for app in apps if not args.only or app.name in args.only):
            counts = measure(app, mode, scorer)
            total.update(counts)
            print(row(app.name, counts), flush=True)
        print(row("all", total))


if __name__ == "__main__":
    main()
