"""Which nodes of the model a dumped operator stands for, and which dumped tensors they read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import onnx

from datadump import _native
from datadump.onnx._graph import values_read_by
from datadump.onnx._model import Model

# They compute nothing.
_INPUT_TYPES = ("Data", "RefData")
_PASSIVE_TYPES = (*_INPUT_TYPES, "Const", "Constant", "FileConstant", "Variable", "NetOutput")
_MOST_FUSED = 16  # nodes that are tried after an operator's own
_NARROW_INTEGERS = ("int4", "int8", "uint8", "qint8", "quint8")
_QUANTISED = "it computes on quantised values, which the model does not have"


class UncheckableError(Exception):
    """Says why an operator cannot be run again."""


@dataclass(frozen=True, kw_only=True)
class Operand:
    number: int  # among all tensors of the run
    index: int
    slot: str
    dtype: str
    unit: float  # of rounding; 0 for integers
    obstacle: str  # why its values cannot be used, if so
    origin_name: str | None = None
    origin_index: int = 0
    source: int | None = None  # the output that this input was read from


@dataclass(frozen=True, kw_only=True)
class Operator:
    number: int
    name: str
    type: str
    occurrence: int
    is_selected: bool
    is_conversion: bool
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    sources: tuple[int, ...]  # the outputs that it reads, also where its inputs were not dumped


@dataclass
class Part:
    """The nodes between an operator's inputs and its outputs."""

    operator: Operator
    outputs: list[tuple[str, Operand]]
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    inputs: dict[str, list[Operand]] = field(default_factory=dict)  # the tensors that hold each value, the best first
    weights: dict[str, Operand | None] = field(default_factory=dict)  # with the input that holds it, if that is known
    is_conversion: bool = False  # the compiler added it, and its one node is made up
    why_not_whole: str = ""  # if it lacks some of the operator's outputs


class Step:
    """One run of the model. Ask for the parts of its operators in their order."""

    def __init__(self, model: Model, operators: Sequence[Operator], fused_up_to: Mapping[int, str]) -> None:
        """`fused_up_to` has, by operator, what find_fusion() gave in an earlier pass."""
        self._model = model
        self._outputs = {output.number: output for operator in operators for output in operator.outputs}
        self._values: dict[int, str] = {}  # by the number of an output
        self._foreign: set[int] = set()  # outputs that are none of the model's values
        self._quantised: set[int] = set()  # those of them that are quantised, or computed from such
        self._last_quantised = -1
        self._latest: dict[str, Operand] = {}
        self._claims = {operator.number: dict(self._claims_of(operator)) for operator in operators}
        self._give_shared_values_to_the_last(operators)
        self._claims |= {each.number: {0: fused_up_to[each.number]} for each in operators if each.number in fused_up_to}
        sources = [operator for operator in operators if operator.type in _INPUT_TYPES]
        if len({source.name for source in sources}) == len(model.inputs) == 1:
            self._claims |= {source.number: {0: model.inputs[0]} for source in sources}

    def is_known(self, operator: Operator) -> bool | None:
        """Whether the model has it. None for what a compiler adds to any model."""
        if self._is_added_conversion(operator) or operator.type in _PASSIVE_TYPES:
            return None
        return any(self._claims_of(operator)) or self._own_node(operator) is not None

    def part_of(self, operator: Operator) -> Part | None:
        """None if there is nothing to compute."""
        claims = self._claims[operator.number]
        try:
            if self._is_added_conversion(operator):
                return self._conversion(operator)
            if operator.type in _INPUT_TYPES or (operator.type in _PASSIVE_TYPES and not claims):
                return None
            return self._computation(operator, claims, self._held_by(operator, set(claims.values())))
        finally:
            for output in operator.outputs:
                if output.index in claims:
                    self._note(claims[output.index], output)

    def find_fusion(self, operator: Operator, is_sound: Callable[[Part], bool]) -> str | None:
        """For the last operator that was asked for, if it is not what the node of its name gives.

        A compiler may name a fused operator after its first node, and record no origin. So this tries the values that
        follow and that no other operator stands for, and returns the one that it soundly computes, if any.
        """
        claims = self._claims[operator.number]
        if len(operator.outputs) != 1 or operator.outputs[0].origin_name or 0 not in claims or operator.is_conversion:
            return None
        own, output = claims[0], operator.outputs[0]
        del self._values[output.number], self._latest[own]
        held = self._held_by(operator, {own})
        found, doubt = None, None
        for value in self._unclaimed_after(own):
            try:
                if is_sound(self._computation(operator, {0: value}, held)):
                    found = claims[0] = value
                    break
            except UncheckableError as error:
                doubt = error
        self._note(found or own, output)
        if found is None and doubt and len(operator.inputs) > len(self._model.producers[own][1].input):
            raise UncheckableError(f"it has more inputs than the node of its name, and if it is fused, {doubt}")
        return found

    def _unclaimed_after(self, value: str) -> list[str]:
        claimed = {each for claims in self._claims.values() for each in claims.values()}
        found = [value]
        for known in found:
            for node in self._model.readers.get(known, ()):
                if claimed.isdisjoint(node.output) and node.output[0] not in found and len(found) <= _MOST_FUSED:
                    found.append(node.output[0])
        return found[1:]

    def _note(self, value: str, output: Operand) -> None:
        self._values[output.number] = value
        if output.obstacle:
            self._latest.pop(value, None)
        else:
            self._latest[value] = output

    def _own_node(self, operator: Operator) -> onnx.NodeProto | None:
        return self._model.node(operator.name, operator.occurrence)

    def _is_added_conversion(self, operator: Operator) -> bool:
        """One with an origin may still be the model's own Cast under another name."""
        if not operator.is_conversion or len(operator.outputs) != 1 or self._own_node(operator) is not None:
            return False
        producers = (self._model.producers[value][1] for _, value in self._claims_of(operator))
        return not any(node.op_type == operator.type for node in producers)

    def _value_at(self, name: str, index: int, occurrence: int) -> str | None:
        node = self._model.node(name, occurrence)
        return node.output[index] or None if node is not None and index < len(node.output) else None

    def _claims_of(self, operator: Operator) -> Iterator[tuple[int, str]]:
        if operator.type in _INPUT_TYPES:
            flat = _native.flat_name(operator.name)
            yield from ((0, each) for each in self._model.inputs if _native.flat_name(each) == flat)
            return
        for output in operator.outputs:
            name, index = operator.name, output.index
            if output.origin_name and self._model.node(output.origin_name, 0) is not None:
                name, index = output.origin_name, output.origin_index
            value = self._value_at(name, index, operator.occurrence)
            if value and not self._is_quantised(output, value):
                yield output.index, value

    def _give_shared_values_to_the_last(self, operators: Sequence[Operator]) -> None:
        """A node that was compiled into several operators lends its name to all. Only the last has its result."""
        owners: dict[str, str] = {}
        for operator in reversed(operators):
            if not self._is_added_conversion(operator):
                claims = self._claims[operator.number].items()
                kept = {
                    index: value for index, value in claims if owners.setdefault(value, operator.name) == operator.name
                }
                self._claims[operator.number] = kept

    def _conversion(self, operator: Operator) -> Part:
        output = operator.outputs[0]
        sources = [self._outputs[source] for source in operator.sources[:1] if source in self._outputs]
        claimed = self._claims[operator.number].get(output.index)
        if not sources and claimed in self._latest:
            sources = [self._latest[claimed]]
        for source in sources:
            if source.number in self._values:
                self._note(self._values[source.number], output)
            elif source.number in self._foreign:
                self._foreign.add(output.number)
                self._quantised.update([output.number] if source.number in self._quantised else [])
        holders = [operand for operand in (*operator.inputs[:1], *sources) if not operand.obstacle]
        if not holders or output.obstacle:
            raise UncheckableError(f"its output {output.obstacle}" if holders else "what it converts was not dumped")
        node = onnx.helper.make_node("Identity", ["#before"], ["#after"], operator.name)
        return Part(operator, [("#after", output)], [node], {"#before": holders}, is_conversion=True)

    def _computation(self, operator: Operator, claims: dict[int, str], held: dict[str, list[Operand]]) -> Part:
        is_quantised = self._computes_on_quantised(operator, held)
        for output in operator.outputs:
            if output.index not in claims:
                self._foreign.add(output.number)
                if is_quantised or self._is_quantised(output, None):
                    self._quantised.add(output.number)
                    self._last_quantised = output.number
        usable = [(claims[each.index], each) for each in operator.outputs if each.index in claims and not each.obstacle]
        if is_quantised and self.is_known(operator):
            raise UncheckableError(_QUANTISED)
        if not usable:
            raise UncheckableError(self._why_not(operator))
        node = self._own_node(operator)
        absent = [] if node is None else [name for name in node.output[: len(operator.outputs)] if not name]
        is_whole = len(usable) + len(absent) >= len(operator.outputs)
        part = Part(operator, usable, why_not_whole="" if is_whole else self._why_not(operator))
        results = {value for value, _ in usable}
        nodes: dict[int, onnx.NodeProto] = {}
        wanted, seen = list(results), set(results)
        while wanted:
            value = wanted.pop()
            holders = [*held.get(value, []), *([self._latest[value]] if value in self._latest else [])]
            if self._model.is_weight(value):
                part.weights[value] = next((each for each in holders if each in operator.inputs), None)
            elif holders and value not in results:
                part.inputs[value] = holders
            elif value not in self._model.producers:
                raise UncheckableError(f"it depends on {value}, which was not dumped")
            else:
                place, node = self._model.producers[value]
                nodes[place] = node
                wanted += (reads := [each for each in values_read_by(node) if each not in seen])
                seen.update(reads)
        # Without edges, whatever ran since its inputs were written may lie on the way.
        if not operator.sources and any(each[0].number < self._last_quantised for each in part.inputs.values()):
            raise UncheckableError(_QUANTISED)
        part.nodes = [nodes[place] for place in sorted(nodes)]
        for value in (value for node in part.nodes for value in node.output):
            part.inputs.pop(value, None)  # another output of a node that is run anyway
        return part

    def _why_not(self, operator: Operator) -> str:
        if not self.is_known(operator):
            return "the model has no node of its name or origin"
        if not operator.outputs:
            return "its outputs were not dumped"
        if obstacle := next((output.obstacle for output in operator.outputs if output.obstacle), None):
            return f"its output {obstacle}"
        if any(output.number in self._quantised for output in operator.outputs):
            return _QUANTISED
        if len(dict(self._claims_of(operator))) > len(self._claims[operator.number]):
            return "it does a part of a node's work, and only the last such operator can be run again"
        return "the model has no such output"

    def _held_by(self, operator: Operator, results: set[str]) -> dict[str, list[Operand]]:
        """The values that the operator is known to read: by edge, by origin, and else by position."""
        values = {operand: self._traced(operator, operand) for operand in operator.inputs if not operand.obstacle}
        node = self._own_node(operator)
        if node is not None and results <= set(node.output) and len(operator.inputs) <= len(node.input):
            names, traced = list(node.input), list(values.values())
            for operand, value in values.items():
                if operand.index >= len(names) or operand.source in self._foreign:
                    continue
                # Such as the input of a loop's body, which is another value in each turn.
                is_untraceable = not (
                    names[operand.index] in self._model.producers or names[operand.index] in self._latest
                )
                if value is None or (is_untraceable and traced.count(value) > names.count(value)):
                    values[operand] = names[operand.index]

        held: dict[str, list[Operand]] = {}
        sources = {self._outputs[source]: self._values[source] for source in operator.sources if source in self._values}
        for operand, value in (values | sources).items():
            if value and not operand.obstacle and not self._is_quantised(operand, value):
                held.setdefault(value, []).append(operand)
        return held

    def _traced(self, operator: Operator, operand: Operand) -> str | None:
        if operand.source is not None and operand.source in self._values:
            return self._values[operand.source]
        return self._value_at(operand.origin_name or "", operand.origin_index, operator.occurrence)

    def _is_quantised(self, operand: Operand, value: str | None) -> bool:
        """Whether it has narrow integers that stand for floats of the model, or for none of its values."""
        return operand.dtype in _NARROW_INTEGERS and (value is None or self._model.is_float(value))

    def _computes_on_quantised(self, operator: Operator, held: dict[str, list[Operand]]) -> bool:
        known = {operand for operands in held.values() for operand in operands}
        unknown = (operand for operand in operator.inputs if operand not in known)
        return any(self._is_quantised(each, None) for each in unknown) or not self._quantised.isdisjoint(
            operator.sources
        )
