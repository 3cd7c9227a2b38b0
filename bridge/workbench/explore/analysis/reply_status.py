"""Tell replies with data from those without, and find the field in which a normal reply reports a failure."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from bridge.workbench.explore.analysis.names import Names
from bridge.workbench.explore.analysis.observations import Observation, Value
from bridge.workbench.explore.findings import Place

_MAX_STATUS_VALUES = 20
_MAX_CODE_LENGTH = 40


class ReplyStatuses:
    """A status has one value in every reply with data, and its others only in replies without."""

    def __init__(self, observations: Sequence[Observation], names: Names) -> None:
        self.places: dict[str, Place] = {}
        self.success: dict[Place, Value | None] = {}
        self.about_the_call: set[Place] = set()
        """The status fields, and the messages that go with them."""
        self._replies = defaultdict[str, list[Observation]](list)
        for observation in observations:
            if not observation.call.fault:
                self._replies[observation.operation].append(observation)
        self._fullest = {name: max(map(_amount_of_data, replies)) for name, replies in self._replies.items()}
        self._has_lists = {name for name, replies in self._replies.items() if any(len(o.tables) > 1 for o in replies)}
        self._varying = {name: _varying(replies) for name, replies in self._replies.items()}
        self._outline = cache(names.reply_outline)
        self._failures: set[Value | None] = set()
        for operation in self._replies:
            self._find_by_contrast(operation)
        self._by_contrast = dict(self.success)
        for operation in self._replies.keys() - self.places.keys():
            self._find_by_habit(self._replies[operation])

    def judge(self, observation: Observation) -> None:
        """Set its `failure` and `is_empty`."""
        if observation.call.fault:
            return
        if observation.operation not in self._replies:
            self._find_by_habit([observation])
        place = self.places.get(observation.operation)
        status = observation.top.values.get(place) if place else None
        failed = place and status is not None and status != self.success[place]
        observation.failure = str(status) if failed else None
        observation.is_empty = not failed and self._lacks_data(observation, self.about_the_call)

    def _lacks_data(self, observation: Observation, ignored: set[Place]) -> bool:
        if len(observation.tables) > 1:
            return False
        amount = _amount_of_data(observation, ignored)
        declared, may_have_list = self._outline(observation.operation)
        if (may_have_list or observation.operation in self._has_lists) and declared <= 5:
            return amount <= 3  # a flag, a count, a message
        if varying := self._varying.get(observation.operation):
            given = observation.given.values()
            return not any(
                value and value not in given for place, value in observation.top.values.items() if place in varying
            )
        filled = sum(map(bool, observation.top.values.values()))
        return (
            amount == 0
            or filled <= min(2, declared - 3)
            or amount <= min(2, self._fullest.get(observation.operation, 0) - 2)
        )

    def _find_by_contrast(self, operation: str) -> None:
        full, bare = defaultdict[Place, list[Value]](list), defaultdict[Place, set[Value]](set)
        full_replies = 0
        for observation in self._replies[operation]:
            lacks_data = self._lacks_data(observation, set())
            full_replies += not lacks_data
            for place, value in observation.top.values.items():
                if not lacks_data:
                    full[place].append(value)
                elif value and value not in observation.given.values():
                    bare[place].add(value)
        candidates = {}
        for place, values in bare.items() if full_replies else ():
            usual = set(full[place])
            is_steady = not usual or (len(usual) == 1 and len(full[place]) == full_replies)
            if is_steady and values - usual and not self._is_flag_of_paging(operation, usual, values):
                candidates[place] = next(iter(usual), None)
        self.about_the_call |= candidates.keys()
        codes = [place for place in candidates if all(map(_may_be_code, bare[place]))]
        codes = [place for place in codes if len(bare[place]) <= _MAX_STATUS_VALUES]
        if codes:
            place = min(codes, key=lambda place: max(len(str(value)) for value in bare[place]))
            self.places[operation], self.success[place] = place, candidates[place]
            self._failures |= bare[place] - {candidates[place]}

    def _is_flag_of_paging(self, operation: str, usual: set[Value], others: set[Value]) -> bool:
        """While only full pages and empty ones were seen, "more follows" looks like a status."""
        flags = {"y", "n", "j", "true", "false", "yes", "no", "more", "end", "eof"}
        return operation in self._has_lists and {str(value).lower() for value in usual | others} <= flags

    def _find_by_habit(self, replies: Sequence[Observation]) -> None:
        """For an operation that never failed, or whose replies hold little anyway: a field like another's status."""
        seen = defaultdict[Place, set[Value]](set)
        for observation in replies:
            for place, value in observation.top.values.items():
                seen[place].add(value)
        ranks: dict[tuple[Place, Value | None], tuple[bool, bool, int]] = {}
        for place, values in seen.items():
            for known, success in self._by_contrast.items():
                has_same_name = place.path[-1:] == known.path[-1:]
                shares_failure = bool(values & self._failures)
                is_like = success in values and all(
                    _is_shaped_like(each, self._failures) for each in values - {success}
                )
                if is_like or (shares_failure and values <= self._failures) or (has_same_name and success is None):
                    rank = (shares_failure, has_same_name, -len(values))
                    ranks[place, success] = max(rank, ranks.get((place, success), rank))
        is_brief = max(len(observation.top.values) for observation in replies) <= 4
        for place, success in sorted(ranks, key=ranks.__getitem__, reverse=True):
            if is_brief or seen[place] == {success}:
                self.places[place.operation], self.success[place] = place, success
                self.about_the_call.add(place)
                return


def _amount_of_data(observation: Observation, ignored: set[Place] | frozenset[Place] = frozenset()) -> int:
    given = set(observation.given.values())
    top = observation.top.values
    return sum(1 for place, value in top.items() if value and value not in given and place not in ignored)


def _varying(replies: Sequence[Observation]) -> set[Place]:
    """The fields that differ from one full reply to the next, and so hold the record itself."""
    values = defaultdict[Place, set[Value]](set)
    for observation in (each for each in replies if _amount_of_data(each) > 2):
        for place, value in observation.top.values.items():
            values[place].add(value)
    return {place for place in values if len(values[place]) > 2}


def _may_be_code(value: Value) -> bool:
    return len(str(value)) <= _MAX_CODE_LENGTH


def _is_shaped_like(value: Value, codes: set[Value | None]) -> bool:
    return any(type(code) is type(value) and abs(len(str(code)) - len(str(value))) <= 1 for code in codes)
