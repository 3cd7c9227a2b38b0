"""A Python repository as the backend."""

from bridge.settings.kinds import Place, Section


class PythonSettings(Section):
    source: Place
