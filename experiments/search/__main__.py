"""Score the search on questions in business words: python -m experiments.search CONTRACTS [SET ...]"""

from functools import cache
from pathlib import Path

import click

from bridge.contract.search import SearchIndex
from experiments.manifest import listed_wsdls
from experiments.reporting import print_table
from experiments.search.contracts import read_contract
from experiments.search.scoring import question_sets, rank

_SETS = question_sets()
_PLACES = (1, 3, 20)


@click.command(help=__doc__)
@click.argument("contracts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sets", nargs=-1, type=click.Choice(list(_SETS)))
@click.option("--misses", is_flag=True, help="Print each question whose answer is not in the first three.")
def main(contracts: Path, sets: tuple[str, ...], misses: bool) -> None:
    wsdls = listed_wsdls(contracts)
    chosen = {name: _SETS[name] for name in sets or _SETS}
    if lacking := {each.contract for questions in chosen.values() for each in questions} - wsdls.keys():
        raise click.UsageError(f"the manifest has no {', '.join(sorted(lacking))}")
    index_of = cache(lambda name: SearchIndex(read_contract(wsdls[name])))
    rows = []
    for name, questions in chosen.items():
        ranks = {question: rank(index_of(question.contract), question) for question in questions}
        counts = [sum(place is not None and place <= last for place in ranks.values()) for last in _PLACES]
        rows.append([name, len(questions), *(f"{count} ({count / len(questions):.0%})" for count in counts)])
        for question, place in ranks.items():
            if misses and (place is None or place > 3):
                first = ", ".join(index_of(question.contract).search(question.text)[:3])
                print(f"{question.contract}: {question.text} Place {place}, after {first}")
    print_table(["Set", "Questions", "First", "In the first three", "On the first page"], rows)


if __name__ == "__main__":
    main()
