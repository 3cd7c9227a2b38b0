"""Turn all that was observed into findings and questions."""

from collections.abc import Iterator, Mapping
from datetime import date

from bridge.contract.permissions import Access
from bridge.workbench.explore.analysis.corpus import Corpus
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Discoveries, Finding, Place, Question, ReplyStatus
from bridge.workbench.explore.history.faults import Faults
from bridge.workbench.explore.history.flows import link_writes, unread_identifiers
from bridge.workbench.explore.history.leftovers import leftovers
from bridge.workbench.explore.history.records import History
from bridge.workbench.explore.history.sequences import Lifecycle
from bridge.workbench.explore.history.side_effects import find_side_effects


def discover(corpus: Corpus, access: Mapping[str, Access], today: date) -> tuple[Discoveries, list[str]]:
    """What the corpus shows, and what the explorer's own writes in it have left behind."""
    known = Structure(corpus, access, today)
    survey = known.survey
    births = link_writes(known)
    history = History(known, births)
    results = [*known.results(), *unread_identifiers(known, births)]
    for operation in survey.by_operation:
        results += Faults(known, history, births, operation).results()
    for each in births:
        results += Lifecycle(known, history, each).results()
    results += find_side_effects(known, history)
    findings = [each for each in results if isinstance(each, Finding)]
    worked = {
        name: survey.answered(name) or [each for each in calls if not each.failure and name in survey.writes]
        for name, calls in survey.by_operation.items()
    }
    discoveries = Discoveries(
        findings=findings,
        questions=[*(each for each in results if isinstance(each, Question)), *_open_questions(known, findings)],
        columns=_columns(known),
        statuses=[
            ReplyStatus(place, survey.spelling(place, survey.statuses.success[place]))
            for place in survey.statuses.places.values()
        ],
        examples={
            name: min(calls, key=lambda each: sum(map(bool, each.given.values()))).call
            for name, calls in worked.items()
            if calls
        },
    )
    return discoveries, list(leftovers(known, history, births, dict.fromkeys(corpus.own_calls)))


def _columns(known: Structure) -> list[tuple[Place, ...]]:
    """All the places of an identifier hold the same value, whether as a key or as a reference."""
    identifiers = [tuple(entity.places) for entity in known.links.entities]
    return identifiers + [group for group in known.groups if not any(place in known.links.entity_of for place in group)]


def _open_questions(known: Structure, findings: list[Finding]) -> Iterator[Question]:
    survey = known.survey
    explained = {place for each in findings for place in each.places} | known.filters.keys()
    explained |= {each.size_input for each in known.paging.values() if each.size_input}
    for operation, calls in survey.by_operation.items():
        if not any(each.has_data or (operation in survey.writes and not each.failure) for each in calls):
            yield Question((Place(operation),), f"With what arguments does {operation} work? None that were tried did.")
            continue
        for place in survey.inputs(operation):
            if place not in explained and len(known.groups.of(place)) == 1:
                yield Question((place,), "What does this input mean? No field was seen to follow it.")
    for each in known.paging.values():
        if not each.page_size:
            yield Question(each.places, "Does this list end as the others do? None of its pages was full.")
