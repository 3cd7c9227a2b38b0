"""For the few tests that must let a real deadline run out."""

import functools
import inspect

import pytest


def with_growing_deadline(*tries):
    """Give the test each of these as `seconds` until it passes.

    A machine that stalls uses up a short deadline before the phase under test is reached. A deadline that does not
    hold fails at every length.
    """

    def decorate(test):
        @functools.wraps(test)
        def patient(**fixtures):
            for seconds in tries[:-1]:
                try:
                    return test(**fixtures, seconds=seconds)
                except (Exception, pytest.fail.Exception) as error:
                    if "Timeout" in str(error):  # pytest-timeout strikes only once
                        raise
            return test(**fixtures, seconds=tries[-1])

        signature = inspect.signature(test)
        patient.__signature__ = signature.replace(
            parameters=[each for each in signature.parameters.values() if each.name != "seconds"]
        )
        return patient

    return decorate


short_deadline = with_growing_deadline(0.15, 0.6, 2)
