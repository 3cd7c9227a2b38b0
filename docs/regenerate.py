"""Rewrite the parts of the manual that are made from the code.

A page marks such a part with `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from bridge.dictionary.markdown import render
from docs.generators.commands import commands, shared_flags, stand_in_flags
from docs.generators.order_desk import order_desk
from docs.generators.settings import settings
from docs.generators.state_diagram import state_diagram
from tools.semantics import DICTIONARY

REFERENCE = Path(__file__).parent / "reference"

_GENERATORS: dict[str, Callable[..., str]] = {
    "commands": commands,
    "order_desk": order_desk,
    "settings": settings,
    "shared_flags": shared_flags,
    "stand_in_flags": stand_in_flags,
    "state_diagram": state_diagram,
}
_BLOCK = re.compile(r"<!-- generated: (.*?) -->.*?<!-- end -->", re.DOTALL)


def pages() -> dict[Path, str]:
    """The text that each reference page should have."""
    texts = {page: _BLOCK.sub(_regenerated, page.read_text("utf-8")) for page in sorted(REFERENCE.glob("*.md"))}
    return texts | {REFERENCE / "data-dictionary.md": render(DICTIONARY)}


def _regenerated(block: re.Match[str]) -> str:
    name, *arguments = block[1].split()
    return f"<!-- generated: {block[1]} -->\n\n{_GENERATORS[name](*arguments)}\n\n<!-- end -->"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
