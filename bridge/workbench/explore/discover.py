"""Turn all that was observed into findings and questions."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from bridge.contract.permissions import Access
from bridge.contract.wording import listed
from bridge.workbench.explore.analysis.structure import Structure
from bridge.workbench.explore.findings import Discoveries, Finding, Place, Question, ReplyStatus
from bridge.workbench.explore.history.faults import Faults
from bridge.workbench.explore.history.leftovers import leftovers
from bridge.workbench.explore.history.records import History
from bridge.workbench.explore.history.sequences import Lifecycle
from bridge.workbench.explore.history.side_effects import find_side_effects
from bridge.workbench.explore.history.write_fields import join_writes
from bridge.workbench.explore.observed.corpus import Corpus

_SHORTEST_PAGE = 3


def discover(corpus: Corpus, access: Mapping[str, Access], today: date) -> tuple[Discoveries, list[str]]:
    """What the corpus shows, and what the explorer's own writes in it have left behind."""
    known = Structure(corpus, access, today)
    survey = known.survey
    new_ids = join_writes(known)
    history = History(known, new_ids)

    results = [*known.results(), *(each.as_link() for each in new_ids if each.source not in known.links.entity_of)]
    for operation in survey.by_operation:
        results += Faults(known, history, new_ids, operation).results()
    for each in new_ids:
        results += Lifecycle(known, history, each).results()
    results += find_side_effects(known, history)

    findings = [each for each in results if isinstance(each, Finding)]
    questions = [each for each in results if isinstance(each, Question)]
    statuses = survey.statuses.success.items()
    discoveries = Discoveries(
        findings=findings,
        questions=[*questions, *_about_lists(known), *_about_operations(known, findings)],
        columns=_columns(known),
        statuses=[ReplyStatus(place, survey.spelling(place, success)) for place, success in statuses],
        examples={each.operation: each.call for each in map(survey.simplest, survey.by_operation) if each},
    )
    return discoveries, list(leftovers(known, history, new_ids))


def _columns(known: Structure) -> list[tuple[Place, ...]]:
    """All the places of an identifier hold the same value, whether as a key or as a reference."""
    identifiers = [tuple(entity.places) for entity in known.links.entities]
    return identifiers + [group for group in known.groups if not any(place in known.links.entity_of for place in group)]


def _about_lists(known: Structure) -> Iterator[Question]:
    for table in filter(None, map(known.survey.main_list, known.survey.reads)):
        paging = known.paging.get(table.place.operation)
        longest = max(map(len, table.replies))
        full = {tuple(row.signature for row in rows) for rows in table.replies if len(rows) == longest}
        is_often_full = len(full) >= max(2, 0.4 * len(table.replies))
        if paging and not paging.page_size:
            yield Question(paging.places, "Does this list end as the others do? None of its pages was full.")
        elif not paging and longest >= _SHORTEST_PAGE and (is_often_full or longest % 5 == 0):
            yield Question((table.place,), f"Is this list cut off at {longest} rows? No input was seen to continue it.")


def _about_operations(known: Structure, findings: Sequence[Finding]) -> Iterator[Question]:
    survey = known.survey
    explained = {*known.filters, *known.about_paging, *(place for each in findings for place in each.places)}
    for operation, calls in survey.by_operation.items():
        if not survey.worked(operation):
            answers = listed(list(dict.fromkeys(each.failure or "nothing" for each in calls)), 5)
            yield Question((Place(operation),), f"With what arguments does {operation} work? It only gave {answers}.")
            continue
        for place in survey.inputs(operation):
            if place not in explained and len(known.groups.of(place)) == 1:
                yield Question((place,), "What does this input mean? No field was seen to follow it.")
