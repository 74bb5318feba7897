"""How the model is spelled in the C header of an ABI."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import model as m
from ..spelling import snake


def _leaves(type_: m.Type) -> Iterator[m.Type]:
    inner = m.innermost(type_)
    if isinstance(inner, m.Signature):
        yield from (leaf for each in (inner.returns, *(arg.type for arg in inner.args)) for leaf in _leaves(each))
    elif isinstance(inner, m.Overlay):
        yield from (leaf for member in inner.members for leaf in _leaves(member.type))
    else:
        yield inner


@dataclass(frozen=True)
class C:
    schema: m.Schema

    @property
    def _used(self) -> list[m.Type]:
        types = [field.type for struct in self.schema.abi for field in struct.fields]
        return [leaf for each in (*types, *(f.signature for f in self.schema.functions)) for leaf in _leaves(each)]

    @property
    def enums(self) -> list[m.Enum]:
        """Every enum that the header needs. It declares them all under its own prefix, so it stands alone."""
        used = (each.enum for each in self._used if isinstance(each, m.Enumerated))
        return list(dict.fromkeys([*self.schema.enums, *used]))

    @property
    def included(self) -> list[m.Schema]:
        owners = (each.schema for each in self._used if isinstance(each, m.AbiStruct))
        return [schema for schema in dict.fromkeys(owners) if schema is not self.schema]

    def macro(self, *names: str) -> str:
        return "_".join(snake(name) for name in (self.schema.c_prefix, *names)).upper()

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
