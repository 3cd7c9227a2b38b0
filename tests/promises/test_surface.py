import re

import pytest

from tests.promises.surface import PARTS, ROOT, promised


@pytest.mark.parametrize("part", sorted({*PARTS, *promised()}))
def test_no_public_name_has_gone_and_none_was_added_by_accident(part):
    found, listed = set(PARTS[part]()), set(promised().get(part, ()))
    assert sorted(listed - found) == [], "these were promised to last"
    assert sorted(found - listed) == [], "to promise these, run: python -m tests.promises.surface"


def test_the_manual_names_exactly_the_promised_error_codes():
    tools, errors = ((ROOT / "docs/reference" / name).read_text("utf-8") for name in ("order-desk.md", "errors.md"))
    of_the_desk = tools.partition("Its own errors are")[2].partition("\n\n")[0]
    of_the_engine = re.findall(r"(?m)^\|[^|]*", errors.partition("| `error` | Meaning |")[2])
    assert sorted(re.findall(r"`(\w+)`", "".join([of_the_desk, *of_the_engine]))) == promised()["errors"]
