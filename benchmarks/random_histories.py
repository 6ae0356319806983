"""Random sequences of ordinary actions on small studies, judged by an independent oracle.

    python benchmarks/random_histories.py [--first 0] [--count 200] [--shorten]
    python benchmarks/random_histories.py --first SEED --steps 0,2,5

Prints each failure and, at the end or on Ctrl-C, how many sequences failed and reached what. Exits
1 if any failed. The player and oracle are in tests/model_based. TMPDIR=/dev/shm spares the disk.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", OMP_NUM_THREADS="1")

from model_based.player import make_template, play, shortened


def tally(template, seeds, *, shorten):
    failures, reached, played, began = defaultdict(list), Counter(), 0, sum(os.times()[:4])
    with suppress(KeyboardInterrupt):
        for seed in seeds:
            outcome = play(template, seed)
            played += 1
            reached.update(outcome.reached)
            if outcome.violation:
                failures[outcome.violation.kind].append(seed)
                print(shortened(template, outcome) if shorten else outcome, end="\n\n", flush=True)
    seconds = (sum(os.times()[:4]) - began) / max(played, 1)
    print(f"{played} sequences, at {seconds:.2f} CPU seconds each with git's.\nReached:")
    for what, count in reached.most_common():
        print(f"{count:>6}  {what}")
    print(f"Failed: {sum(map(len, failures.values()))}")
    for kind, failed in sorted(failures.items()):
        print(f"{len(failed):>6}  {kind}: seeds {', '.join(map(str, failed))}")
    return bool(failures)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many seeds to play")
    parser.add_argument("--steps", help="replay these steps of the first seed, as in 0,2,5")
    parser.add_argument("--shorten", action="store_true", help="drop a failure's needless steps")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        template = make_template(Path(folder) / "template")
        if options.steps:
            outcome = play(template, options.first, list(map(int, options.steps.split(","))))
            print(outcome)
            return bool(outcome.violation)
        seeds = range(options.first, options.first + options.count)
        return tally(template, seeds, shorten=options.shorten)


if __name__ == "__main__":
    sys.exit(main())
