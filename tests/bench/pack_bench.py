"""Dumps an ONNX model as files and as a pack, and compares their use of the disk."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path


def disk_used(store: str, model: Path, inputs: list[Path]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        command: list[str | Path] = ["datadump", "onnx", model, *inputs, "-o", scratch]
        subprocess.run(command, env=os.environ | {"DATADUMP_STORE": store}, stdout=subprocess.DEVNULL, check=True)
        return sum(512 * path.stat().st_blocks for path in Path(scratch).rglob("*"))


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-pack", description=__doc__)
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument("inputs", type=Path, nargs="+", help="an .npz for each step")
    options = parser.parse_args()
    files, pack = (disk_used(store, options.model, options.inputs) for store in ("files", "pack"))
    print(f"files {files / 1e6:.0f} MB, pack {pack / 1e6:.0f} MB, ratio {pack / files:.2f}")


if __name__ == "__main__":
    main()
