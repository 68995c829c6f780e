"""The exceptions that users meet."""


class MetaboDeskError(Exception):
    """Bad input. The message names the place and the remedy, and is shown as it is."""


class NotApplicable(MetaboDeskError):
    """The study lacks something that a method or plot needs. Optional items are then skipped."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


class NotEnoughMemory(MetaboDeskError):
    """A job would not fit. Unlike other refusals, this may pass when it is tried again."""
