from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.write_reports import summary
from bridge.writes.state_machine import Outcome


@pytest.mark.parametrize("words", [["list"], ["recover"], ["show", "W0"]])
def test_a_mistyped_state_folder_is_not_taken_for_an_empty_journal(tmp_path, words):
    refusal = CliRunner().invoke(main, ["writes", *words, "--state", str(tmp_path / "typo")])
    assert (refusal.exit_code, "no state folder" in refusal.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_the_command_for_an_unknown_write_rules_nothing_if_it_is_pasted_as_it_is():
    write = Mock(id="W1", started=0, closed=False, due=None, outcome=Outcome.UNKNOWN, note="")
    words = summary(write, "desk", 0)["next"].rpartition("legacy-bridge ")[2].split()
    assert not set("|;&<>") & set("".join(words))
    assert "'applied', 'not_applied'" in CliRunner().invoke(main, words).stderr
