import subprocess

import pytest

from bridge.backends.file_urls import as_path
from tests.backends.python.repositories import write
from tests.workbench.onboard.running import onboard
from tests.workbench.onboard.services import SHOP, wsdl


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file:///C:/My%20Code/tax", r"C:\My Code\tax"),
        ("file:///c%3A/tax", r"c:\tax"),
        ("file:///C|/tax", r"C:\tax"),
        ("file://C:/tax", r"C:\tax"),
        (r"file://C:\old\tax", r"C:\old\tax"),
        ("FILE://localhost/C:/tax", r"C:\tax"),
        ("file:///C:", "C:\\"),
        ("file://server/share/tax", r"\\server\share\tax"),
    ],
)
def test_windows_forms_name_a_drive_or_a_share(url, path):
    assert as_path(url, windows=True) == path


def test_folder_and_repositories_are_onboarded_by_url(tmp_path):
    folder = write(tmp_path / "100% tax #1 é", "def committed(): return 1")
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "First"], ["clone", "--bare", ".", "../bare one"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    write(folder, "def edited(): return 1")
    sources = {
        folder.as_uri(): "edited",
        folder.as_uri().replace("file://", "file://localhost") + "/": "edited",
        f"git+{folder.as_uri()}": "committed",
        (tmp_path / "bare one").as_uri(): "committed",
    }
    for source, function in sources.items():
        result = onboard(source, tmp_path / "out", "--generate-only")
        assert (result.exit_code, list(result.statuses)) == (0, [function]), result.output


def test_wsdl_is_onboarded_by_url(tmp_path):
    (file := tmp_path / "my shop.wsdl").write_text(wsdl(SHOP))
    url = file.as_uri().replace("file://", "file://localhost")
    result = onboard(url, tmp_path / "out", "--generate-only", "--endpoint", "http://127.0.0.1:1/")
    assert (result.exit_code, set(result.statuses)) == (0, set(SHOP))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("file://old/tax", "write it like file:///whole/path"),
        ("file://", "write it like file:///whole/path"),
        ("file:///absent%20folder", "there is no file or folder /absent folder"),
        ("file:///a%00b", "holds %00"),
    ],
)
def test_url_that_names_nothing_is_a_mistake(tmp_path, url, message):
    result = onboard(url, tmp_path / "out")
    assert (result.exit_code, message in result.output, (tmp_path / "out").exists()) == (2, True, False)
