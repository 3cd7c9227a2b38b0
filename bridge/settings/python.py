"""A Python repository as the backend."""

from bridge.settings.field_types import Count, Place, Section, Texts


class PythonSettings(Section):
    source: Place
    interpreter: Place | None = None
    """The Python of the code's own environment. Without it, the code gets the standard library alone."""
    analysis: Place | None = None
    """Where what was read from the source is kept between starts."""
    files: Place | None = None
    """The one folder that path arguments may name."""
    paths: Texts = []
    """Further parameters that hold paths, as globs on `operation.parameter`."""
    methods: bool = False
    pass_env: Texts = []
    """Environment variables that the code may see."""
    items: Count = 1000
    """How many values are taken from an iterator."""
