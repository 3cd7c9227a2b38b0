import pytest

from bridge.backends.python.calls.path_guard import path_problem
from bridge.errors import InvalidArguments, ToolError
from tests.backends.python.repositories import call, functions_of, serving, write

CODE = """
    import os
    from pathlib import Path
    def _load(n): return open(n).read()
    def by_flow(report, word=""):
        name = os.path.join(".", report)
        return _load(name) + word
    def by_type(where: Path): return where.read_text()
    def several(names): return [_load(each) for each in names]
    def whole_folder(folder): return [_load(os.path.join(folder, each)) for each in os.listdir(folder)]
    def only_text(path): return path.split("/")
"""


@pytest.fixture
def files(tmp_path):
    folder = write(tmp_path / "files", {"a/may.txt": "May", ".env": "x"})
    (tmp_path / "outside.txt").write_text("private")
    for name, target in {"out.txt": "../outside.txt", "up": "..", "in.txt": "a/may.txt", "plain": ".env"}.items():
        (folder / name).symlink_to(target)
    return folder


@pytest.mark.parametrize(
    "path",
    [
        *("/srv/x", "\\x", "C:x", "C:\\x", "\\\\host\\x", "~/x", "$HOME/x", "%TEMP%/x", "file:///x", "x.txt:stream"),
        *("..", "a/../../x", "a\\..\\x", "a/../a/may.txt", ".. /x", "\uff0e\uff0e/x", "a\0b", "*", "NUL.txt"),
        *(".env", "a/.git/config", "id_rsa", "a/server.PEM", "prod.env", "db_password.txt", "credentials.json"),
        *("out.txt", "up/outside.txt", "up/new.txt", "plain"),
    ],
)
def test_a_path_is_refused(files, path):
    assert path_problem(path, files)


@pytest.mark.parametrize("path", ["a/may.txt", "./a", ".", "in.txt", "new file.txt", "secretary.txt", "v1..2.txt"])
def test_a_path_is_allowed(files, path):
    assert path_problem(path, files) is None


def test_path_parameters_are_found_by_where_they_go(tmp_path):
    found = functions_of(tmp_path, CODE).values()
    paths = {f"{each.name}.{parameter.name}" for each in found for parameter in each.parameters if parameter.is_path}
    assert paths == {"by_flow.report", "several.names", "whole_folder.folder"}


def test_paths_start_at_the_declared_folder_and_stay_in_it(tmp_path, files):
    with serving(tmp_path, CODE, files=str(files)) as backend:
        assert call(backend, "by_flow", {"report": "a/may.txt", "word": "/../"}).result == "May/../"
        assert call(backend, "by_type", {"where": "in.txt"}).result == "May"
        assert call(backend, "only_text", {"path": "/a"}).result == ["", "a"]
        as_bytes = {"_type": "bytes", "value": "Li4veA=="}
        for operation, arguments in [
            ("by_type", {"where": "out.txt"}),
            ("by_flow", {"report": as_bytes}),
            ("several", {"names": ["in.txt", "../outside.txt"]}),
        ]:
            with pytest.raises(InvalidArguments, match="declared folder"):
                backend.check(operation, arguments)
        (files / "a" / "link.txt").symlink_to(tmp_path / "outside.txt")
        with pytest.raises(ToolError, match="read outside the declared folder"):
            call(backend, "whole_folder", {"folder": "a"})


def test_without_a_declared_folder_no_path_is_taken(tmp_path):
    with serving(tmp_path, CODE, paths=["only_text.*"]) as backend:
        for operation, key in (("by_type", "where"), ("only_text", "path")):
            with pytest.raises(InvalidArguments, match="no folder is declared"):
                backend.check(operation, {key: "a.txt"})
