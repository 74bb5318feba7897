"""Times `datadump-gen decode` and `encode` on a dump info of 5 MB, in turn with the generator of another commit."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_OPERATORS = 10_700
_PAIRS = 3


def _description() -> dict[str, object]:
    shape = [1, 64, 56, 56]
    tensor = {
        "address_type": "raw",
        "region": {"address": 1 << 40, "size": 401408},
        "shape": shape,
        "original_shape": shape,
    }
    ops = [
        {"task_id": n, "name": f"backbone/conv2d_{n:07}", "type": "Conv2D", "inputs": [tensor] * 2, "outputs": [tensor]}
        for n in range(_OPERATORS)
    ]
    return {"model": {"action": "load"}, "model_name": "bench", "dump_path": "dumps", "ops": ops}


def _seconds(tree: Path, command: str, source: Path, target: Path) -> float:
    words = [sys.executable, "-m", "datadump_gen", command, tree / "schema/dump_info.yaml", source, "-o", target]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPATH": str(tree / "codegen"), "PYTHONPYCACHEPREFIX": str(target.parent / "bytecode")}
    start = time.perf_counter()
    subprocess.run(list(map(str, words)), env=environment, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as name:
        other = Path(name)
        archive = subprocess.check_output(["git", "archive", commit, "codegen", "schema"], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=other, check=True)
        text, blob = other / "info.json", other / "info.bin"
        text.write_text(json.dumps(_description()))
        _seconds(_ROOT, "encode", text, blob)
        for command, source, target in ("decode", blob, text), ("encode", text, blob):
            pairs = [[_seconds(tree, command, source, target) for tree in (_ROOT, other)] for _ in range(_PAIRS)]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            print(f"{command}: {ours:.1f} s, {theirs / ours:.1f} times as fast as {commit} ({theirs:.1f} s)")


if __name__ == "__main__":
    main()
