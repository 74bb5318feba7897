"""Runs libFuzzer on the hand-written readers: each target of tests/fuzz, seeded with its vectors."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path


def _seeds(fuzzer: Path) -> dict[str, list[Path]]:
    seeds = defaultdict(list)
    for line in subprocess.run([fuzzer], check=True, capture_output=True, text=True).stdout.splitlines():
        target, seed = line.split("\t")
        seeds[target].append(Path(seed))
    return seeds


def _fuzz(fuzzer: Path, target: str, seeds: list[Path], seconds: int) -> bool:
    corpus = fuzzer.parent / f"{target}.corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        shutil.copyfile(seed, corpus / f"seed-{number}")
    limits = [f"-max_total_time={max(seconds, 1)}", "-timeout=10", "-max_len=16384"]
    result = subprocess.run(
        [fuzzer, *limits, f"-artifact_prefix={fuzzer.parent / target}.", corpus],
        env=os.environ | {"DATADUMP_FUZZ_TARGET": target, "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    done = re.search(r"^Done (\d+) runs", result.stderr, re.MULTILINE)
    if result.returncode or not done:
        print(f"{result.stderr[-8000:]}\n{target}: FAILED; the input is in {fuzzer.parent}", file=sys.stderr)
        return False
    print(f"{target}: {int(done[1]):,} runs, no finding", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path, metavar="FUZZER")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="all by default")
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    args = parser.parse_intermixed_args()
    seeds = _seeds(args.fuzzer)
    if unknown := set(args.targets) - set(seeds):
        parser.error(f"no target {', '.join(sorted(unknown))}; there are {', '.join(sorted(seeds))}")
    passed = [_fuzz(args.fuzzer, target, seeds[target], args.seconds) for target in args.targets or sorted(seeds)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
