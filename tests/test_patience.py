import pytest

from tests.patience import DeadlineTooShort, require_phase, with_growing_deadline


def test_a_deadline_grows_until_the_phase_is_reached():
    @with_growing_deadline(1, 2, 3)
    def reaches_it_at(needed, seconds):
        require_phase(seconds >= needed)
        return seconds

    assert reaches_it_at(needed=2) == 2
    with pytest.raises(DeadlineTooShort):
        reaches_it_at(needed=4)


def test_any_other_failure_is_not_retried():
    @with_growing_deadline(1, 2)
    def fails_once(seconds):
        assert seconds == 2

    with pytest.raises(AssertionError):
        fails_once()
