"""WS-Security on each envelope: a timestamp, a UsernameToken and an X.509 signature, as the settings ask."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from bridge.backends.interface import LoginRefused
from bridge.backends.soap.secrets.vault import Vault
from bridge.settings.auth import AuthSettings

if TYPE_CHECKING:
    from bridge.backends.soap.wsdl.documents import Element

_VALID_FOR = timedelta(minutes=5)


class WsSecurity:
    """What zeep takes as `wsse`. It imports zeep at the first envelope, so that the bridge starts without it."""

    def __init__(self, auth: AuthSettings, vault: Vault) -> None:
        """Raises `UsageError`."""
        self._token = auth.username_token
        self._vault = vault
        self._signer = None
        if auth.signing:
            from bridge.backends.soap.auth.signing import Signer

            password = auth.signing.key_password
            self._signer = Signer(auth.signing, vault.reveal(password) if password else None)

    def apply(self, envelope: "Element", headers: dict[str, str]) -> "tuple[Element, dict[str, str]]":
        from zeep.wsse import UsernameToken, utils

        if self._signer or (self._token and self._token.timestamp):
            now = datetime.now(UTC)
            created, expires = (f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in (now, now + _VALID_FOR))
            timestamp = utils.WSU.Timestamp(utils.WSU.Created(created), utils.WSU.Expires(expires))
            utils.get_security_header(envelope).append(timestamp)  # type: ignore[no-untyped-call]
        if self._token:
            account = self._vault.reveal(self._token.username), self._vault.reveal(self._token.password)
            token = UsernameToken(*account, use_digest=self._token.digest, zulu_timestamp=True)  # type: ignore[no-untyped-call]
            try:
                token.apply(envelope, headers)  # type: ignore[no-untyped-call]
            except ValueError:
                raise LoginRefused(
                    "A credential holds a character that XML cannot carry. Check it under [auth]."
                ) from None
        if self._signer:
            self._signer.sign(envelope)
        return envelope, headers
