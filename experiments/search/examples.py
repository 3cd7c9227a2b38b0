"""Check each example of `describe_operation`: python -m experiments.search.examples CONTRACTS"""

import json
import statistics
import sys
from collections import Counter
from pathlib import Path

import click

from bridge.contract.examples import Unsatisfiable, example
from bridge.contract.illustration import illustration
from bridge.contract.values.checker import Checker
from bridge.errors import InvalidArguments, Json
from bridge.settings import LimitSettings
from experiments.manifest import listed_wsdls
from experiments.reporting import print_table
from experiments.search.contracts import read_contract


def has_value(value: Json) -> bool:
    """Whether there is more in it than empty objects and lists."""
    if isinstance(value, dict):
        return any(has_value(inner) for key, inner in value.items() if key != "_type")
    return any(map(has_value, value)) if isinstance(value, list) else True


@click.command(help=__doc__)
@click.argument("contracts", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(contracts: Path) -> None:
    counts: Counter[str] = Counter()
    sizes = []
    for slug, wsdl in listed_wsdls(contracts).items():
        contract = read_contract(wsdl)
        checker = Checker(contract, LimitSettings().nesting)
        for name, operation in contract.operations.items():
            counts["operations"] += 1
            try:
                shown = illustration(contract, operation.input)
                checker.check(operation.input, shown)
            except (Unsatisfiable, InvalidArguments) as error:
                print(f"{slug} {name}: {error}")
                continue
            counts["valid"] += 1
            if contract.record(operation.input.type).fields and not has_value(example(contract, operation.input)):
                counts["with fields, but no required value"] += 1
                counts["of those, showing a value"] += has_value(shown)
                sizes.append(len(json.dumps(shown)))
    heads = [*counts, "their median characters", "their most"]
    print_table(heads, [[*counts.values(), round(statistics.median(sizes or [0])), max(sizes, default=0)]])
    sys.exit(counts["valid"] < counts["operations"])


if __name__ == "__main__":
    main()
