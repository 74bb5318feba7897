"""How protobuf messages are spelled in C++ and in a .proto file."""

from dataclasses import dataclass

from .. import layout, spelling
from .. import model as m
from ..checks.names import default_namespace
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

    def package(self, schema: m.Schema) -> str:
        """Ends in the file's name, so that no two files share one."""
        words, own = schema.namespace.split("::"), default_namespace(schema.path)
        return ".".join(words if words[-1] == own else [*words, own])

    @property
    def _used(self) -> list[m.ProtoType]:
        return list(dict.fromkeys(field.type for message in self.schema.protobuf for field in message.fields))

    @property
    def enums(self) -> list[m.Enum]:
        """Every enum that the .proto file uses. It declares them all."""
        return [each for each in self._used if isinstance(each, m.Enum)]

    @property
    def imports(self) -> list[m.Schema]:
        owners = (each.schema for each in self._used if isinstance(each, m.ProtoMessage))
        return [schema for schema in dict.fromkeys(owners) if schema is not self.schema]

    def declaration(self, field: m.ProtoField) -> str:
        name = spelling.proto_type(field.type)
        if isinstance(field.type, m.ProtoMessage) and field.type.schema is not self.schema:
            name = f".{self.package(field.type.schema)}.{name}"
        return f"{field.label} {name} {field.name} = {field.number}".lstrip()
