"""The passes that a loaded schema must get through. Whatever they accept, the back ends can print."""

from collections.abc import Iterator
from graphlib import CycleError

from .. import layout
from .. import model as m
from ..diagnostics import Diagnostic
from .abi import check_abi
from .names import check_file_names, check_names, check_namespaces
from .values import check_enums, check_mappings
from .wire import check_runs, check_structs


def _check_cycles(schema: m.Schema) -> Iterator[Diagnostic]:
    try:
        layout.definition_order(schema)
    except CycleError as error:
        cycle: list[layout.Composite] = error.args[1][::-1]
        route = " -> ".join(each.name for each in cycle)
        yield Diagnostic(cycle[0].span, f"'{cycle[0].name}' contains itself: {route}", "make one of the links 'bytes'")


def check_schemas(schemas: list[m.Schema]) -> Iterator[Diagnostic]:
    """`schemas` holds each file after those that it imports."""
    yield from check_file_names(schemas)
    yield from check_namespaces(schemas)
    cyclic: set[m.Schema] = set()
    for schema in schemas:
        yield from check_enums(schema)
        yield from check_mappings(schema)
        if cycles := list(_check_cycles(schema)):
            cyclic.add(schema)
            yield from cycles
        measurable = cyclic.isdisjoint(schema.closure)
        yield from check_names(schema, measurable=measurable)
        if measurable:
            yield from check_structs(schema)
            yield from check_runs(schema)
            yield from check_abi(schema)
