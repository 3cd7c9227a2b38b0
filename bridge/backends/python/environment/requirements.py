"""Find the packages that a repository needs, from its metadata, its imports and its requirements files."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bridge.backends.python.source.modules import FuncDef, Module, statements
from bridge.backends.python.source.name_index import NameIndex
from bridge.backends.python.source.project_layout import read_text
from bridge.contract.graphs import reachable

_METADATA_MARKERS = {
    "pyproject.toml": r"^\[(project|tool\.poetry|tool\.flit\.metadata)\]",
    "setup.cfg": r"^\[options\]",
    "setup.py": r"",
}
DISTRIBUTIONS = {
    "Bio": "biopython", "Crypto": "pycryptodome", "MySQLdb": "mysqlclient", "OpenSSL": "pyOpenSSL", "PIL": "pillow",
    "attr": "attrs", "bs4": "beautifulsoup4", "cv2": "opencv-python-headless", "dateutil": "python-dateutil",
    "docx": "python-docx", "dotenv": "python-dotenv", "jwt": "PyJWT", "pkg_resources": "setuptools<81",
    "psycopg2": "psycopg2-binary", "serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn",
    "yaml": "PyYAML",
}  # fmt: skip
"""Well-known packages that are not installed by the name that they are imported by."""
_FORMER_STDLIB_MODULES = frozenset(
    {
        "BaseHTTPServer", "ConfigParser", "Cookie", "HTMLParser", "Queue", "SocketServer", "StringIO", "Tkinter",
        "__builtin__", "asynchat", "asyncore", "cPickle", "cStringIO", "cgi", "commands", "cookielib", "distutils",
        "htmlentitydefs", "httplib", "imp", "md5", "sets", "sha", "thread", "urllib2", "urlparse", "xmlrpclib",
    }
)  # fmt: skip
"""Never installed: a package of such a name on an index is not the module that the code means."""


def has_metadata(project: Path) -> bool:
    return any(
        re.search(marker, read_text(project / name), re.MULTILINE)
        for name, marker in _METADATA_MARKERS.items()
        if (project / name).is_file()
    )


def imported_packages(index: NameIndex, *, top_level_only: bool) -> list[str]:
    """The third-party top-level modules that the repository imports with no fallback.

    With `top_level_only`, only those needed to import the repository's top-level modules.
    """
    modules = index.own_modules()
    if top_level_only:
        modules = list(reachable([each for each in modules if "." not in each.name], index.imported_with))
    names = {name.partition(".")[0] for module in modules for name in _imports(module, not top_level_only)}
    own = {name.partition(".")[0] for name in index.layout.modules}
    own |= {file.stem for file in (*index.layout.modules.values(), *index.layout.tests)}
    own |= {each.name for root in index.layout.roots for each in root.iterdir() if each.is_dir()}
    return sorted(name for name in names - own - sys.stdlib_module_names - _FORMER_STDLIB_MODULES if name[:1].isalpha())


def requirement_files(project: Path) -> list[Path]:
    """The requirements file for running the code, not for developing it, as a list of at most one."""
    names = ("requirements.txt", "requirements.in", "requirements/base.txt", "requirements/prod.txt")
    return [project / name for name in names if (project / name).is_file()][:1]


def pinned(module: str, files: list[Path]) -> str | None:
    """The line of a requirements file that names the module's package."""
    spellings = module, DISTRIBUTIONS.get(module, module), f"python-{module}", f"py{module}"
    wanted = set(map(canonicalize_name, spellings))
    for line in (line for file in files for line in read_text(file).splitlines()):
        requirement = re.split(r"#|\\| --", line)[0].strip()  # without a comment, a continuation or pip's options
        with suppress(InvalidRequirement):
            if canonicalize_name(Requirement(requirement).name) in wanted:
                return requirement
    return None


def _imports(module: Module, in_functions: bool) -> Iterator[str]:
    """The modules that are always imported. Imports under an `if` are for one system, one version or a type checker."""
    pending = [module.tree.body]
    for body in pending:
        for statement, optional in statements(body):
            if optional:
                continue
            if isinstance(statement, ast.Import):
                yield from (alias.name for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom) and not statement.level:
                yield statement.module or ""
            elif isinstance(statement, FuncDef | ast.ClassDef) and in_functions:
                pending.append(statement.body)
