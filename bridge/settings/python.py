"""The `[python]` section, which makes a Python repository the backend."""

from typing import Annotated

from pydantic import Field

from bridge.settings.field_types import Count, Location, Section, Texts


class PythonSettings(Section):
    source: Location
    """The folder of the code."""
    interpreter: Location | None = None
    """The Python of the code's own environment. Without it, the code gets the standard library alone."""
    analysis: Location | None = None
    """The file that caches the analysis. It is made again at start if the code differs."""
    files: Location | None = None
    """The one folder that path arguments may name. Without it, every path is refused."""
    paths: Texts = []
    """Further parameters that hold paths, as globs on `operation.parameter`."""
    methods: bool = False
    """Offer all static and class methods, and the methods of every class that needs no constructor arguments."""
    classes: bool | Texts = False
    """Globs of the classes to offer. `true` offers all of up to ten, or else those that the project shows or exports,
    up to 250 operations."""
    pass_env: Texts = []
    """Names or globs of the variables that the code sees, besides `PATH`, `HOME`, the locale and a few of the
    system's."""
    items: Count = 1000
    """How many values are taken from an iterator."""
    depth: Annotated[int, Field(ge=0, le=10)] = 2
    """How many objects deep a result's properties are read, from 0 to 10."""
    memory: Count | None = None
    """The resident MiB of a worker and its children, by default half of the machine's. It is checked about every 30 ms,
    so a burst can overshoot."""
    descriptions: Location | None = None
    """The file with a language model's descriptions of the functions."""
