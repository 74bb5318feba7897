"""What an operator does with its arguments, by its schema."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from datadump import _native
from datadump.torch._facts import facts_of

_COLLECTIVES = {"c10d", "_c10d_functional", "_c10d_functional_autograd"}  # namespaces
_GROUPS = ("hcom", "group_ep")  # the arguments of a fused kernel that name a group of devices
# An operator that can draw random numbers draws none if one of these is 0 or False.
_RANDOM_SWITCHES = ("dropout", "dropout_p", "train", "training")


class Arguments(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def mapped(arguments: Arguments, change: Callable[[Any], Any]) -> Arguments:
    def walk(value: Any) -> Any:
        return [*map(walk, value)] if isinstance(value, list | tuple) else change(value)

    return Arguments(walk(arguments.args), {name: walk(value) for name, value in arguments.kwargs.items()})


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from leaves(each)
    else:
        yield value


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [each for each in leaves(value) if isinstance(each, torch.Tensor)]


def values_in(result: Any) -> Iterator[Any]:
    """Of a module, which may return tuples and dicts within each other."""
    if not isinstance(result, list | tuple | dict):
        yield result
        return
    for each in dict.values(result) if isinstance(result, dict) else result:
        yield from values_in(each)


def are_views(outputs: list[torch.Tensor], inputs: list[torch.Tensor]) -> bool:
    """Also true if there are no outputs, as of item()."""
    storages = [each.untyped_storage() for each in inputs if each.layout == torch.strided]
    return all(
        output.layout == torch.strided and any(output.untyped_storage() is each for each in storages)
        for output in outputs
    )


def backend_keys(device_type: str) -> torch.DispatchKeySet:
    return torch.DispatchKeySet(_backend_key(device_type))


def _backend_key(device_type: str) -> torch.DispatchKey:
    name = "Meta" if device_type == "meta" else device_type.upper()
    return getattr(torch.DispatchKey, name, torch.DispatchKey.PrivateUse1)


class Operator:
    """One overload, such as aten::add.Tensor. A higher-order operator has no schema, and is taken to only read."""

    def __init__(self, function: Any) -> None:
        self.function = function
        schema = getattr(function, "_schema", None)
        namespace, _, name = schema.name.partition("::") if schema else ("higher_order", "", function.name())
        self.namespace: str = namespace
        self.type: str = name if self.namespace == "aten" else f"{self.namespace.strip('_')}_{name}"
        self.has_schema = schema is not None
        # Each tensor of its lists is a problem of its own.
        self.is_for_each = namespace == "aten" and name.startswith(("_foreach_", "_fused_ada", "_fused_sgd"))
        self.facts = facts = facts_of(f"{namespace}::{name}")
        parameters = schema.arguments if schema else []
        self.is_collective = (
            namespace in _COLLECTIVES
            or facts.is_collective
            or any(each.name in _GROUPS for each in parameters)
            or (namespace != "aten" and _native.is_collective(name.encode()))
        )
        tags = function.tags if schema else ()
        is_view = (self.has_schema and function.is_view) or torch.Tag.inplace_view in tags
        self.computes_nothing = is_view or facts.allocates or facts.describes
        self.may_be_random = torch.Tag.nondeterministic_seeded in tags or any(
            each.name == "keep_prob" for each in parameters
        )

        self.parameters = {each.name: (position, each.default_value) for position, each in enumerate(parameters)}
        names = [each.name for each in parameters if "Tensor" in str(each.type)]
        self._written = [each.name for each in parameters if each.alias_info and each.alias_info.is_write]
        self._written += [each for each in facts.writes if each in names and each not in self._written]
        unread = {each.name for each in parameters if each.is_out} | {*facts.buffers} & {*self._written}
        if facts.ignores_first:
            unread.update(names[:1])
        if self.namespace == "c10d" and name.endswith("_") and names:  # their schemas do not say what they write
            self._written = names[:1]
            unread.update(names[:1] if "output" in names[0] or "recv" in name else ())
        self._read = [each for each in names if each not in unread]
        # Nor do those of the batch norms, which update their running statistics.
        updates = "batch_norm" in name and "backward" not in name and "functional" not in name
        running = [each for each in names if updates and each.startswith("running_") and each not in self._written]
        self._written_in_training = self._written + running if running else []
        returns = [str(each.type) for each in schema.returns] if schema else []
        self.may_write = bool(self._written or running)
        self.gives_tensors = bool(self._written) or any("Tensor" in each for each in returns)
        # They come before the outputs that are arguments.
        self.new_outputs = sum(not each.alias_info for each in schema.returns) if schema else 0
        spelled = [(each.name, each.name in self._read, each.default_value) for each in parameters]
        self.signature = _native.Signature(function.name(), spelled, self.new_outputs)
        self._composite_on: dict[str, torch.DispatchKeySet | None] = {}
        self.may_be_composite = self.has_schema and function.has_kernel_for_dispatch_key(
            torch.DispatchKey.CompositeImplicitAutograd
        )

    def argument(self, name: str, arguments: Arguments, absent: Any = None) -> Any:
        position, default = self.parameters.get(name, (None, absent))
        if position is not None and position < len(arguments.args):
            return arguments.args[position]
        return arguments.kwargs.get(name, default)

    def with_argument(self, name: str, value: Any, arguments: Arguments) -> Arguments:
        args, position = arguments.args, self.parameters[name][0]
        if position < len(args):
            return Arguments((*args[:position], value, *args[position + 1 :]), arguments.kwargs)
        return Arguments(args, arguments.kwargs | {name: value})

    def read(self, arguments: Arguments) -> list[torch.Tensor]:
        if not self.has_schema:
            return tensors_in([*arguments.args, *arguments.kwargs.values()])
        return tensors_in([self.argument(name, arguments) for name in self._read])

    def written_names(self, arguments: Arguments) -> list[str]:
        if self._written_in_training and self.argument("training", arguments, "no_training" not in self.type):
            return self._written_in_training
        return self._written

    def written(self, arguments: Arguments) -> list[torch.Tensor]:
        names = self.written_names(arguments)
        return tensors_in([self.argument(name, arguments) for name in names]) if names else []

    def outputs(self, result: Any, written: list[torch.Tensor]) -> list[Any]:
        """What it returned, and then what else it wrote. An output that was not asked for keeps its place, as None."""
        returned = [each for each in leaves(result) if each is None or isinstance(each, torch.Tensor)]
        if not written:
            return returned
        return returned + [each for each in written if not any(each is other for other in returned)]

    def parts(self, arguments: Arguments) -> list[Arguments]:
        """Of one that `is_for_each`: the arguments for each place of its lists alone."""
        if isinstance(self.argument("scalars", arguments), torch.Tensor):  # it is a list too
            return [arguments]
        count = len(arguments.args[0])

        def part(value: Any, place: int) -> Any:
            return value[place : place + 1] if isinstance(value, list | tuple) and len(value) == count else value

        return [Arguments(tuple(part(each, at) for each in arguments.args), arguments.kwargs) for at in range(count)]

    def is_random(self, arguments: Arguments) -> bool:
        if "keep_prob" in self.parameters:
            return bool(self.argument("keep_prob", arguments) != 1)
        return self.may_be_random and all(self.argument(name, arguments) != 0 for name in _RANDOM_SWITCHES)

    def label_of(self, arguments: Arguments) -> tuple[str, _native.CallKind]:
        """For the name of a call. Runs in other types or on other devices have other ones of those that only copy."""
        if self.type == "clone":
            return self.type, _native.CallKind.conversion
        if self.type == "_to_copy":
            source = arguments.args[0].dtype
            target = arguments.kwargs.get("dtype") or source
            if target == source or (source.is_floating_point and target.is_floating_point):
                return (
                    "to" if target == source else f"to_{str(target).removeprefix('torch.')}",
                    _native.CallKind.conversion,
                )
        return self.type, _native.CallKind.random if self.is_random(arguments) else _native.CallKind.compute

    def filled_in(self, inputs: list[torch.Tensor], written: list[torch.Tensor]) -> list[int]:
        """The inputs that may be unwritten. A custom kernel's schema does not say whether it reads what it writes."""
        if self.namespace == "aten" or self.is_collective:
            return [0] if self.facts.fills_in else []
        return [index for index, each in enumerate(inputs) if any(each is other for other in written)]

    def run_in_parts(self, keys: torch.DispatchKeySet, arguments: Arguments) -> Any:
        """decompose() prefers a Python formula, which may round otherwise, but only it takes a number as a tensor."""
        if any(isinstance(self.argument(name, arguments), int | float | complex) for name in self._read):
            return self.function.decompose(*arguments.args, **arguments.kwargs)
        return self.function.redispatch(keys, *arguments.args, **arguments.kwargs)

    def composite_keys(self, arguments: Arguments) -> torch.DispatchKeySet | None:
        """The keys that run it as a sequence of other operators, unless the device has a kernel for the whole.

        Autograd takes such operators apart before a dispatch mode sees them, and inference_mode does not.
        """
        tensors = tensors_in([*arguments.args, *arguments.kwargs.values()])
        if not tensors or any(each.layout != torch.strided or each.is_nested or each.is_quantized for each in tensors):
            return None
        device = next((each.device.type for each in tensors if not each.is_cpu), "cpu")
        if device not in self._composite_on:
            has_own = self.function.has_kernel_for_dispatch_key(_backend_key(device))
            self._composite_on[device] = None if has_own else backend_keys(device)
        return self._composite_on[device]


@functools.cache
def operator_of(function: Any) -> Operator:
    return Operator(function)
