"""What the Recorder and a capture of PyTorch share: the options of a recording, its messages and its report."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from datadump import _native
from datadump._errors import Error, printable
from datadump._loading import load
from datadump._run import AnyPath

Config: TypeAlias = AnyPath | Mapping[str, Any]  # an acl.json, or a dict of its content

_log = logging.getLogger("datadump")


@dataclass(frozen=True, kw_only=True)
class RecorderReport:
    directory: str | None  # <directory>/<time>/<device>; None if no data, watcher or overflow dump was on
    files: int
    failures: int
    errors: tuple[str, ...]  # of the first ten failures
    overflows: int
    first_overflow: str | None
    unmatched: tuple[str, ...]  # a sentence for each name, range or step of the acl.json that matched nothing


def recording_options(
    directory: AnyPath | None, config: Config | None, model: str, device: int, **settings: object
) -> _native.RecordingOptions:
    """A setting that is None is left to the environment."""
    return _native.RecordingOptions(
        None if directory is None else Path(directory).absolute(),
        None if config is None or isinstance(config, Mapping) else Path(config),
        json.dumps(dict(config), default=os.fspath) if isinstance(config, Mapping) else None,
        os.fsencode(model),
        device,
        {name: str(value) for name, value in settings.items() if value is not None},
    )


def pass_on_messages(recording: _native.Recording) -> None:
    for is_error, text in recording.take_messages():
        _log.log(logging.ERROR if is_error else logging.WARNING, "%s", printable(os.fsdecode(text)))


def finish(recording: _native.Recording) -> RecorderReport:
    report = load(RecorderReport, json.loads(recording.finish()))
    pass_on_messages(recording)
    return report


def raise_for_failures(report: RecorderReport) -> None:
    """So that a run with holes is not taken for whole."""
    if report.failures:
        raise Error(printable(f"{report.failures} of the dumps failed, the first: {report.errors[0]}"))
