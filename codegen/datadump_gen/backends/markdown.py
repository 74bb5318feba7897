"""How the model is spelled in the reference pages."""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from .. import layout, spelling
from .. import model as m
from .text import markdown


@cache
def _offsets(struct: m.Struct) -> dict[m.Field, int]:
    offsets, end = {}, 0
    for field in struct.fields:
        offsets[field] = end
        if struct.length_of(field) or (size := layout.fixed_size(field.type)) is None:
            break
        end += size
    return offsets


@dataclass(frozen=True)
class Markdown:
    """Links as they are seen from the page of `schema`."""

    schema: m.Schema

    def page(self, schema: m.Schema) -> str:
        return quote(f"{schema.path.stem}.md")

    def link(self, declaration: m.Declaration) -> str:
        page = "" if declaration.schema is self.schema else self.page(declaration.schema)
        return f"[{declaration.name}]({page}#{declaration.name.lower()})"

    def type(self, type_: m.Type, phrase: str = "") -> str:
        named = (leaf.enum if isinstance(leaf, m.Enumerated) else leaf for leaf in m.leaves(type_))
        links = {each.name: self.link(each) for each in named if isinstance(each, m.Declaration)}
        return re.sub(r"\w+", lambda word: links.get(word[0], word[0]), markdown(phrase or spelling.phrase(type_)))

    def foreign(self, type_: object, phrase: str) -> str:
        """The phrase of a field in another format, which names at most the one declaration `type_`."""
        return phrase.replace(type_.name, self.link(type_)) if isinstance(type_, m.Declaration) else phrase

    def field(self, field: m.Field) -> str:
        return self.type(field.type, spelling.field_phrase(field))

    def number(self, value: int) -> str:
        """Nothing says whether a large constant is a quantity or a bit pattern, so it gets both forms."""
        return " = ".join(dict.fromkeys((str(value), spelling.number(value))))

    def offset(self, struct: m.Struct, field: m.Field) -> str:
        """Empty behind a field whose size varies."""
        return str(_offsets(struct).get(field, ""))

    def size(self, struct: m.Struct, field: m.Field) -> str:
        if length := struct.length_of(field):
            return f"by `{length.name}`"
        if (size := layout.fixed_size(field.type)) is not None:
            return str(size)
        return "the rest" if layout.is_greedy(field.type) else f"{layout.min_size(field.type)} or more"

    def attribute(self, attribute: m.Attribute, value: m.EnumValue) -> str:
        given = value.attributes.get(attribute.name, "")
        if isinstance(attribute.type, m.String) or isinstance(given, str):
            return markdown(str(given))
        return markdown(spelling.scalar(attribute.type, given))
