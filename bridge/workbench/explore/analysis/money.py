"""Amounts in minor units: fields that arithmetic ties together, or whose values end as prices do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from bridge.workbench.explore.analysis.columns import Group, Groups
from bridge.workbench.explore.analysis.ties import Tie
from bridge.workbench.explore.findings import MoneyFinding, Place, Question
from bridge.workbench.explore.observed.evidence import cited, expecting
from bridge.workbench.explore.observed.observations import Observation
from bridge.workbench.explore.observed.survey import Survey

_PRICE_ENDINGS = {95, 98, *range(9, 100, 10)}
_ROUND_ENDINGS = {0, 25, 50, 75, 90}
_SMALLEST_PRICE = 50
_SMALLEST_TOTAL, _SMALLEST_PART = 1000, 200
"""A sum of smaller numbers, with nothing else to say for it, is as likely one of quantities or of meter readings."""
_SMALLEST_ROUND_AMOUNT = 50_000
_CHAINED_SUMS = 3


@dataclass(frozen=True)
class _Reason:
    confidence: float
    text: str
    evidence: Sequence[Observation] = ()
    decimals: int = 2


class Amounts:
    """The sizes here are medians, in minor units."""

    def __init__(self, survey: Survey, groups: Groups, ties: Sequence[Tie], excluded: Collection[Place]) -> None:
        self._survey, self._groups = survey, groups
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

        ties = [tie for tie in ties if all(groups.of(place) in self._numbers for place in tie.places)]
        self._copied = {groups.of(place) for tie in ties if tie.operator == "copy" for place in tie.places}
        for group in self._numbers:
            self._judge_endings(group)
        for tie in ties:
            self._judge_product(tie)
        for tie in ties * _CHAINED_SUMS:  # a sum passes on what is known of one of its fields, perhaps to the next sum
            self._judge_sum(tie)
        for group in self._numbers:
            self._judge_round_numbers(group)

    @property
    def places(self) -> set[Place]:
        return {place for group in self._reasons for place in group}

    def findings(self) -> Iterator[MoneyFinding]:
        table_of = self._survey.table_of
        for group, reason in self._reasons.items():
            fields = sorted(self._survey.fields_in(group), key=lambda place: table_of[place].is_list)
            rows = [row for place in fields for row in table_of[place].rows if row.values.get(place)][:1]
            yield MoneyFinding(
                places=self._groups.of(group[0]),
                confidence=reason.confidence,
                summary=f"An amount in minor units, taken to have {reason.decimals} decimals. {reason.text}",
                evidence=cited([*reason.evidence, *(row.observation for row in rows)], 4),
                probe=tuple(expecting(row.observation, row, group) for row in rows),
                decimals=reason.decimals,
            )

    def _size(self, group: Group) -> float:
        return median(self._numbers[group])

    def _is_quantity(self, group: Group) -> bool:
        return group[0] in self.quantities or self._survey.names.suggests("quantity", group)

    def _accept(self, groups: Collection[Group], reason: _Reason) -> None:
        if any(map(self._is_quantity, groups)):
            return
        decimals = max(self._reasons.get(group, reason).decimals for group in groups)
        for group in groups:
            strongest = max(self._reasons.get(group, reason), reason, key=lambda each: each.confidence)
            self._reasons[group] = replace(strongest, decimals=decimals)

    def _judge_endings(self, group: Group) -> None:
        for decimals in (2, 3, 4):
            scale = 10 ** (decimals - 2)
            cents = [number // scale for number in self._numbers[group] if number % scale == 0]
            if len(cents) < max(6, len(self._numbers[group])) or median(cents) < 100:
                return
            like_prices = sum(each % 100 in _PRICE_ENDINGS for each in cents) / len(cents)
            like_round = sum(each % 100 in _ROUND_ENDINGS for each in cents) / len(cents)
            if like_prices >= 0.6 or (like_prices >= 0.15 and like_prices + like_round >= 0.8):
                text = f"{like_prices:.0%} of its {len(cents)} values end as prices do, in 95 or 99 or the like."
                self._accept([group], _Reason(0.85, text, decimals=decimals))
                return

    def _judge_product(self, tie: Tie) -> None:
        """The price is the factor that ends as prices do, or that another record holds too, or else the larger."""
        result, *factors = map(self._groups.of, tie.places)
        if tie.operator == "count":
            self.quantities.update(result)
        if tie.operator not in ("product", "total of products"):
            return
        lines = self._survey.table_of[tie.operands[0]]

        def likeness_to_price(group: Group) -> tuple[bool, bool, float]:
            is_shared = group in self._copied or lines not in map(self._survey.table_of.get, group)
            return group in self._reasons, is_shared, self._size(group)

        quantity, price = sorted(factors, key=likeness_to_price)
        self.quantities.update(quantity)
        if self._size(price) >= _SMALLEST_PRICE:
            self.prices.update(price)
            self._accept([result, price], _Reason(0.9, str(tie), tie.evidence))

    def _judge_sum(self, tie: Tie) -> None:
        groups = list(map(self._groups.of, tie.places))
        if tie.operator not in ("sum", "total", "copy"):
            return
        if any(map(self._is_quantity, groups)):
            self.quantities.update(place for group in groups if group not in self._reasons for place in group)
            return
        total, *parts = map(self._size, groups)
        is_large = tie.operator != "copy" and total >= _SMALLEST_TOTAL and min(parts) >= _SMALLEST_PART
        if is_large or any(group in self._reasons or self._survey.names.suggests("money", group) for group in groups):
            self._accept(groups, _Reason(0.8, str(tie), tie.evidence))

    def _judge_round_numbers(self, group: Group) -> None:
        """A credit limit is tied to nothing that a read shows, but it is large and always whole."""
        numbers = self._numbers[group]
        if group in self._reasons or self._is_quantity(group) or len(numbers) < 3:
            return
        is_named = self._survey.names.suggests("money", group)
        others = [reason.decimals for reason in self._reasons.values() if reason.confidence > 0.7]
        is_large_and_whole = self._size(group) >= _SMALLEST_ROUND_AMOUNT and all(each % 100 == 0 for each in numbers)
        is_round = self._size(group) >= 100 and all(each % 100 in _ROUND_ENDINGS for each in numbers)
        if is_large_and_whole and (others or is_named):
            text = f"All its {len(numbers)} values are large and end in 00."
            self._accept([group], _Reason(0.7, text, decimals=min(others, default=2)))
        elif is_round or is_named:
            why = "Its values are round" if is_round else "Its name suggests money"
            self.questions.append(Question(group, f"Is this an amount in minor units? {why}, but nothing ties it."))
