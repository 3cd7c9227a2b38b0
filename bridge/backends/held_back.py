"""The guard's reasons for holding a call back."""

from bridge.backends.interface import NotSent


class HeldBack(NotSent):
    """The guard did not let the call out, and trying again before `retry_after` seconds would not help."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CircuitOpen(HeldBack):
    """The backend has been failing, and is being left alone."""


class QueueTooLong(HeldBack):
    """No token can come before the caller's deadline."""


class OutOfTime(HeldBack):
    """The caller's earlier calls have used up its time."""


class Unpaced(HeldBack):
    """The store is down, so nobody knows how many calls other processes are making."""
