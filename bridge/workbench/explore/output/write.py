"""Write the dictionary and the questions of an exploration into its folder."""

from collections.abc import Mapping
from pathlib import Path

from bridge.contract.model import Contract
from bridge.contract.permissions import Access
from bridge.workbench.explore.findings import Exploration
from bridge.workbench.explore.guesses import Guesses
from bridge.workbench.explore.output.pages import dictionary_page, questions_page
from bridge.workbench.explore.output.semantics import describe
from bridge.workbench.explore.output.source import semantics_source
from bridge.workbench.generation.folder import OutputFolder


def write_outputs(
    out: Path, contract: Contract, access: Mapping[str, Access], exploration: Exploration, guesses: Guesses | None
) -> list[str]:
    """Write `semantics.py`, `dictionary.md` and `questions.md` for their owner only, and return notes.

    An edited file is kept. Raises `UsageError`.
    """
    discoveries = exploration.discoveries
    semantics = describe(contract, access, discoveries, guesses)
    folder = OutputFolder(out, ".explore.json")
    folder.write("semantics.py", semantics_source(semantics), private=True)
    folder.write("dictionary.md", dictionary_page(semantics, discoveries), private=True)
    folder.write("questions.md", questions_page(semantics, exploration), private=True)
    return folder.notes()
