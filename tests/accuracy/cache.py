"""Where the exported models and their inputs are kept."""

import os
from pathlib import Path

VARIABLE = "DATADUMP_ACCURACY_MODELS"
MODELS = ("resnet", "gpt2", "whisper", "dino", "resnet50", "dino12", "whisper_base")  # each has a maker in export.py
INPUT_NUMBERS = (0, 1, 2, 3)


def directory() -> Path:
    return Path(os.environ.get(VARIABLE) or Path.home() / ".cache/datadump/accuracy")


def model_file(model: str) -> Path:
    """It appears after the inputs, and whole, so a model that has this file is ready."""
    return directory() / f"{model}.onnx"


def input_file(model: str, number: int) -> Path:
    return directory() / f"{model}.{number}.npz"
