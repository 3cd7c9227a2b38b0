"""For the few tests that must let a real deadline run out in one particular phase."""

import functools
import inspect
from contextlib import contextmanager, suppress

from bridge.backends.interface import NotSent


class DeadlineTooShort(Exception):
    """The machine stalled, and the deadline ran out before the phase under test was reached."""


def with_growing_deadline(*tries):
    """Give the test each of these as `seconds`, while it raises `DeadlineTooShort`. Nothing else is retried."""

    def decorate(test):
        @functools.wraps(test)
        def patient(**fixtures):
            for seconds in tries[:-1]:
                with suppress(DeadlineTooShort):
                    return test(**fixtures, seconds=seconds)
            return test(**fixtures, seconds=tries[-1])

        signature = inspect.signature(test)
        patient.__signature__ = signature.replace(
            parameters=[each for each in signature.parameters.values() if each.name != "seconds"]
        )
        return patient

    return decorate


short_deadline = with_growing_deadline(0.15, 0.6, 2, 8)


def require_phase(reached):
    if not reached:
        raise DeadlineTooShort


@contextmanager
def once_sent():
    """For a phase that begins when the request has left: running out of time before that says nothing about it."""
    try:
        yield
    except NotSent as error:
        require_phase("no connection was established within" not in str(error))
        raise
