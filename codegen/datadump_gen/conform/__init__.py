"""Holds a schema against a vendor's C or C++ header: sizes, offsets, bit positions and values."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from .. import model as m
from ..diagnostics import UsageError
from .compiler import CompileError, Compiler
from .findings import Conformance, Side, Unpaired, ours
from .header import Enumeration, Header, Record, Type, read_header
from .names import Map, key
from .structs import Context, StructPair
from .values import Values

__all__ = ["Conformance", "conform"]

_Pairable: TypeAlias = m.Struct | m.AbiStruct | m.Enum | m.Run


def _kind(declaration: m.Declaration) -> type[Type]:
    return Record if isinstance(declaration, m.Struct | m.AbiStruct) else Enumeration


def _bare(name: str) -> str:
    return name.rpartition("::")[2]


class _Comparison:
    def __init__(self, schema: m.Schema, compiler: Compiler, header: Header, names: Map) -> None:
        self._schema, self._compiler, self._header, self._names = schema, compiler, header, names
        self._result = Conformance()
        self._values = Values(self._result, names, header, compiler)
        self._pairs: list[tuple[m.Declaration, Type, str]] = []

    def run(self) -> Conformance:
        declarations = [each for file in reversed(self._schema.closure) for each in file.declarations]
        types = [each for each in declarations if isinstance(each, _Pairable)]
        partners: dict[m.Declaration, Type] = {each: found for each in types if (found := self._partner(each))}
        self._pairs = [(each, found, found.spelling) for each, found in partners.items()]
        context = Context(self._result, self._names, self._header.pointer_size, partners, self._imply)
        for declaration, type_, spelling in self._pairs:
            if isinstance(declaration, m.Struct | m.AbiStruct) and isinstance(type_, Record):
                StructPair(context, declaration, type_, spelling).compare()
            elif isinstance(declaration, m.Enum | m.Run) and isinstance(type_, Enumeration):
                self._values.pair_enum(declaration, type_)
        paired = {each for pair in self._pairs for each in pair[:2]} | context.merged
        for each in (each for each in declarations if each not in paired):
            if self._lacks_partner(each) and each.schema is self._schema:
                self._result.unpaired.append(Unpaired("schema", ours(each.name, each.span), is_member=False))
        for type_ in (each for each in self._header.types if each.names and each not in paired):
            if type_.file == self._compiler.header.name:
                self._result.unpaired.append(Unpaired("header", Side(type_.names[0], type_.where), is_member=False))
        self._names.refuse_unused()
        self._values.compare()
        return self._result

    def _imply(self, declaration: m.Declaration, type_: Type, expression: str) -> None:
        if isinstance(type_, _kind(declaration)) and all(pair[:2] != (declaration, type_) for pair in self._pairs):
            self._pairs.append((declaration, type_, type_.spelling or expression))

    def _partner(self, declaration: m.Declaration) -> Type | None:
        types = [each for each in self._header.types if isinstance(each, _kind(declaration))]
        wanted = self._names.get(declaration.name)
        if wanted and wanted.endswith("*"):
            return None
        if wanted:
            found = [each for each in types if wanted in each.names] or self._called(types, key(wanted))
            if not found:
                own = (each for each in types if each.file in self._header.own_files)
                raise self._names.unknown(declaration.name, (name for each in own for name in each.names))
        else:
            types = [each for each in types if each.file in self._header.own_files]
            name, prefixed = key(declaration.name), key(declaration.schema.c_prefix + declaration.name)
            found = self._called(types, name) or self._called(types, prefixed)
        found = [each for each in found if each.file == self._compiler.header.name] or found
        if len(found) > 1:
            choices = ", ".join(each.names[0] for each in found)
            raise UsageError(f"{declaration.name} could be any of {choices}; choose with --map {declaration.name}=NAME")
        return found[0] if found else None

    @staticmethod
    def _called(types: list[Type], wanted: str) -> list[Type]:
        """C ends the name of a type in _t, and that says nothing."""
        exact = [each for each in types if any(key(_bare(name)) == wanted for name in each.names)]
        return exact or [e for e in types if any(key(_bare(name).removesuffix("_t")) == wanted for name in e.names)]

    def _lacks_partner(self, declaration: m.Declaration) -> bool:
        """For one that no type is the partner of: the header may have macros instead."""
        if isinstance(declaration, m.Constant):
            return isinstance(declaration.value, int) and not self._values.pair_constant(declaration)
        if not isinstance(declaration, _Pairable):
            return False
        wanted = self._names.get(declaration.name)
        is_paired = isinstance(declaration, m.Enum | m.Run) and self._values.pair_loose(
            declaration, wanted and wanted[:-1]
        )
        if wanted and not is_paired:
            raise self._names.unknown(declaration.name, (each.name for each in self._header.constants))
        return not is_paired


def conform(
    schema: m.Schema,
    header: Path,
    pairs: Iterable[tuple[str, str]] = (),
    *,
    language: str | None = None,
    command: str = "",
    flags: Sequence[str] = (),
) -> Conformance:
    """`pairs` are as for Map. Without a `language`, a .h file is C if it compiles as C. All else is C++."""
    names, failures = Map(pairs), {}
    header.open("rb").close()  # for a plainer message than the compiler's
    for each in [language] if language else ["c", "c++"] if header.suffix.lower() in (".h", ".c") else ["c++"]:
        compiler = Compiler(header, each, command, tuple(flags))
        try:
            declared = read_header(compiler)
        except CompileError as error:
            failures[str(error)] = f"as {each.upper()}, {error}"
            continue
        return _Comparison(schema, compiler, declared, names).run()
    advice = "give what it needs with -I, -D or --compiler"
    raise UsageError(f"{header} does not compile: {'; '.join(failures.values())}; {advice}")
