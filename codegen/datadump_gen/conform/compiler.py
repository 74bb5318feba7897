"""Asks the user's compiler about a header. It answers in debug information, so it may be a cross compiler."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..diagnostics import UsageError

_DEBUG_INFORMATION = "-c", "-gdwarf-4", "-fno-eliminate-unused-debug-types", "-fno-lto"
_ENTRY = re.compile(r" <(?P<depth>\d+)><(?P<id>\w+)>: Abbrev Number: \d+ \(DW_TAG_(?P<tag>\w+)\)")
_ATTRIBUTE = re.compile(r" +<\w+> +DW_AT_(?P<name>\w+) *: (\(.*?\): )?(?P<value>.*)")
_FILE = re.compile(r"^ +(\d+)\t\d+\t\d+\t\d+\t(.*)$", re.MULTILINE)
_LINE_MARKER = re.compile(r'# (?P<line>\d+) "(?P<file>.*)"(?P<flags>( \d)*)')
_MACRO = re.compile(r"#define (\w+) +\S")
_PROBE = "ddgen_probe_"


class CompileError(UsageError):
    pass


@dataclass(eq=False)
class Entry:
    """One node of DWARF. Names lack their DW_TAG_ and DW_AT_."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, attribute: str) -> int | None:
        """Read as 64 bits with a sign, since compilers store a negative number in several ways."""
        found = re.match(r"<?(-?(0x[0-9a-f]+|\d+))\b(?! byte block)", self.attributes.get(attribute, ""))
        return (int(found[1], 0) + (1 << 63)) % (1 << 64) - (1 << 63) if found else None


@dataclass
class DebugInformation:
    entries: dict[int, Entry]  # by what the attribute "type" holds; the first is the root
    files: dict[int, str]  # by what "decl_file" holds: names without a directory
    pointer_size: int
    big_endian: bool


def _run(command: Sequence[str | Path], source: str = "") -> str:
    try:
        done = subprocess.run(
            command, input=source, capture_output=True, errors="replace", env=os.environ | {"LC_ALL": "C"}, check=False
        )
    except OSError as error:
        raise UsageError(f"cannot start {command[0]}: {error.strerror}") from None
    if done.returncode:
        lines = done.stderr.splitlines() or [f"{command[0]} ended with status {done.returncode}"]
        raise CompileError(next((line for line in lines if "error" in line), lines[0]))
    return done.stdout


def _entries(listing: str) -> dict[int, Entry]:
    entries: dict[int, Entry] = {}
    parents: list[Entry] = []
    for line in listing.splitlines():
        if opened := _ENTRY.match(line):
            entries[int(opened["id"], 16)] = entry = Entry(opened["tag"])
            del parents[int(opened["depth"]) :]
            if parents:
                parents[-1].children.append(entry)
            parents.append(entry)
        elif parents and (attribute := _ATTRIBUTE.match(line)):
            parents[-1].attributes[attribute["name"]] = attribute["value"].strip()
    return entries


@dataclass(frozen=True)
class Compiler:
    header: Path
    language: str  # "c" or "c++"
    command: str = ""  # with any flags; by default $CC or $CXX
    flags: tuple[str, ...] = ()

    def _run(self, *options: str | Path, source: str = "") -> str:
        default = os.environ.get("CC" if self.language == "c" else "CXX") or ("cc" if self.language == "c" else "c++")
        try:
            words = shlex.split(self.command.strip() or default)
        except ValueError as error:
            raise UsageError(f"cannot read the compiler's command: {error}") from None
        included = (word for name in ("stddef.h", "stdint.h", self.header.absolute()) for word in ("-include", name))
        return _run([*words, *self.flags, "-w", "-x", self.language, *included, *options, "-"], source)

    def own_text(self) -> tuple[set[str], dict[str, str]]:
        """The names of the files that are not the system's, and where they define each macro without arguments."""
        files, macros, is_own, name, number = set(), {}, False, "", 0
        for line in self._run("-E", "-dD").splitlines():
            number += 1
            if marker := _LINE_MARKER.fullmatch(line):
                name, number = Path(marker["file"]).name, int(marker["line"]) - 1
                is_own = name == self.header.name or not ("3" in marker["flags"] or name.startswith("<"))
                files |= {name} if is_own else set()
            elif is_own and (macro := _MACRO.match(line)):
                macros[macro[1]] = f"{name}:{number}"
        return files, macros

    def debug_information(self, source: str = "", *options: str) -> DebugInformation:
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory, "header.o")
            anchor = "int ddgen_anchor = 1;\n"  # a compiler may describe nothing in a file that defines nothing
            self._run(*_DEBUG_INFORMATION, *options, "-o", output, source=anchor + source)
            listing = _run(["readelf", "--debug-dump=info,rawline", output])
            width, byte_order = output.read_bytes()[4:6]
        files = {int(index): Path(name).name for index, name in _FILE.findall(listing)}
        return DebugInformation(_entries(listing), files, pointer_size=4 * width, big_endian=byte_order == 2)

    def values(self, expressions: Sequence[str]) -> list[int | None]:
        """None for one that is no integer constant."""
        probes = (f"enum {{ {_PROBE}{index} = (long long)({each}) }};\n" for index, each in enumerate(expressions))
        try:
            found = self.debug_information("".join(probes), "-O1").entries.values() if expressions else ()
        except CompileError:
            half = len(expressions) // 2
            return [*self.values(expressions[:half]), *self.values(expressions[half:])] if half else [None]
        numbers = {each.name: each.number("const_value") for each in found if each.tag == "enumerator"}
        return [numbers.get(f"{_PROBE}{index}") for index in range(len(expressions))]
