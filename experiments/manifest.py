"""The list of WSDLs in a folder of real contracts."""

import csv
from pathlib import Path

import click


def listed_wsdls(contracts: Path) -> dict[str, Path]:
    """The path of each WSDL in the folder's manifest, by its short name. Raises `click.UsageError`."""
    manifest = contracts / "MANIFEST.tsv"
    if not manifest.is_file():
        raise click.UsageError(f"{manifest} is missing: it needs the columns slug and entry, the path of each WSDL")
    with manifest.open(encoding="utf-8") as file:
        return {row["slug"]: contracts.resolve() / row["entry"] for row in csv.DictReader(file, delimiter="\t")}
