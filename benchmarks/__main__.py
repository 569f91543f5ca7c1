"""Run the workloads beside their peers, each in a process of its own, and print a Markdown table."""

import argparse
import importlib
import json
import subprocess
import sys

from benchmarks.harness import OURS, WORKLOADS, peak, timed

for module in (
    "measuring",
    "testing",
    "trees",
    "preparing",
    "commands",
    "scale",
    "summaries",
    "experiments",
    "explaining",
    "kinds",
):
    importlib.import_module(f"benchmarks.{module}")


def in_new_process(*arguments):
    return json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks", *arguments]).splitlines()[-1])


def row(name, memory):
    target, times = in_new_process("--time", name)
    ours = times.pop(OURS)
    peer = min(times, key=times.get, default=None)
    peaks = [f"{in_new_process('--peak', name, who):,.0f}" for who in (OURS, peer) if who and memory]
    ratio = times[peer] / ours if peer else None
    verdict = "" if target is None else f"{target:g}x" + ("" if ratio >= target else " (missed)")
    rival = [f"{peer} {times[peer]:.3f}", f"{ratio:.3g}x"] if peer else ["", ""]
    return [name, f"{ours:.3f}", *rival, verdict, " / ".join(peaks)]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose name holds one of these")
    parser.add_argument("--no-memory", action="store_true", help="skip the runs that measure peak memory")
    parser.add_argument("--time", help=argparse.SUPPRESS)
    parser.add_argument("--peak", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time:
        race = WORKLOADS[options.time]()
        print(json.dumps([race.target, timed(race)]))
    elif options.peak:
        print(peak(WORKLOADS[options.peak[0]]().contenders[options.peak[1]]))
    else:
        print("| Workload | Seconds | Fastest peer | Ratio | Target | Peak MB, ours / peer |\n" + "|---" * 6 + "|")
        for name in WORKLOADS:
            if not options.words or any(word in name for word in options.words):
                print("| " + " | ".join(row(name, not options.no_memory)) + " |", flush=True)


main()
