"""The Jinja2 environment that every back end prints through."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from .. import layout, spelling
from .. import model as m
from . import c, c_codec, c_names, c_numbers, cpp, flatbuffers, markdown, protobuf, shape, text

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
    environment.globals.update(m=m, layout=layout, spelling=spelling, shape=shape, names=c_names, numbers=c_numbers)
    environment.filters.update(
        comment=text.comment,
        markdown=text.markdown,
        one_line=text.one_line,
        string_literal=text.string_literal,
        int_literal=cpp.int_literal,
        pascal=spelling.pascal,
        run_of=m.run_of,
        format_as=lambda value, form: form % value,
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
        "declare": c_names.Names().declare,
        "md": markdown.Markdown(schema),
        "pb": protobuf.Protobuf(schema),
        "fbs": flatbuffers.Fbs(schema),
    }
    printed = _environment().get_template(template).render({"schema": schema, **spellers, **context})
    return text.folded_c(printed) if template.startswith("c/") else printed


def render_c_source(schema: m.Schema, taken: set[str]) -> str:
    """`taken` holds the names that headers declare."""
    source = c_codec.Source(lambda macro, *args: str(getattr(helpers, macro)(*args)), taken)
    context = {"code": source, "has_rules": c_codec.has_rules}
    helpers = _environment().get_template("c/helpers.c.j2").make_module(context)
    return render("c/source.c.j2", schema, **context)
