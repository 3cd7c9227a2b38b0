"""The manual says what the code does."""

import re
import tomllib
from pathlib import Path

import pytest

from bridge.settings import Settings
from bridge.settings.file import known_keys
from docs.regenerate import pages

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for top in ("docs", "examples", "experiments", "tests") for page in (ROOT / top).rglob("*.md")),
]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))


def read(path):
    return path.read_text("utf-8")


def test_generated_pages_are_up_to_date():
    for path, text in pages().items():
        assert read(path) == text, "run: make pages"


@each_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target))
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_every_test_that_a_page_names_exists():
    sources = [*ROOT.glob("tests/**/test_*.py"), *ROOT.glob("experiments/**/test_*.py")]
    defined = set(re.findall(r"def (test_\w+)", "".join(map(read, sources))))
    named = set(re.findall(r"`(test_\w+)`", "".join(map(read, PAGES))))
    assert named and named - defined == set()


def test_every_path_on_the_architecture_page_exists():
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", read(ROOT / "docs/architecture.md"))
    assert paths
    assert [path for path in paths if not (ROOT / "bridge" / path).exists() and not (ROOT / path).exists()] == []


def test_every_class_on_the_architecture_page_exists():
    defined = re.findall(r"(?m)^class (\w+)", "\n".join(map(read, ROOT.glob("bridge/**/*.py"))))
    named = set(re.findall(r"`([A-Z][a-z]\w+)`", read(ROOT / "docs/architecture.md")))
    assert named and named - set(defined) == set()


@pytest.mark.parametrize("name", ["reference/settings", "guides/onboard", "guides/logins", "guides/production"])
def test_the_sample_settings_are_valid(name):
    samples = re.findall(r"(?s)```toml\n(.*?)```", read(ROOT / "docs" / f"{name}.md"))
    assert [Settings.model_validate(tomllib.loads(sample)) for sample in samples]


def test_every_section_of_the_settings_is_in_the_reference():
    generated = re.findall(r"<!-- generated: settings (\w+) -->", read(ROOT / "docs/reference/settings.md"))
    assert sorted(generated) == sorted({keys[0] for keys in known_keys(Settings) if len(keys) > 1})
