"""All that was observed, in bounded memory: the first exchanges whole, and of the rest a sample and their values."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from bridge.workbench.explore.findings import Place
from bridge.workbench.explore.observed.names import Names
from bridge.workbench.explore.observed.observations import Flattener, Observation, Value
from bridge.workbench.explore.observed.reply_status import ReplyStatuses
from bridge.workbench.recording.call import RecordedCall

VALUES_KEPT_IN_ORDER = 300_000
VALUES_KEPT = 600_000
DISTINCT_PER_FIELD = 20_000
_SAMPLES_PER_SHAPE = 200
_UNANSWERED_KEPT = 100


class Corpus:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.flattener = Flattener(DISTINCT_PER_FIELD)
        self.observations: list[Observation] = []
        self.timelines: list[list[Observation]] = []
        """Runs of observations with none left out between them."""
        self.other_values: defaultdict[Place, set[Value]] = defaultdict(set)
        """The values in the replies that were not kept."""
        self.unanswered: list[RecordedCall] = []
        """Requests without a reply, as a SoapUI project holds them."""
        self.count = 0
        self._size = 0
        self._samples = Counter[tuple[object, ...]]()
        self.own_calls: list[Observation] = []

    def add_recording(self, calls: Iterable[RecordedCall]) -> None:
        timeline: list[Observation] = []
        self.timelines.append(timeline)
        statuses = None
        for call in calls:
            if not call.is_answered:
                self.unanswered += [call][: _UNANSWERED_KEPT - len(self.unanswered)]
                continue
            observation = self.flattener.observe(call)
            self.count += 1
            if self._size < VALUES_KEPT_IN_ORDER:
                timeline.append(self._keep(observation))
                continue
            statuses = statuses or ReplyStatuses(self.observations, self.names)
            statuses.judge(observation)
            self._sample(observation)

    def add_own_call(self, call: RecordedCall) -> Observation:
        """One of the explorer's calls. Its budget bounds them, so each is kept."""
        if not self.own_calls:
            self.timelines.append(self.own_calls)
        self.count += 1
        self.own_calls.append(self._keep(self.flattener.observe(call)))
        return self.own_calls[-1]

    def _sample(self, observation: Observation) -> None:
        shape = (observation.operation, observation.failure, *observation.given)
        if self._size < VALUES_KEPT and self._samples[shape] < _SAMPLES_PER_SHAPE:
            self._samples[shape] += 1
            self._keep(observation)
            return
        for row in observation.rows() if observation.has_data else ():
            for place, value in row.values.items():
                values = self.other_values[place]
                if len(values) < DISTINCT_PER_FIELD:
                    values.add(value)
        observation.tables.clear()  # its rows refer back to it, and would wait for the garbage collector

    def _keep(self, observation: Observation) -> Observation:
        self._size += len(observation.given) + sum(1 + len(row.values) for row in observation.rows())
        self.observations.append(observation)
        return observation
