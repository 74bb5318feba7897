"""Runs each operator of a reference several more times beside the program, in float32, for the library to follow a run.

The program's own tensors keep their types and values. Only its choices, such as tokens and experts, become the run's.
"""

from __future__ import annotations

import itertools
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from datadump import _native
from datadump.torch._attention import attention_in_parts, is_fused_attention
from datadump.torch._choices import CHOOSERS, runs_choice, with_runs_threshold
from datadump.torch._memory import plain_region_of
from datadump.torch._mode import Mode
from datadump.torch._names import Names
from datadump.torch._operators import Arguments, Operator, are_views, mapped, tensors_in
from datadump.torch._paths import encoded, joined
from datadump.torch._sites import Sites
from datadump.torch._tape import Output, Step, Tape, View, reals_of, widened
from datadump.torch._twins import Twins

_OWN, _LED, _FIRST_TWIN = range(3)  # as following/value.hpp has them
_FEWEST_OF_AN_INPUT = 8  # elements; what has fewer is taken for a constant
_MOST_COPIED = 1 << 16  # elements of an index or a constant that the tape keeps, in case the program changes them
_MOVES = {"_to_copy", "cat", "clone", "copy_", "index", "index_copy_", "index_select", "neg", "stack"}


@dataclass(slots=True)
class Shadow:
    """The lanes of one storage."""

    number: int
    lanes: torch.Tensor  # a row for each
    dtype: torch.dtype  # of the program's real numbers in it
    value: int | None = None  # that was written last
    is_noisy: bool = False
    has_parted: bool = False


def _has_reals(tensor: torch.Tensor) -> bool:
    is_plain = tensor.layout == torch.strided and not tensor.is_nested and not tensor.is_conj()
    return bool((tensor.is_floating_point() or tensor.is_complex()) and is_plain and tensor.numel())


def _size_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.dtype.to_real().itemsize)


class Lanes(Mode):
    def __init__(self, model: torch.nn.Module | None, sites: Sites, follower: _native.Following) -> None:
        super().__init__()
        self.tape = Tape()
        self.weights_read: dict[int, list[tuple[str, torch.Tensor]]] = {}  # by value
        self.failures: list[str] = []
        self.last: torch.Tensor | None = None  # the latest activation
        self._sites, self._follower = sites, follower
        self._names = Names(model)
        self._names.look_at_model()
        self._shadows: weakref.WeakKeyDictionary[Any, Shadow] = weakref.WeakKeyDictionary()
        self._weights: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()  # and all made of them alone
        self._allocated: weakref.WeakSet[Any] = weakref.WeakSet()
        self._numbers = itertools.count()
        self._counts: Counter[str] = Counter()
        self._twins = Twins(follower.unit())
        self._run_has_scores = follower.has_attention_in_parts()  # they cost the square of the tokens
        self._table: Any = None  # the storage of the tokens' embeddings
        self._tokens_so_far = 0
        self._padding: list[int] = []

    def begin_call(self, padding: list[int]) -> None:
        self._counts.clear()
        self._padding = padding
        self._follower.begin_batch(0, 0, 0, [])

    def value_of(self, tensor: Any) -> int | None:
        shadow = self._shadow_of(tensor) if plain_region_of(tensor) else None
        return shadow.value if shadow and shadow.is_noisy else None

    def is_only_noise(self, tensor: torch.Tensor) -> bool:
        """As is the gradient of a bias before a norm. A run's is then like nothing."""
        lanes = self._lanes_of(tensor)
        return bool((lanes[_FIRST_TWIN] - lanes[_OWN]).norm() > lanes[_OWN].norm() / 4)

    def note_result(self, tensor: torch.Tensor, is_required: bool) -> None:
        value, lanes = self._shadows[tensor.untyped_storage()].value, self._lanes_of(tensor).cpu()
        assert value is not None
        self._follower.note_result(value, described(lanes), is_required)

    def dispatch(self, operator: Operator, arguments: Arguments) -> Any:
        tensors = tensors_in([*arguments.args, *arguments.kwargs.values()])
        for each in tensors:
            if isinstance(each, torch.nn.Parameter) and (region := plain_region_of(each)):
                held = self._names.find(each)
                self._weights.setdefault(region.storage, held.name if held else "a parameter")
        self._sites.label_last_outputs()
        if operator.computes_nothing:
            result = operator.function(*arguments.args, **arguments.kwargs)
            if operator.facts.allocates:
                self._allocated.add(result.untyped_storage())
        elif self._run_has_scores and is_fused_attention(operator) and not operator.is_random(arguments):
            result = self._run_attention(operator, arguments, tensors)
        else:
            result = self._run(operator, arguments, tensors)
        if any(each.requires_grad for each in tensors):
            self._sites.remember(tensors_in(result))
        return result

    def _run_attention(self, operator: Operator, arguments: Arguments, tensors: list[torch.Tensor]) -> Any:
        """The program gets the bits of its own kernel, with the lanes of the parts."""
        with self:
            from_parts = attention_in_parts(operator, arguments)
        whole, *rest = self._run(operator, arguments, tensors)
        with self:
            mixed = torch.empty_like(whole).copy_(from_parts)
        return mixed.copy_(whole), *rest

    def _run(self, operator: Operator, arguments: Arguments, tensors: list[torch.Tensor]) -> Any:
        written = operator.written(arguments)
        if not written and not operator.read(arguments):  # it takes at most a shape from them, as zeros_like() does
            tensors = []
        weights = [(name, each) for each in tensors if (name := self._weight_name(each))]
        if tensors and len(weights) == len(tensors) and not written:
            result = operator.function(*arguments.args, **arguments.kwargs)
            self._weights.update(
                (each.untyped_storage(), weights[0][0]) for each in tensors_in(result) if _has_reals(each)
            )
            return result
        with torch._C._DisableAutocast():
            self._take_in(tensors, written)
            read = {shadow.number: shadow for shadow in map(self._shadow_of, tensors) if shadow}
            step = Step(operator, mapped(arguments, self._for_tape))
        result = operator.function(*arguments.args, **arguments.kwargs)
        outputs = operator.outputs(result, written)
        if not written and are_views(tensors_in(outputs), tensors):
            return result
        if operator.type == "embedding" and weights:
            self._note_tokens(*arguments.args[:2])
        with torch._C._DisableAutocast():
            can_repeat = (read or weights) and not (operator.is_collective or operator.is_random(arguments))
            runs = self._run_lanes(step, read, outputs) if can_repeat else None
            self._end(step, read, weights, outputs, runs)
            if operator.type in CHOOSERS and (shadow := self._shadow_of(tensors[0])) and shadow.value is not None:
                scores = View.of(shadow.number, tensors[0]).tensor_in(shadow.lanes[_OWN])
                indices, ask = outputs[CHOOSERS[operator.type]], partial(self._follower.choices, shadow.value)
                indices.copy_(runs_choice(operator, arguments, scores, indices, ask, self._follower.unit()))
        return result

    def _shadow_of(self, tensor: torch.Tensor) -> Shadow | None:
        shadow = self._shadows.get(tensor.untyped_storage()) if _has_reals(tensor) else None
        return shadow if shadow and shadow.dtype is tensor.dtype.to_real() else None

    def _weight_name(self, tensor: torch.Tensor) -> str | None:
        is_plain = tensor.layout == torch.strided and not tensor.is_nested and not self._shadow_of(tensor)
        return self._weights.get(tensor.untyped_storage()) if is_plain else None

    def _take_in(self, tensors: list[torch.Tensor], written: list[torch.Tensor]) -> None:
        """Gives lanes to what is about to be written, and to the model's inputs."""
        for tensor in tensors:
            if not _has_reals(tensor) or (storage := tensor.untyped_storage()) in self._shadows:
                continue
            region = plain_region_of(tensor)
            is_known = storage in self._weights or storage in self._allocated or not region or self._names.find(tensor)
            is_input = not is_known and _size_of(tensor) >= _FEWEST_OF_AN_INPUT
            if is_input or any(tensor is each for each in written):
                shadow = self._shadow_as_it_is(tensor)
                if is_input:
                    shadow.is_noisy = True
                    self._offer(shadow, View.of(shadow.number, tensor), "input", [])

    def _shadow_as_it_is(self, tensor: torch.Tensor) -> Shadow:
        first = reals_of(tensor).as_strided((_size_of(tensor),), (1,), 0).to(torch.float32, copy=True)
        shadow = Shadow(next(self._numbers), first.repeat(_native.lanes, 1), tensor.dtype.to_real())
        self._shadows[tensor.untyped_storage()], self.tape.given[shadow.number] = shadow, first
        return shadow

    def _for_tape(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if shadow := self._shadow_of(value):
            return View.of(shadow.number, value)
        return value.detach() if value.numel() > _MOST_COPIED or self._weight_name(value) else value.clone()

    def _run_lanes(self, step: Step, read: dict[int, Shadow], outputs: list[Any]) -> list[list[Any]] | None:
        """The outputs in each lane. A lane that cannot differ from the first is not computed."""
        wide = mapped(step.arguments, widened)
        is_in_place = bool(step.operator.written_names(step.arguments))
        has_parted = any(each.has_parted for each in read.values())
        is_noisy = any(each.is_noisy for each in read.values())

        def run(lane: int) -> list[Any]:
            is_twin = lane >= _FIRST_TWIN and is_noisy

            def filled(value: Any) -> Any:
                if isinstance(value, View):
                    return value.tensor_in(read[value.storage].lanes[lane])
                return self._twins.constant(value) if is_twin else value

            given = with_runs_threshold(step.operator, mapped(wide, filled), self._follower.unit())
            return self._twins.run(step, given) if is_twin else step.run(given)

        try:
            if not is_in_place and not any(each is not None and _has_reals(each) for each in outputs):
                return [run(_OWN)] * _native.lanes
            runs = [run(_OWN)]
            for lane in range(_LED, _native.lanes):
                runs.append(run(lane) if is_in_place or (has_parted if lane == _LED else is_noisy) else runs[_OWN])
        except (RuntimeError, TypeError) as error:
            self.failures.append(f"the reference's {step.operator.type} cannot run in float32: {error}")
            return None
        return runs

    def _end(
        self,
        step: Step,
        read: dict[int, Shadow],
        weights: list[tuple[str, torch.Tensor]],
        outputs: list[Any],
        runs: list[list[Any]] | None,
    ) -> None:
        """Without `runs`, each lane gets what the program has."""
        parents = [each.value for each in read.values() if each.value is not None]
        is_noisy = bool(weights) or any(each.is_noisy for each in read.values())
        for place, tensor in enumerate(outputs):
            if tensor is None or not _has_reals(tensor):
                if (
                    runs
                    and tensor is not None
                    and not tensor.is_floating_point()
                    and tensor.shape == runs[_OWN][place].shape
                ):
                    tensor.copy_(runs[_OWN][place])
                continue
            shadow, size = self._shadow_of(tensor), None
            if runs is None or (shadow is None and not _is_dense(tensor)):
                shadow = self._shadow_as_it_is(tensor)
            elif shadow is None:
                lanes = torch.empty(_native.lanes, size := _size_of(tensor), dtype=torch.float32, device=tensor.device)
                shadow = self._shadows[tensor.untyped_storage()] = Shadow(
                    next(self._numbers), lanes, tensor.dtype.to_real()
                )
            view = View.of(shadow.number, tensor)
            if runs and size is not None:
                self._stacked(shadow, view).copy_(torch.stack([reals_of(each[place]) for each in runs]))
            shadow.is_noisy |= is_noisy
            value = self._offer(
                shadow, view, step.operator.type, parents, weights, step.operator.is_random(step.arguments)
            )
            if (runs and shadow.number not in self.tape.given) or shadow.number in read:
                step.outputs.append(Output(place, view, size, value))
            if is_noisy and tensor.numel() >= _FEWEST_OF_AN_INPUT:
                self.last = tensor.detach()
        if runs and step.outputs:
            self.tape.steps.append(step)

    def _offer(
        self,
        shadow: Shadow,
        view: View,
        kind: str,
        parents: list[int],
        weights: Sequence[tuple[str, torch.Tensor]] = (),
        is_random: bool = False,
    ) -> int:
        site = self._sites.current()
        stem = joined(site.scope, kind)
        name = encoded(f"{stem}.{self._counts[stem]}")
        self._counts[stem] += 1
        lanes = self._stacked(shadow, view)
        on_host = lanes.cpu()
        reads_matrix = any(each.dim() > 1 for _, each in weights)
        shadow.value, has_parted = self._follower.offer(
            name,
            encoded(kind),
            site.source,
            parents,
            described(on_host),
            reads_matrix,
            kind not in _MOVES,
            shadow.is_noisy,
            is_random,
        )
        if on_host is not lanes:
            lanes.copy_(on_host)
        shadow.has_parted |= has_parted
        if weights:
            self.weights_read[shadow.value] = [(name, each.detach()) for name, each in weights if _has_reals(each)]
        return shadow.value

    def _lanes_of(self, tensor: torch.Tensor) -> torch.Tensor:
        shadow = self._shadows[tensor.untyped_storage()]
        return self._stacked(shadow, View.of(shadow.number, tensor))

    @staticmethod
    def _stacked(shadow: Shadow, view: View) -> torch.Tensor:
        return shadow.lanes.as_strided(
            (_native.lanes, *view.shape), (shadow.lanes.stride(0), *view.strides), view.offset
        )

    def _note_tokens(self, table: torch.Tensor, tokens: torch.Tensor) -> None:
        """One token goes on from those before it, as with a cache. More begin a sequence."""
        self._table = table.untyped_storage() if self._table is None else self._table
        if table.untyped_storage() is not self._table or not tokens.numel():
            return
        length = tokens.shape[-1] if tokens.dim() else 1
        first = self._tokens_so_far if length == 1 else 0
        self._follower.begin_batch(tokens.numel() // length, length, first, self._padding)
        self._tokens_so_far = first + length


def _is_dense(tensor: torch.Tensor) -> bool:
    return bool(reals_of(tensor).numel() <= _size_of(tensor))


def described(lanes: torch.Tensor) -> tuple[int, int, tuple[int, ...], tuple[int, ...]]:
    """Of float32 on the host, whose first axis counts the lanes. The caller keeps it alive."""
    return lanes.data_ptr(), lanes.stride(0), tuple(lanes.shape[1:]), lanes.stride()[1:]
