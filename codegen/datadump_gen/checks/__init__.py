"""The passes that a loaded schema must get through. Whatever they accept, the back ends can print."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError

from .. import layout
from .. import model as m
from ..diagnostics import Diagnostic
from .abi import check_abi
from .flatbuffers import check_flat_namespaces, check_flatbuffers
from .names import check_file_names, check_names, check_namespaces
from .protobuf import check_protobuf
from .values import check_enums, check_mappings
from .wire import MAX_DEPTH, check_runs, check_structs, too_deep


def _check_nesting(schema: m.Schema, levels: dict[m.Declaration, int]) -> Iterator[Diagnostic]:
    """Later passes recurse through declarations. `levels` gathers how many lie below each."""
    try:
        order: dict[m.Declaration, Sequence[m.Declaration]] = {
            **{each: layout.parts(each) for each in layout.definition_order(schema)},
            **{each: each.parts for each in layout.proto_order(schema)},
            **{each: each.parts for each in layout.flat_order(schema)},
        }
    except CycleError as error:
        cycle: list[m.Declaration] = error.args[1][::-1]
        route = " -> ".join(each.name for each in cycle)
        yield Diagnostic(cycle[0].span, f"'{cycle[0].name}' contains itself: {route}", "make one of the links 'bytes'")
        return
    for each, parts in order.items():
        levels[each] = 1 + max((levels.get(part, 0) for part in parts), default=0)
        if levels[each] == 2 * MAX_DEPTH:  # a run and its struct are two levels, but one step of a path
            yield too_deep(each)


def check_schemas(schemas: list[m.Schema]) -> Iterator[Diagnostic]:
    """`schemas` holds each file after those that it imports."""
    yield from check_file_names(schemas)
    yield from check_namespaces(schemas)
    yield from check_flat_namespaces(schemas)
    unmeasurable: set[m.Schema] = set()
    levels: dict[m.Declaration, int] = {}
    for schema in schemas:
        yield from check_enums(schema)
        yield from check_mappings(schema)
        if faults := list(_check_nesting(schema, levels)):
            unmeasurable.add(schema)
            yield from faults
        measurable = unmeasurable.isdisjoint(schema.closure)
        yield from check_names(schema, measurable=measurable)
        if measurable:
            yield from check_structs(schema)
            yield from check_runs(schema)
            yield from check_abi(schema)
            yield from check_protobuf(schema)
            yield from check_flatbuffers(schema)
