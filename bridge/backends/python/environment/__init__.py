"""The virtual environment in which a repository's code runs."""

from collections.abc import Callable
from typing import TypeAlias

MayInstall: TypeAlias = Callable[[str, str], bool]
"""Takes the name of a package and the undeclared import that suggests it, and says whether to install it."""
