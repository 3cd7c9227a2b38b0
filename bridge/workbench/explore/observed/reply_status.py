"""Tell replies with data from those without, and find the field in which a normal reply reports a failure."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.names import Names
from bridge.workbench.explore.observed.observations import Observation, Value

_MAX_STATUS_VALUES = 20
_MAX_CODE_LENGTH = 40
_STATUS_AND_MESSAGE = 2
_BESIDE_A_LIST = 5
"""The fields that may stand beside a list and be no record: a status, a message, a flag and counts."""
_FLAGS_OF_PAGING = {"y", "n", "j", "true", "false", "yes", "no", "more", "end", "eof"}


class _Replies:
    """The normal replies of one operation."""

    def __init__(self, operation: str, names: Names) -> None:
        self.all: list[Observation] = []
        self._declared, self._may_have_list = names.reply_outline(operation)

    @cached_property
    def has_list(self) -> bool:
        return self._may_have_list or any(len(each.tables) > 1 for each in self.all)

    def lacks_data(self, reply: Observation, ignored: Collection[Place] = ()) -> bool:
        data = _data_in(reply).keys() - set(ignored)
        if len(reply.tables) > 1:
            return False
        is_only_a_list = self.has_list and self._declared <= _BESIDE_A_LIST and len(self._fields_of_the_record) < 3
        if is_only_a_list:
            return len(data) <= _STATUS_AND_MESSAGE + 1
        if self._fields_of_the_record:
            return data.isdisjoint(self._fields_of_the_record)
        filled = sum(map(bool, reply.top.values.values()))
        is_far_from_declared = filled <= min(_STATUS_AND_MESSAGE, self._declared - 3)
        return not data or is_far_from_declared or len(data) <= min(_STATUS_AND_MESSAGE, self._fullest - 2)

    @cached_property
    def _fullest(self) -> int:
        return max((len(_data_in(each)) for each in self.all), default=0)

    @cached_property
    def _fields_of_the_record(self) -> set[Place]:
        """The fields that differ from one full reply to the next."""
        values = _values_by_place(each for each in self.all if len(_data_in(each)) > _STATUS_AND_MESSAGE)
        return {place for place in values if len(values[place]) > 2}


class ReplyStatuses:
    """A status has one value in every reply with data, and its others only in replies without."""

    def __init__(self, observations: Sequence[Observation], names: Names) -> None:
        self.places: dict[str, Place] = {}
        """The status field of each operation that has one."""
        self.success: dict[Place, Value | None] = {}
        self.about_the_call: set[Place] = set()
        """The status fields, and the messages that go with them."""
        self._names = names
        self._failures: set[Value] = set()
        self._replies: dict[str, _Replies] = {}
        for reply in (each for each in observations if not each.call.fault):
            self._replies_of(reply.operation).all.append(reply)
        for replies in self._replies.values():
            self._find_by_contrast(replies)
        self._by_contrast = dict(self.success)
        for operation, replies in self._replies.items():
            if operation not in self.places:
                self._find_by_habit(replies.all)

    def judge(self, observation: Observation) -> None:
        """Set its `failure` and `is_empty`."""
        if observation.call.fault:
            return
        replies = self._replies_of(observation.operation)
        if not replies.all:
            self._find_by_habit([observation])
        place = self.places.get(observation.operation)
        status = observation.top.values.get(place) if place else None
        has_failed = place is not None and status not in (None, self.success[place])
        observation.failure = str(status) if has_failed else None
        observation.is_empty = not has_failed and replies.lacks_data(observation, self.about_the_call)

    def _replies_of(self, operation: str) -> _Replies:
        if operation not in self._replies:
            self._replies[operation] = _Replies(operation, self._names)
        return self._replies[operation]

    def _find_by_contrast(self, replies: _Replies) -> None:
        full = [each for each in replies.all if not replies.lacks_data(each)]
        bare = defaultdict[Place, set[Value]](set)
        for reply in (each for each in replies.all if full and replies.lacks_data(each)):
            for place, value in _data_in(reply).items():
                bare[place].add(value)
        successes = {}
        for place, values in bare.items():
            usual = {each.top.values.get(place) for each in full}
            # While only full pages and empty ones were seen, "more follows" looks like a status.
            is_paging = replies.has_list and {str(each).lower() for each in usual | values} <= _FLAGS_OF_PAGING
            if len(usual) == 1 and values - usual and not is_paging:
                successes[place] = usual.pop()
        self.about_the_call |= successes.keys()
        lengths = {place: max(len(str(value)) for value in bare[place]) for place in successes}
        shortest = min(lengths, key=lengths.__getitem__, default=None)
        if shortest and lengths[shortest] <= _MAX_CODE_LENGTH and len(bare[shortest]) <= _MAX_STATUS_VALUES:
            self._accept(shortest, successes[shortest])
            self._failures |= bare[shortest] - {successes[shortest]}

    def _find_by_habit(self, replies: Sequence[Observation]) -> None:
        """For an operation that never failed, or whose replies hold little anyway: a field like another's status."""
        is_brief = max(len(each.top.values) for each in replies) <= _STATUS_AND_MESSAGE + 2
        candidates = []
        for place, values in _values_by_place(replies).items():
            for known, success in self._by_contrast.items():
                others = values - {success}
                has_same_name = place.path[-1:] == known.path[-1:]
                looks_alike = all(map(self._looks_like_a_failure, others)) and (is_brief or not others)
                shares_a_value = success in values or not others.isdisjoint(self._failures)
                if looks_alike and (
                    shares_a_value or (has_same_name and is_brief) or self._is_explained(place, replies)
                ):
                    rank = not others.isdisjoint(self._failures), shares_a_value, has_same_name, -len(values)
                    candidates.append((rank, place, success))
        if candidates:
            _, place, success = max(candidates, key=lambda each: each[0])
            self._accept(place, success)

    def _is_explained(self, place: Place, replies: Sequence[Observation]) -> bool:
        """Whether each reply has only this code and a message in words, and no sign of success."""
        successes = set(self._by_contrast.values())
        return all(
            len(each.top.values) == _STATUS_AND_MESSAGE
            and successes.isdisjoint(each.top.values.values())
            and any(" " in str(value) for other, value in each.top.values.items() if other != place)
            for each in replies
        )

    def _looks_like_a_failure(self, value: Value) -> bool:
        return any(type(code) is type(value) and abs(len(str(code)) - len(str(value))) <= 2 for code in self._failures)

    def _accept(self, place: Place, success: Value | None) -> None:
        self.places[place.operation], self.success[place] = place, success
        self.about_the_call.add(place)


def _data_in(reply: Observation) -> dict[Place, Value]:
    """The values outside its lists that are not 0, and do not repeat the request."""
    given = set(reply.given.values())
    return {place: value for place, value in reply.top.values.items() if value and value not in given}


def _values_by_place(replies: Iterable[Observation]) -> dict[Place, set[Value]]:
    values = defaultdict[Place, set[Value]](set)
    for reply in replies:
        for place, value in reply.top.values.items():
            values[place].add(value)
    return values
