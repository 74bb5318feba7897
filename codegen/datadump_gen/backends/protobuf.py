"""How protobuf messages are spelled in C++."""

from dataclasses import dataclass

from .. import layout
from .. import model as m
from .cpp import Cpp


@dataclass(frozen=True)
class Protobuf:
    """Spells types as they are seen from `schema`."""

    schema: m.Schema

    def _value_type(self, type_: m.ProtoType) -> str:
        cpp = Cpp(self.schema)
        match type_:
            case m.ProtoNumber(name, values):
                return name if isinstance(values, m.Float) else cpp.value_type(values)
            case m.Enum() | m.ProtoMessage():
                return cpp.name(type_)
        return "std::string" if isinstance(type_, m.String) else "ddgen::protobuf::Borrowed"

    def member_type(self, field: m.ProtoField) -> str:
        value = self._value_type(field.type)
        return f"std::vector<{value}>" if field.repeated else f"std::optional<{value}>" if field.has_presence else value

    def codec(self, field: m.ProtoField) -> str:
        if isinstance(field.type, m.String | m.Bytes):
            return f"ddgen::protobuf::{'String' if isinstance(field.type, m.String) else 'Blob'}"
        template = field.numeric.coding.title() if field.numeric else "Nested"
        return f"ddgen::protobuf::{template}<{self._value_type(field.type)}>"

    def borrows(self, message: m.ProtoMessage) -> bool:
        return any(isinstance(field.type, m.Bytes) for each in layout.proto_reachable(message) for field in each.fields)
