"""The Markdown pages for a person: the dictionary with its links and findings, and the questions."""

from collections.abc import Iterable, Iterator

from bridge.dictionary.markdown import code_span, escape, markdown_table, render
from bridge.workbench.explore.findings import Discoveries, Exploration, FaultFinding, Finding, LinkFinding, Place
from bridge.workbench.explore.output.semantics import Semantics


def dictionary_page(semantics: Semantics, discoveries: Discoveries) -> str:
    links, findings = [], []
    for each in discoveries.findings:
        if isinstance(each, LinkFinding):
            references = [place for place in each.places if place not in each.keys]
            links.append((_field_names(semantics, each.places[:1]), _places(each.keys), _places(references)))
        else:
            findings.append((each.kind.replace("_", " "), _places(each.places), _found(each), f"{each.confidence:.2f}"))
    further = {
        "Links": [markdown_table(("Identifier", "A record's own key in", "Refers to it in"), links)] if links else [],
        "Findings": [markdown_table(("Kind", "Where", "What was found", "Confidence"), findings)] if findings else [],
    }
    return render(semantics.dictionary, further)


def questions_page(semantics: Semantics, exploration: Exploration) -> str:
    return "\n\n".join(_question_blocks(semantics, exploration)) + "\n"


def _question_blocks(semantics: Semantics, exploration: Exploration) -> Iterator[str]:
    questions = exploration.discoveries.questions
    yield "# Questions for someone who knows the service"
    if exploration.stopped:
        yield escape(f"Exploring stopped early, so more calls may answer some of these: {exploration.stopped}")
    if not questions:
        yield "There are none."
        return
    yield "These are only plausible, or behaviour cannot show them. Put each answer into `semantics.py`."
    for number, question in enumerate(questions, 1):
        names = _field_names(semantics, question.places)
        where = _places(question.places) + (f" ({names} in the dictionary)" if names else "")
        yield f"{number}. {escape(question.text)}" + (f"\n\n{' ' * len(f'{number}. ')}Where: {where}." if where else "")


def _found(finding: Finding) -> str:
    conditions = finding.conditions if isinstance(finding, FaultFinding) else ()
    return escape(" ".join([finding.summary, *(each.text for each in conditions if each.text not in finding.summary)]))


def _places(places: Iterable[Place]) -> str:
    return ", ".join(code_span(str(place)) for place in places)


def _field_names(semantics: Semantics, places: Iterable[Place]) -> str:
    fields = (next(filter(None, map(semantics.fields.shared, semantics.fields.column(each))), None) for each in places)
    return ", ".join(dict.fromkeys(code_span(field.name) for field in fields if field))
