"""How the model is spelled in a .fbs file."""

from dataclasses import dataclass

from .. import model as m
from .. import spelling


@dataclass(frozen=True)
class Fbs:
    schema: m.Schema

    @property
    def namespace(self) -> str:
        """Below that of the schema's own C++, which has enums of the same names."""
        return f"{self.schema.namespace}::fb"

    @property
    def enums(self) -> list[m.Enum]:
        """Every enum that the file uses. It declares them all, so it stands alone."""
        types = (field.type for each in self.schema.flatbuffers for field in each.fields)
        return list(dict.fromkeys(each for each in types if isinstance(each, m.Enum)))

    def type(self, type_: m.FlatType) -> str:
        if isinstance(type_, m.Int):
            return f"{'' if type_.signed else 'u'}int{type_.size * 8}"
        return f"float{type_.size * 8}" if isinstance(type_, m.Float) else spelling.flat_type(type_)

    def field(self, field: m.FlatField) -> str:
        text = self.type(field.type)
        if field.count or field.label == "repeated":
            text = f"[{text}:{field.count}]" if field.count else f"[{text}]"
        if field.label == "optional":
            text += " = null"
        elif field.default is not None:
            text += f" = {spelling.flat_default(field)}"
        return f"{field.name}: {text}" + (f" ({', '.join(sorted(field.flags))})" if field.flags else "")
