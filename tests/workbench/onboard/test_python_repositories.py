"""The whole pipeline. pip may use only the wheels that the tests make."""

import asyncio
import json

import pytest

from bridge.backends.python.environment.requirements import imported_packages
from bridge.backends.python.source.name_index import NameIndex
from bridge.backends.python.source.project_layout import find_layout
from bridge.workbench.onboard.options import OnboardOptions
from bridge.workbench.onboard.pipeline import onboard
from bridge.workbench.onboard.python.path_guard_check import try_path_guard
from bridge.workbench.rehearsal.mcp_client import ToolResult
from tests.backends.python.repositories import functions_of, wheel, write

SHOP = {
    "src/shop/__init__.py": '''
        import os
        from decimal import Decimal
        from shouting import shout

        def with_tax(net: Decimal) -> Decimal:
            """
            >>> with_tax(Decimal("10.00"))
            Decimal('12.000')
            """
            return net * Decimal("1.2")
        def greet(name): return shout("hello " + name)
        def wrong(n):
            """
            >>> wrong(1)
            3
            """
            return n + 1
        def year_of(text: str): return int(text)
        def broken(n: int): raise RuntimeError("never works")
        def lines(filename): return open(filename).read().splitlines()
        def purge(filename): os.remove(filename)
    ''',
    "tests/test_shop.py": "from shop import greet\ndef test(): assert greet('a') == 'HELLO A'",
    "requirements.txt": "shouting==1.0  # 2.0 is broken\nnot-needed==9",
}
PACKAGED = {
    "pyproject.toml": """
        [build-system]
        requires = []
        build-backend = "maker"
        backend-path = ["tools"]
        [project]
        name = "stamp"
        version = "1.0"
    """,
    "tools/maker.py": """
        import glob, os, shutil
        def build_wheel(folder, *args, **options):
            open("left-by-the-build", "w").close()
            return os.path.basename(shutil.copy(glob.glob("tools/*.whl")[0], folder))
    """,
    "stamp/__init__.py": "from ._version import VERSION\nclass Stamp:\n def version(self): return VERSION",
}


@pytest.fixture(autouse=True)
def only_our_wheels(tmp_path, monkeypatch):
    wheel(tmp_path / "wheels", "shouting", "1.0", {"shouting.py": "def shout(text): return text.upper()"})
    wheel(tmp_path / "wheels", "shouting", "2.0", {"shouting.py": "raise ImportError"})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))


def onboarded(folder, files, **options):
    source = write(folder / "original", files)
    before = {file: file.read_bytes() for file in source.rglob("*") if file.is_file()}
    report = onboard(OnboardOptions(source=str(source), out=folder / "out", state=str(folder / "state"), **options))
    assert before == {file: file.read_bytes() for file in source.rglob("*") if file.is_file()}
    return report


def image_steps(folder):
    return [json.loads(line[4:]) for line in (folder / "out/Dockerfile").read_text().splitlines() if line[:4] == "RUN "]


def test_a_repository_is_validated_by_its_own_examples(tmp_path):
    report = onboarded(tmp_path, SHOP)
    assert report.status == "validated", report.reason
    found = {each.name: each for each in report.operations}
    assert {name: (each.status, each.access) for name, each in found.items()} == {
        "with_tax": ("value_checked", "read"),
        "greet": ("value_checked", "read"),
        "year_of": ("ran", "read"),
        "lines": ("ran", "read"),
        "wrong": ("left_out", "closed"),
        "broken": ("left_out", "closed"),
        "purge": ("untested", "closed"),
    }
    assert "gave 2 in place of 3" in found["wrong"].reason
    assert "never works" in found["broken"].reason
    assert found["purge"].proposed == "write"
    assert [(check.passed, "a link that leads out" in check.detail) for check in report.checks] == [(True, True)]
    assert [file.name for file in (tmp_path / "out/files").iterdir()] == ["example.txt"]
    assert any(step[-1] == "shouting==1.0" for step in image_steps(tmp_path))


def test_a_packaged_project_is_built_and_gets_what_only_the_build_makes(tmp_path):
    built = {"stamp/__init__.py": "", "stamp/_version.py": "VERSION = '1.0'"}
    wheel(tmp_path / "original/tools", "stamp", "1.0", built, requires=["shouting<2"])
    report = onboarded(tmp_path, PACKAGED, methods=True)
    assert [(each.name, each.status) for each in report.operations] == [("Stamp.version", "ran")], report.reason
    assert list((tmp_path / "out/venv").rglob("shouting.py"))
    assert not (tmp_path / "out/source/left-by-the-build").exists()


@pytest.mark.parametrize(
    ("files", "stage", "cause"),
    [
        ({"README.md": ""}, "fetch", "holds no Python file"),
        ("class A: pass\ndef _f(): return 1", "analyse", "no usable function"),
        ("def f():\n print 'old'", "analyse", "old.py cannot be read"),
        (
            {"old.py": "import gone\ndef f(): return 1", "requirements.txt": "gone==1"},
            "environment",
            "gone==1 does not",
        ),
    ],
)
def test_a_hopeless_source_fails_with_the_cause(tmp_path, files, stage, cause):
    report = onboarded(tmp_path, files)
    assert (report.status, [each.name for each in report.stages if each.status == "failed"]) == ("failed", [stage])
    assert cause in report.reason


def test_a_build_that_fails_is_quoted(tmp_path):
    report = onboarded(tmp_path, PACKAGED | {"tools/maker.py": "raise RuntimeError('needs the headers')"}, methods=True)
    assert report.status == "failed"
    assert report.reason.startswith("The project does not install: RuntimeError: needs the headers. ")


def test_only_imports_that_the_code_cannot_do_without_are_installed(tmp_path):
    front = """
        import os, needed, urllib2, pkg.inner
        try: import optional
        except ImportError: pass
        if os.name == "nt": import for_windows
        def f(): import lazy
    """
    index = NameIndex(
        find_layout(write(tmp_path / "s", {"pkg/__init__.py": front, "pkg/inner.py": "", "pkg/x.py": "import extra"}))
    )
    assert imported_packages(index, top_level_only=True) == ["needed"]
    assert imported_packages(index, top_level_only=False) == ["extra", "lazy", "needed"]


def test_the_check_of_the_path_guard_fails_a_server_without_one(tmp_path):
    class Unguarded:
        async def call(self, operation, arguments):
            return ToolResult({"result": "private"}, False)

    reads = list(functions_of(tmp_path / "s", "def f(name): return open(name).read()").values())
    (check,) = asyncio.run(try_path_guard(Unguarded(), reads, tmp_path, tmp_path))
    assert not check.passed
    assert "f took an absolute path for name" in check.detail
