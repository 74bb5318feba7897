"""Prints the flash and the stack that the C codec of a message takes on a Cortex-M4."""

import argparse
import re
import subprocess
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

from datadump_gen import load_schema
from datadump_gen.backends import c_files, c_names
from datadump_gen.codec import find_message
from datadump_gen.writing import write_into

_COMPILER = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-Os", "-ffreestanding", "-std=c99"]


def deepest_stack(graph: str, function: str) -> int:
    """In bytes, from what gcc's -fcallgraph-info=su writes. Raises graphlib.CycleError if anything is recursive."""
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', graph)}
    callees: dict[str, set[str]] = {name: set() for name in frames}
    for caller, callee in re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph):
        callees[caller].add(callee)
    deepest: dict[str, int] = {}
    for name in TopologicalSorter(callees).static_order():
        deepest[name] = frames.get(name, 0) + max((deepest[each] for each in callees.get(name, ())), default=0)
    return deepest[function]


def _flash(directory: Path, kept: list[str]) -> int:
    """Code and constants, without memcpy and memset."""
    options = [
        "-nostdlib",
        f"-Wl,--gc-sections,--unresolved-symbols=ignore-all,-e,{kept[0]}",
        *(f"-u{each}" for each in kept),
    ]
    subprocess.run([*_COMPILER, *options, *directory.glob("*.o"), "-o", directory / "image"], check=True)
    return int(
        subprocess.check_output(["arm-none-eabi-size", directory / "image"], text=True).splitlines()[1].split()[0]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema", type=Path)
    schema = load_schema(parser.parse_args().schema)
    validate, encode = (c_names.function(find_message(schema), each) for each in ("validate", "encode"))
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_into(directory, c_files(schema.closure))
        options = ["-ffunction-sections", "-fdata-sections", "-fcallgraph-info=su", "-c"]
        subprocess.run([*_COMPILER, *options, *directory.glob("*.c")], cwd=directory, check=True)
        graph = "".join(map(Path.read_text, directory.glob("*.ci")))
        accessors = re.findall(r'title: "(\w+_(?:get|next|raw)_\w+)" label: "[^"]*bytes', graph)
        uses = {
            "validate": [validate],
            "and all views": [validate, *accessors],
            "and encode": [validate, *accessors, encode],
        }
        for use, kept in uses.items():
            stack = max(deepest_stack(graph, each) for each in kept)
            print(f"{use:14} {_flash(directory, kept):6,} bytes of flash {stack:5,} bytes of stack")


if __name__ == "__main__":
    main()
