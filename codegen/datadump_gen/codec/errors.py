"""How bytes and descriptions are refused."""

from typing import TypeAlias

Steps: TypeAlias = tuple[str | int, ...]


def path_text(steps: Steps) -> str:
    """Such as "items[3].colour". Empty for the message as a whole."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")


class MessageError(ValueError):
    """A rule that a message breaks. Kind, path, offset and text are those of ddgen::Error in C++."""

    def __init__(self, kind: str, steps: Steps, offset: int, reason: str) -> None:
        super().__init__(kind, steps, offset, reason)
        self.kind = kind
        self.steps = steps
        self.path = path_text(steps)
        self.offset = offset
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path} at byte {self.offset}: {self.reason}".lstrip()


class DescriptionError(ValueError):
    """An item of a description that has no form in bytes."""

    def __init__(self, steps: Steps, reason: str, hint: str) -> None:
        super().__init__(steps, reason, hint)
        self.steps = steps
        self.path = path_text(steps)
        self.reason = reason
        self.hint = hint

    @property
    def summary(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason

    def __str__(self) -> str:
        return f"{self.summary} ({self.hint})"


def uneven(steps: Steps, size: int, unit: int) -> DescriptionError:
    return DescriptionError(steps, f"a length of {size} is not a multiple of {unit}", "pad it")


def too_large(steps: Steps, number: int, limit: int) -> DescriptionError:
    return DescriptionError(steps, f"a length or count of {number} is above the limit of {limit}", "shorten it")
