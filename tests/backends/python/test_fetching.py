import subprocess

import pytest

from bridge.backends.python.environment.processes import CommandFailed
from bridge.backends.python.source.fetch import fetch
from bridge.errors import UsageError
from bridge.settings.addresses import without_login
from tests.backends.python.repositories import write


def test_only_the_source_is_copied(tmp_path):
    kept = ["pkg/__init__.py", "pkg/build/a.py", "pkg/data.csv", "env/settings.py"]
    litter = [".git/HEAD", "build/lib/a.py", "py/pyvenv.cfg", "pkg/__pycache__/a.pyc", "a.egg-info/x", "out/x", ".env"]
    source = write(tmp_path / "source", dict.fromkeys([*kept, *litter], ""))
    (source / "link.py").symlink_to(write(tmp_path, {"outside.py": ""}) / "outside.py")
    fetched = fetch(str(source), tmp_path, source / "out")
    assert sorted(fetched.files) == sorted(kept)
    assert [note.split()[0] for note in fetched.notes] == [".env", "link.py"]


@pytest.mark.parametrize(("code", "copy"), [("from . import a", "tax/"), ("import tax.a", "tax/"), ("import a", "")])
def test_a_source_that_is_itself_a_package_keeps_its_name(tmp_path, code, copy):
    source = write(tmp_path / "tax", {"__init__.py": code})
    assert list(fetch(str(source), tmp_path, tmp_path / "out").files) == [f"{copy}__init__.py"]


def test_the_original_is_never_the_output_folder(tmp_path):
    with pytest.raises(UsageError, match="another folder"):
        fetch(str(tmp_path), tmp_path, tmp_path)


def test_a_git_url_is_cloned_whatever_its_text(tmp_path):
    origin = write(tmp_path / "a; touch made $(touch made).git", "def f(): return 1")
    git = ["git", "-C", origin, "-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "First"], ["rev-parse", "HEAD"]):
        printed = subprocess.run([*git, *words], check=True, capture_output=True, text=True).stdout
    fetched = fetch(f"git+file://{origin}", tmp_path, tmp_path / "out")
    assert (list(fetched.files), fetched.commit) == (["old.py"], printed.strip())
    with pytest.raises(CommandFailed, match="git repository"):
        fetch(f"file://{tmp_path}/absent.git", tmp_path / "again", tmp_path / "out")


@pytest.mark.parametrize(
    "url", ["--upload-pack=x.git", "git+--help", "git+ext::true", "ssh://-oX=y/a.git", "git@-oX:a"]
)
def test_text_that_git_could_take_for_an_option_never_reaches_it(tmp_path, url):
    with pytest.raises(UsageError, match="neither a folder nor a git URL"):
        fetch(url, tmp_path, tmp_path / "out")


def test_a_login_in_a_url_is_not_repeated():
    assert without_login("fatal: https://me:p@ss@host/a.git failed") == "fatal: https://host/a.git failed"
