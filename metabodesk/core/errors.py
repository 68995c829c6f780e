"""The exceptions that users meet."""

from enum import Enum, auto

OUT_OF_MEMORY = "This needs more memory than is free. Close other programs and try again."


class MetaboDeskError(Exception):
    """Bad input. The message names the place and the remedy, and is shown as it is."""


class Need(Enum):
    """What the user could supply, so that the window can offer the way to it."""

    GROUPS = auto()
    ORDER = auto()
    COMPOUNDS = auto()
    RAW_FILES = auto()
    SAMPLE_DETAILS = auto()  # types, batches, subjects or times


class NotApplicable(MetaboDeskError):
    """The study lacks something that a method or plot needs. Optional items are then skipped."""

    def __init__(self, message: str, need: Need | None = None) -> None:
        super().__init__(message)
        self.need = need


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


class NotEnoughMemory(MetaboDeskError):
    """A job would not fit. Unlike other refusals, this may pass when it is tried again."""
