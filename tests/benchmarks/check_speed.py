"""A whole `mcspec check` beside the usual course check, which trains the same learner on Blackjack; and a class.

python tests/benchmarks/check_speed.py [--episodes 2000000] [--classes 100 1000]
"""

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
# A class is these, in turn, with the verdict that each must get.
SUBMISSIONS = (("right.py", "pass"), ("by_episode.py", "fail"), ("right.py", "pass"), ("as_printed.py", "fail"))


def checking(paths, verdicts):
    start = time.perf_counter()
    words = [sys.executable, "-m", "mcspec_check", "check", *paths, "--jobs", "2", "--json"]
    done = subprocess.run(words, capture_output=True)
    seconds = time.perf_counter() - start
    found = [subject["verdict"] for subject in json.loads(done.stdout)["subjects"]]
    if found != verdicts:
        raise SystemExit(f"{sum(a != b for a, b in zip(found, verdicts, strict=True))} verdicts are wrong")
    return seconds


def training(episodes):
    """Start-up is left out, which favours the course check."""
    train, env = runpy.run_path(str(EXAMPLES / "right.py"))["train"], gymnasium.make("Blackjack-v1")
    start = time.perf_counter()
    train(env, episodes, 0.1)
    return time.perf_counter() - start


def grading(size):
    with tempfile.TemporaryDirectory() as folder:
        names, verdicts = zip(*(SUBMISSIONS[i % len(SUBMISSIONS)] for i in range(size)), strict=True)
        paths = [Path(folder, f"{i}.py") for i in range(size)]
        for path, name in zip(paths, names, strict=True):
            path.write_bytes((EXAMPLES / name).read_bytes())
        return checking(paths, list(verdicts))


def main(episodes=2_000_000, classes=(100, 1000)):
    one = statistics.median(checking([EXAMPLES / "right.py"], ["pass"]) for _ in range(7))
    print("| Job | Seconds | |\n|---|---|---|")
    print(f"| `mcspec check` of one learner, with start-up (median of 7) | {one:.2f} | |", flush=True)
    course = training(episodes)
    print(f"| Training it for {episodes:,} Blackjack episodes | {course:.1f} | {course / one:.0f} times as long |")
    for size in classes:
        seconds = grading(size)
        share = f"{seconds / size:.2f} s each, {seconds / size / one:.2f} of a check by itself"
        print(f"| {size:,} submissions, half of them wrong, `--jobs 2` | {seconds:.1f} | {share} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--episodes", type=int, default=2_000_000)
    parser.add_argument("--classes", type=int, nargs="*", default=(100, 1000), metavar="SIZE")
    main(**vars(parser.parse_args()))
