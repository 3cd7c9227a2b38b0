"""How the bridge logs in to the backend."""

from bridge.settings.kinds import Section


class AuthSettings(Section):
    pass
