"""What draws a fault: circumstances that hold when it comes, and never when the call works."""

from collections import Counter, defaultdict

from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.history.circumstances import Circumstance, Circumstances
from bridge.workbench.explore.history.records import History
from bridge.workbench.explore.observed.observations import Observation

_MAX_CAUSES = 8
_PLAINEST_FIRST = ("not_found", "missing", "state", "no_lines", "over_limit", "invalid")
_JUST_OVER = 1.25


class Causes:
    """Finds the causes of the faults of one operation."""

    def __init__(self, known: Structure, history: History, operation: str) -> None:
        circumstances = Circumstances(known, history, operation)
        harmless = {each for call in known.survey.worked(operation) for each in circumstances.of(call)}
        compared = {each.subject for each in harmless}  # a code is to blame only if the call worked with another

        def is_suspect(each: Circumstance) -> bool:
            return each not in harmless and (each.cause != "state" or each.subject in compared)

        self._suspects = {
            call: {each: slack for each, slack in circumstances.of(call).items() if is_suspect(each)}
            for call in known.survey.by_operation[operation]
            if call.failure
        }
        """For each call that failed, what sets it apart from all that worked."""
        self._in_any_fault = Counter(each for suspects in self._suspects.values() for each in suspects)

    def of(self, calls: list[Observation]) -> tuple[dict[Circumstance, Observation], list[list[Circumstance]]]:
        """Few circumstances that cover these calls, each with the call that shows it best.

        Then the sets of circumstances that would cover the same calls, and so cannot be told apart.
        """
        in_this_fault = Counter(each for call in calls for each in self._suspects[call])
        shares = {each: count / self._in_any_fault[each] for each, count in in_this_fault.items()}
        alone = {each for call in calls if len(self._suspects[call]) == 1 for each in self._suspects[call]}
        likely = {each: (each in alone, share) for each, share in shares.items() if share >= 0.5 or each in alone}
        causes, doubts, unexplained = {}, [], calls
        for _ in range(_MAX_CAUSES):
            covered = defaultdict[Circumstance, list[Observation]](list)
            for call in unexplained:
                for each in filter(likely.__contains__, self._suspects[call]):
                    covered[each].append(call)
            if not covered:
                break
            best, *rivals = self._best(covered, likely)
            if rivals:
                doubts.append([best, *rivals])
            else:
                causes[best] = min(covered[best], key=lambda call: len(self._suspects[call]))
            unexplained = [call for call in unexplained if best not in self._suspects[call]]
        return causes, doubts

    def _best(
        self, covered: dict[Circumstance, list[Observation]], likely: dict[Circumstance, tuple[bool, float]]
    ) -> list[Circumstance]:
        """The circumstance that explains most, then any of its kind that explain just the same."""
        by_subject = Counter(each.subject for each, calls in covered.items() for _ in calls)
        slack = {each: min(self._suspects[call][each] for call in calls) for each, calls in covered.items()}

        def rank(each: Circumstance) -> tuple[bool, bool, int, float]:
            is_alone, share = likely[each]
            is_guess = each.cause == "invalid" and len(each.places) == 1  # any value that was never accepted is one
            return is_alone, not is_guess, by_subject[each.subject], share

        highest = max(map(rank, covered))
        tied = [each for each in covered if rank(each) == highest]
        best = min(tied, key=lambda each: (_PLAINEST_FIRST.index(each.cause), slack[each]))
        rivals = [each for each in tied if each != best and each.cause == best.cause and covered[each] == covered[best]]
        if best.cause in ("not_found", "missing"):
            return [best]
        return [best, *(each for each in rivals if slack[each] < _JUST_OVER or slack[best] >= _JUST_OVER)]
