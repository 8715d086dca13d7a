"""The one error hierarchy. A message names the cause and, where there is one, the fix."""

from collections.abc import Iterable


class CareError(Exception):
    """A failure that can be shown to the user as it is."""

    status = 500


class InputError(CareError, ValueError):
    """A dataset, option or array that cannot be used."""

    status = 422


class UnreadableImageError(InputError):
    """One file is not a usable image. The message is the reason for skipping it."""


class LimitError(InputError):
    """The input is past a stated limit."""

    status = 413


class TooManyError(CareError):
    """The owner's queue is full."""

    status = 429


class NotFoundError(CareError):
    status = 404


class ConflictError(CareError):
    """The resource is not in a state that allows the request."""

    status = 409


class ModelError(CareError):
    """An encoder cannot be loaded."""


class LeaseLostError(CareError):
    """The work was cancelled, deleted or handed to another worker."""


class ServerError(CareError):
    """The client got a problem document, or no answer (status 503)."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class JobFailedError(CareError):
    """The awaited work failed or was cancelled."""


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, quoted for a message."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(repr, ordered[:most])) + rest


class CheckFailedError(CareError):
    """The dataset was cleaned, and is worse than the caller allows."""
