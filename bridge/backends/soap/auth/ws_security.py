"""What the login adds to each envelope: SOAP headers that the WSDL does not declare, and WS-Security."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from bridge.backends.interface import LoginRefused
from bridge.backends.soap.auth.call_credentials import CallCredentials
from bridge.backends.soap.secrets.undeclared_headers import element_names
from bridge.backends.soap.secrets.vault import Vault
from bridge.settings.auth import AuthSettings, UsernameTokenSettings

if TYPE_CHECKING:
    from bridge.backends.soap.wsdl.documents import Element

_VALID_FOR = timedelta(minutes=5)


class Security:
    """What zeep takes as `wsse`. It imports zeep and lxml at the first envelope, which keeps them out of a start."""

    def __init__(self, auth: AuthSettings, vault: Vault, errand: Callable[[], CallCredentials | None]) -> None:
        """Raises `UsageError`."""
        self._token = auth.username_token
        self._vault = vault
        self._errand = errand
        self._signer = None
        if auth.signing:
            from bridge.backends.soap.auth.signing import Signer

            password = auth.signing.key_password
            self._signer = Signer(auth.signing, vault.reveal(password) if password else None)

    def apply(self, envelope: "Element", headers: dict[str, str]) -> "tuple[Element, dict[str, str]]":
        errand = self._errand() or CallCredentials()
        try:
            for path, value in errand.soap_headers.items():
                _element(envelope, element_names(path)).text = value
            if self._signer or (self._token and self._token.timestamp):
                _add_timestamp(envelope)
            if self._token:
                self._username_token(self._token).apply(envelope, headers)
        except ValueError:
            raise LoginRefused("A credential holds a character that XML cannot carry. Check it under [auth].") from None
        if self._signer:
            self._signer.sign(envelope)
        return envelope, headers

    def _username_token(self, settings: UsernameTokenSettings) -> Any:
        from zeep.wsse.username import UsernameToken

        username, password = self._vault.reveal(settings.username), self._vault.reveal(settings.password)
        return UsernameToken(username, password, use_digest=settings.digest, zulu_timestamp=True)  # type: ignore[no-untyped-call]


def _element(envelope: "Element", names: list[str]) -> "Element":
    from lxml import etree
    from zeep.wsdl.utils import get_or_create_header

    element: Element = get_or_create_header(envelope)  # type: ignore[no-untyped-call]
    for name in names:
        found = next(element.iterchildren(name), None)
        element = etree.SubElement(element, name) if found is None else found
    return element


def _add_timestamp(envelope: "Element") -> None:
    from zeep.wsse import utils

    now = datetime.now(UTC)
    created, expires = (f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in (now, now + _VALID_FOR))
    timestamp = utils.WSU.Timestamp(utils.WSU.Created(created), utils.WSU.Expires(expires))
    utils.get_security_header(envelope).append(timestamp)  # type: ignore[no-untyped-call]
