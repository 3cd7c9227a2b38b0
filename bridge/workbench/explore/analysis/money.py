"""Amounts in minor units: fields that arithmetic ties together, or whose values end as prices do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from bridge.workbench.explore.analysis.columns import Group, Groups
from bridge.workbench.explore.analysis.evidence import cited, expecting
from bridge.workbench.explore.analysis.names import Names
from bridge.workbench.explore.analysis.observations import Observation
from bridge.workbench.explore.analysis.survey import Survey
from bridge.workbench.explore.analysis.ties import Tie
from bridge.workbench.explore.findings import MoneyFinding, Place, Question

_PRICE_ENDINGS = {95, 98, *range(9, 100, 10)}
_ROUND_ENDINGS = {0, 25, 50, 75, 90}
_SMALLEST_TOTAL = 1000
"""A sum of smaller numbers than this, with nothing else to say for it, is as likely a sum of quantities."""
_SMALLEST_ROUND_AMOUNT = 50_000


@dataclass(frozen=True)
class _Reason:
    confidence: float
    text: str
    evidence: Sequence[Observation] = ()
    decimals: int = 2


class Amounts:
    def __init__(
        self, survey: Survey, groups: Groups, ties: Sequence[Tie], names: Names, excluded: Collection[Place]
    ) -> None:
        self._survey, self._groups, self._names = survey, groups, names
        self.questions: list[Question] = []
        self.quantities: set[Place] = set()
        """The fields that multiply a price, or that count rows."""
        self.prices: set[Place] = set()
        """The amounts that a quantity multiplies."""
        self._numbers: dict[Group, list[int]] = {}
        for group in groups:
            values = survey.values(group) - {0}
            if values and all(isinstance(value, int) for value in values) and not set(group) & set(excluded):
                self._numbers[group] = [abs(int(value)) for value in values]
        self._reasons: dict[Group, _Reason] = {}
        ties = [tie for tie in ties if all(groups.of(place) in self._numbers for place in (tie.result, *tie.operands))]
        for group in self._numbers:
            self._judge_endings(group)
        for tie in ties:
            self._judge_product(tie)
        for _ in range(3):  # a sum passes on what is known of one of its fields, perhaps to the next sum
            for tie in ties:
                self._judge_sum(tie)
        for group in self._numbers:
            self._judge_round_numbers(group)

    @property
    def places(self) -> set[Place]:
        return {place for group in self._reasons for place in group}

    def findings(self) -> Iterator[MoneyFinding]:
        for group, reason in self._reasons.items():
            tables = [(place, self._survey.table_of[place]) for place in group if place in self._survey.table_of]
            tables.sort(key=lambda item: item[1].is_list)
            row = next(row for place, table in tables for row in table.rows if row.values.get(place))
            yield MoneyFinding(
                places=self._groups.of(group[0]),
                confidence=reason.confidence,
                summary=f"An amount in minor units, taken to have {reason.decimals} decimals. {reason.text}",
                evidence=cited([*reason.evidence, row.observation], 4),
                probe=(expecting(row.observation, row, group),),
                decimals=reason.decimals,
            )

    def _size(self, place: Place) -> float:
        return median(self._numbers[self._groups.of(place)])

    def _accept(self, places: Collection[Place], reason: _Reason) -> None:
        groups = [self._groups.of(place) for place in places]
        if any(self._names.suggests("quantity", group) for group in groups):
            return
        decimals = max(
            [reason.decimals, *(self._reasons[group].decimals for group in groups if group in self._reasons)]
        )
        for group in groups:
            known = self._reasons.get(group)
            if not set(group) & self.quantities and (not known or known.confidence < reason.confidence):
                self._reasons[group] = _Reason(reason.confidence, reason.text, reason.evidence, decimals)

    def _judge_endings(self, group: Group) -> None:
        numbers = self._numbers[group]
        for decimals in (2, 3, 4):
            cents, rests = zip(*(divmod(number, 10 ** (decimals - 2)) for number in numbers), strict=True)
            like_prices = sum(each % 100 in _PRICE_ENDINGS for each in cents) / len(cents)
            usual = like_prices + sum(each % 100 in _ROUND_ENDINGS for each in cents) / len(cents)
            is_typical = like_prices >= 0.6 or (like_prices >= 0.15 and usual >= 0.8)
            if len(cents) >= 6 and not any(rests) and is_typical and median(cents) >= 100:
                text = f"{like_prices:.0%} of its {len(cents)} values end as prices do, in 95 or 99 or the like."
                self._accept(group[:1], _Reason(0.85, text, decimals=decimals))
                return

    def _judge_product(self, tie: Tie) -> None:
        if tie.operator == "count":
            self.quantities.update(self._groups.of(tie.result))
        elif tie.operator in ("product", "total of products"):
            is_known = {place: self._groups.of(place) in self._reasons for place in tie.operands}
            quantity, price = sorted(tie.operands, key=lambda place: (is_known[place], self._size(place)))
            self.quantities.update(self._groups.of(quantity))
            if self._size(tie.result) >= 100 and self._size(price) >= 50:
                self.prices.update(self._groups.of(price))
                self._accept([tie.result, price], _Reason(0.9, str(tie), tie.evidence))

    def _judge_sum(self, tie: Tie) -> None:
        if tie.operator not in ("sum", "total", "copy"):
            return
        groups = [self._groups.of(place) for place in (tie.result, *tie.operands)]
        if any(set(group) & self.quantities for group in groups):
            self.quantities.update(place for group in groups if group not in self._reasons for place in group)
            return
        is_large = tie.operator != "copy" and self._size(tie.result) >= _SMALLEST_TOTAL
        if is_large or any(group in self._reasons or self._names.suggests("money", group) for group in groups):
            self._accept([group[0] for group in groups], _Reason(0.8, str(tie), tie.evidence))

    def _judge_round_numbers(self, group: Group) -> None:
        """A credit limit is tied to nothing that a read shows, but it is large and always whole."""
        numbers = self._numbers[group]
        if group in self._reasons or set(group) & self.quantities or len(numbers) < 3:
            return
        is_whole = all(number % 100 == 0 for number in numbers)
        is_round = all(number % 100 in _ROUND_ENDINGS for number in numbers) and median(numbers) >= 100
        is_named = self._names.suggests("money", group)
        has_amounts = any(reason.confidence > 0.7 for reason in self._reasons.values())
        if is_whole and median(numbers) >= _SMALLEST_ROUND_AMOUNT and (has_amounts or is_named):
            self._accept(group[:1], _Reason(0.7, f"All its {len(numbers)} values are large and end in 00."))
        elif (is_round or is_named) and not self._names.suggests("quantity", group):
            why = "Its values are round" if is_round else "Its name suggests money"
            self.questions.append(Question(group, f"Is this an amount in minor units? {why}, but nothing ties it."))
