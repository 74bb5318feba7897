"""The Jinja2 environment that every back end prints through."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from .. import layout, spelling
from .. import model as m
from . import c, cpp, flatbuffers, markdown, protobuf, text

PACKAGE = Path(__file__).resolve().parent.parent


def _instance_test(kind: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, kind)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PACKAGE / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(m=m, layout=layout, spelling=spelling, located_fields=cpp.located_fields)
    environment.filters.update(
        comment=text.comment,
        markdown=text.markdown,
        one_line=text.one_line,
        string_literal=text.string_literal,
        int_literal=cpp.int_literal,
        pascal=spelling.pascal,
        run_of=m.run_of,
    )
    # `field.type is Bits` in a template is isinstance(field.type, m.Bits).
    for name, kind in vars(m).items():
        if isinstance(kind, type):
            environment.tests[name] = _instance_test(kind)
    return environment


def render(template: str, schema: m.Schema, **context: object) -> str:
    spellers = {
        "cpp": cpp.Cpp(schema),
        "c": c.C(schema),
        "md": markdown.Markdown(schema),
        "pb": protobuf.Protobuf(schema),
        "fbs": flatbuffers.Fbs(schema),
    }
    return _environment().get_template(template).render(schema=schema, **spellers, **context)
