"""How constants, enums and an ABI are spelled in a C header."""

import re
from dataclasses import dataclass

from .. import model as m
from ..checks import libc_names
from ..spelling import number, snake


@dataclass(frozen=True)
class C:
    schema: m.Schema
    with_codec: bool = False  # then the header includes those of all imports

    @property
    def _used(self) -> list[m.Type]:
        return [leaf for each in self.schema.c_types for leaf in m.leaves(each)]

    @property
    def enums(self) -> list[m.Enum]:
        """Every enum that the header needs. It declares them all under its own prefix, so it stands alone."""
        used = (each.enum for each in self._used if isinstance(each, m.Enumerated))
        borrowed = (each for each in used if not (self.with_codec and each.schema.c_prefix == self.schema.c_prefix))
        return list(dict.fromkeys([*self.schema.enums, *borrowed]))

    @property
    def included(self) -> list[m.Schema]:
        if self.with_codec:
            return self.schema.imports
        owners = (each.schema for each in self._used if isinstance(each, m.AbiStruct))
        return [schema for schema in dict.fromkeys(owners) if schema is not self.schema]

    def macro(self, *names: str) -> str:
        return "_".join(snake(name) for name in (self.schema.c_prefix, *names)).upper()

    @property
    def guard(self) -> str:
        return self.macro(re.sub(r"[^A-Za-z0-9]+", "_", self.schema.path.stem), "h") + "_"

    def constant(self, type_: m.Int, value: int) -> str:
        """With the type that <stdint.h> gives its own limits. A cast would keep it out of an #if."""
        stem = f"{'' if type_.signed else 'U'}INT{type_.size * 8}"
        if value < 0:
            return f"{stem}_MIN" if value == type_.min else f"(-{stem}_C({number(-value)}))"
        return f"{stem}_C({number(value)})"

    def header(self, name: str) -> str:
        """The C form of a mapping's `include`."""
        return f"{name[1:]}.h" if name[:1] == "c" and name[1:] in libc_names.HEADERS else name

    def declare(self, type_: m.Type, declarator: str = "", *, const: bool = False) -> str:
        match type_:
            case m.Pointer(item, item_const):
                return self.declare(item, f"*{'const ' * const}{declarator}", const=item_const)
            case m.Array(item, count):
                return self.declare(item, f"{declarator}[{count}]")
            case m.Signature():
                return self.function(type_, f"(*{declarator})")
            case m.Int():
                name = f"{'' if type_.signed else 'u'}int{type_.size * 8}_t"
            case m.Float(size):
                name = "float" if size == 4 else "double"
            case m.Enumerated(enum):
                name = self.schema.c_prefix + enum.name
            case m.AbiStruct():
                name = type_.schema.c_prefix + type_.name
            case _:
                name = type_.name if isinstance(type_, m.Opaque) else "bool"
        return f"{'const ' * const}{name} {declarator}".rstrip()

    def function(self, signature: m.Signature, name: str) -> str:
        args = ", ".join(self.declare(arg.type, arg.name) for arg in signature.args)
        return self.declare(signature.returns, f"{name}({args or 'void'})")
