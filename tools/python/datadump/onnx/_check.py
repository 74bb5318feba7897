"""Running each dumped operator again, on its own inputs."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy

from datadump import _native
from datadump._errors import Error, printable, warn_of
from datadump._filters import Filters, Names, Numbers, encoded, native_filter
from datadump._loading import load
from datadump._private_files import writing_into
from datadump._results import Comparison
from datadump._run import AnyPath
from datadump.onnx._dump import require_empty
from datadump.onnx._matching import Operator, Part, Step, UncheckableError
from datadump.onnx._model import Model
from datadump.onnx._reference import Reference
from datadump.onnx._reproducer import write_reproducer
from datadump.onnx._session import RefusedError
from datadump.onnx._trial import Trial

_FEWEST_WEIGHTS_TO_REFUSE = 3


def check(
    run: AnyPath,
    model: AnyPath,
    *,
    graph: AnyPath | None = None,
    allow_unpaired: bool = False,
    exclude: Names = (),
    csv: AnyPath | None = None,
    html: AnyPath | None = None,
    extract: AnyPath | None = None,
    op: Names | None = None,
    op_type: Names | None = None,
    model_name: Names | None = None,
    step: Numbers | None = None,
    device: Numbers | None = None,
) -> Comparison:
    """Finds the operator of `run` that computes wrongly. The keywords are the options of `datadump check`."""
    filters = Filters(op=op, op_type=op_type, model=model_name, step=step, device=device)
    graph, csv, html, extract = (None if each is None else Path(each) for each in (graph, csv, html, extract))
    checker = Checker(Path(run), Path(model), graph, csv, html, filters, allow_unpaired, exclude)
    result = load(Comparison, json.loads(checker.run(extract).json()), allow_unpaired=allow_unpaired)
    warn_of(result.errors)
    return result


class Checker:
    def __init__(
        self,
        run: Path,
        model: Path,
        graph: Path | None,
        csv: Path | None,
        html: Path | None,
        filters: Filters,
        allow_unpaired: bool,
        exclude: Names,
        is_command: bool = False,
    ) -> None:
        self._run, self._path = run, model
        self._model = Model(model)
        self._reference = Reference(self._model)
        self._checking = _native.Checking(
            run, model, graph, csv, html, native_filter(filters), allow_unpaired, encoded(exclude), is_command
        )
        for source in model, *self._model.data_files():
            self._checking.add_source(source)
        self._notes: list[str] = []
        self._errors: list[str] = []
        self._fused_up_to: dict[int, str] = {}
        self._done = 0

    def run(self, extract: Path | None) -> _native.Checking:
        if extract is not None:
            require_empty(extract, "the reproducer would replace what is in it")
        self._checking.check_reports()
        steps = self._checking.steps()
        with numpy.errstate(all="ignore"):
            shapes = [self._check_step(step) for step in steps]
            culprit = self._checking.culprit()
            trial = next(
                (self._retry(culprit, *each) for each in zip(steps, shapes, strict=True) if culprit in each[0]), None
            )
            if extract is not None:
                self._extract(trial, extract)
        self._checking.finish(self._notes, self._errors)
        return self._checking

    def _parts(self, numbers: Sequence[int]) -> Iterator[tuple[Step, Operator, Part | None, str]]:
        """Each selected operator that computes, with its part, and the reason for any output that this lacks."""
        operators = [load(Operator, json.loads(self._checking.describe(number))) for number in numbers]
        step = Step(self._model, operators, self._fused_up_to)
        self._require_the_same_nodes(step, operators)
        for operator in operators:
            try:
                if (part := step.part_of(operator)) is not None and operator.is_selected:
                    yield step, operator, part, part.why_not_whole
            except UncheckableError as error:
                if operator.is_selected:
                    yield step, operator, None, str(error)

    def _check_step(self, numbers: Sequence[int]) -> dict[str, Sequence[int]]:
        """If an operator is at fault, returns the shapes of the values, to run it once more with."""
        shapes: dict[str, Sequence[int]] = {}
        weights: Counter[bool] = Counter()
        has_fault = False
        for done, (step, operator, part, reason) in enumerate(self._parts(numbers), self._done):
            self._checking.show_progress(done)
            if part is not None:
                try:
                    trial = Trial(self._checking, self._model, self._reference, part, shapes)
                    is_sound = trial.judge() or self._is_sound_as_fusion(step, trial, shapes)
                    has_fault |= not is_sound
                    learnt = [operand for value, operand in part.weights.items() if self._is_learnt(value)]
                    if learnt and (is_sound or any(learnt)):
                        weights[is_sound or not trial.other_weights()] += 1
                    del trial
                except (UncheckableError, RefusedError) as error:
                    self._checking.forget(operator.number)
                    reason = " ".join(str(error).split())
            if reason:
                self._checking.skip(operator.number, reason)
        self._done += len(numbers)
        self._checking.show_progress(self._done)
        if weights[False] >= max(weights[True] + 1, _FEWEST_WEIGHTS_TO_REFUSE):
            raise self._foreign(f"{weights[False]} of the {weights.total()} operators with weights have other ones")
        return shapes if has_fault else {}

    def _is_sound_as_fusion(self, step: Step, trial: Trial, shapes: dict[str, Sequence[int]]) -> bool:
        """If not, the verdict of `trial` stands."""
        operator, has_tried = trial.part.operator, False

        def is_sound(part: Part) -> bool:
            nonlocal has_tried
            has_tried = True
            self._checking.forget(operator.number)
            try:
                return Trial(self._checking, self._model, self._reference, part, shapes).judge()
            except RefusedError as error:
                raise UncheckableError(error) from None

        if value := step.find_fusion(operator, is_sound):
            self._fused_up_to[operator.number] = value
        elif has_tried:
            self._checking.forget(operator.number)
            trial.judge()
        return value is not None

    def _is_learnt(self, weight: str) -> bool:
        """Shapes and single factors are the same in every model of one architecture."""
        return self._model.is_float(weight) and math.prod(self._model.shape(weight) or ()) > 1

    def _retry(self, culprit: int | None, numbers: Sequence[int], shapes: dict[str, Sequence[int]]) -> Trial | None:
        """The library keeps the reference's values of only the last operator, and needs the culprit's."""
        part, reason = next(
            ((part, reason) for _, each, part, reason in self._parts(numbers) if each.number == culprit), (None, "")
        )
        if part is None:
            return None
        try:
            trial = Trial(self._checking, self._model, self._reference, part, shapes)
            trial.judge()
        except (UncheckableError, RefusedError):  # it is the culprit for an input that was overwritten
            return None
        if reason:
            self._checking.skip(part.operator.number, reason)
        return trial

    def _extract(self, trial: Trial | None, directory: Path) -> None:
        if trial is None:
            self._notes.append(f"nothing was written to {directory}: no operator that can be run again is at fault")
            return
        try:
            with writing_into(directory, self._checking.allowed_mode(directory / "model.onnx")) as place:
                write_reproducer(trial, self._reference, place)
            self._notes.append(f"to run the culprit alone: python3 {directory / 'reproduce.py'}")
        except OSError as error:
            self._errors.append(f"{error.filename or directory}: {error.strerror}")

    def _require_the_same_nodes(self, step: Step, operators: Sequence[Operator]) -> None:
        tensors = [each for operator in operators for each in (*operator.inputs, *operator.outputs)]
        if tensors and all(each.obstacle == "has only statistics" for each in tensors):
            raise Error(printable(f"{self._run} has only statistics, and an operator can be run again only on tensors"))
        verdicts = [(operator, step.is_known(operator)) for operator in operators]
        strangers = [operator for operator, is_known in verdicts if is_known is False]
        known = sum(is_known is True for _, is_known in verdicts)
        if len(strangers) > known:
            raise self._foreign(
                f"it has no node for {len(strangers)} of {len(strangers) + known} operators, such as "
                f"{strangers[0].name}; give --graph if the compiler renamed them, or --model if several were dumped"
            )

    def _foreign(self, reason: str) -> Error:
        return Error(printable(f"{self._path} is not the model of {self._run}: {reason}"))
