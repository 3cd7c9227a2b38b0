"""What every kind of backend offers, and the ways in which a call to one can fail, split by phase."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from bridge.errors import Json

if TYPE_CHECKING:
    from bridge.contract.model import Contract


Observer: TypeAlias = Callable[[Literal["request", "reply"], bytes], None]
"""Is shown the body of each request and reply, with secrets masked, from a worker thread."""


@dataclass(eq=False, repr=False)
class OwnSession:
    """A session that one write has to itself. The backend opens it at the first call, and never replaces it."""

    has_begun: bool = False
    """Whether a call may have left work in it."""
    state: object = None
    """What the backend keeps for it, such as a token or cookies."""


@dataclass(frozen=True, slots=True)
class Deadline:
    timeout: float
    """Seconds for the whole exchange, from connecting to the last byte of the reply."""

    send_by: float | None = None
    """Set for a write: the wall-clock time after which no byte of it may leave. It also gets a fresh connection."""

    session: str | None = None
    """Set to hold the call back unless it can go in this login session, which an earlier `Reply` named."""

    final_check: Callable[[], Future[None]] | None = None
    """To be called, from any thread, just before the request leaves. It or its future may raise `NotSent`."""

    own_session: OwnSession | None = None
    """Set to make the call in that session, and not in the one that all others share."""


@dataclass(frozen=True, slots=True)
class Reply:
    result: Json
    warnings: list[str] = field(default_factory=list)
    headers: dict[str, Json] = field(default_factory=dict)
    age: float | None = None
    """Seconds since the backend was asked, if the reply comes from the cache."""
    is_empty: bool = field(default=False, compare=False)
    """Whether the backend sent no content at all, which says nothing of what it did or holds."""
    session: str | None = field(default=None, compare=False)
    """A name for the login session that the call went in, if there is one. It is not the session's token."""

    def to_json(self) -> dict[str, Json]:
        """The result of a generated tool."""
        result = {"result": self.result, "warnings": self.warnings}
        if self.headers:
            result["headers"] = self.headers
        if self.age is not None:
            result["cache_age_s"] = self.age
        return result


class Backend(Protocol):
    def check(self, operation: str, arguments: Mapping[str, Json]) -> dict[str, Json]:
        """The arguments in canonical form, as plain JSON. Raises `InvalidArguments`; sends nothing."""

    async def call(self, operation: str, arguments: Mapping[str, Json], deadline: Deadline) -> Reply:
        """Send checked arguments exactly once, without blocking the event loop.

        Raises `CallError`, or a `ToolError` for a failure that says nothing of the backend's health.
        """


class ConfiguredBackend(Backend, Protocol):
    """A backend that was opened from the settings, with its contract."""

    contract: "Contract"
    endpoint: str
    """Where calls go, and its identity in the store unless the settings name it."""
    observer: Observer | None

    @property
    def warnings(self) -> Sequence[str]:
        """What the backend needs and the settings lack, to be said at start."""

    def addresses(self) -> list[str]:
        """Each address to which some call goes, `endpoint` first."""

    def serving(self) -> AbstractAsyncContextManager[None]:
        """For a block with many calls from the running event loop, on which the backend may then keep connections."""

    def close(self) -> None: ...


class CallError(Exception):
    """A backend call gave no result. The message is a sentence for the agent, free of secrets."""

    retry_after: float | None = None
    """Seconds within which another call would not help. Unless it is `HeldBack`, the backend itself said so."""


class NotSent(CallError):
    """The request never reached the backend's logic; unless a subclass says otherwise, no byte of it left."""


class Misconfigured(NotSent):
    """The backend could not be reached, and the message names the setting that would help."""


class NotBuilt(NotSent):
    """The request could not be put together, as when a plugin raises. The backend had no part in it."""


class SentTooLate(NotSent):
    """The send-by time had passed once the connection was up, so the request was held back."""


class LoginRefused(NotSent):
    """The backend rejected the credentials, and so did nothing. A retry could lock the account."""


class CredentialsRejected(LoginRefused):
    """Credentials were sent and turned down, which may have counted towards locking the account."""


class WriteChallenged(LoginRefused):
    """A write got an authentication challenge. A new call can answer it, but only the agent may resend a write."""


class CallAgain(NotSent):
    """The backend rejected the call, with no effect, because a session had expired. A retry gets a new session."""


class SessionEnded(LoginRefused):
    """The login session in which a write began is over, and the backend may have dropped its work."""


class HeldBack(NotSent):
    """The guard did not let the call out."""

    retry_after: float

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CircuitOpen(HeldBack):
    """The backend has been failing, and is being left alone."""


class Paused(HeldBack):
    """The backend has asked for a pause."""


class Withdrawn(HeldBack):
    """Its caller gave the call up while it was waiting to leave."""


class QueueTooLong(HeldBack):
    """No token can come before the caller's deadline."""


class OutOfTime(HeldBack):
    """The caller's earlier calls have used up its time."""


class PacingUnavailable(HeldBack):
    """The store is down, so nobody knows how many calls other processes are making."""


class TimedOut(CallError):
    """The request may have arrived, and the backend may still be working on it."""


class CutOff(CallError):
    """The request may have arrived, and the connection ended before the whole reply did."""


class StaleConnection(CutOff):
    """A reused connection still held bytes that the server had sent after its previous reply."""


class BadReply(CallError):
    """Something answered, but not with a reply that can be read: an HTML page, a redirect, broken XML."""

    def __init__(self, message: str, *, status: int | None = None, title: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.title = title


class ReplyTooLarge(BadReply):
    """The reply is past a limit. The backend is healthy, and asking again would not help."""


class Fault(CallError):
    """An error that the backend itself reported, such as a SOAP fault."""

    status: int | None = None
    """The HTTP status that it came with."""
    is_certain = False
    """Whether what it did to the backend is known without a rule for its code, and is not just a convention."""

    def __init__(
        self,
        code: str,
        text: str,
        *,
        blame: Literal["client", "server"],
        subcodes: tuple[str, ...] = (),
        detail: Json = None,
    ) -> None:
        super().__init__(f"{code}: {text}")
        self.code = code
        """Without its namespace prefix: `Client`, `Server.Busy`, `Sender`."""
        self.text = text
        self.blame = blame
        """Whose mistake the backend says it was; `server` where it does not say."""
        self.subcodes = subcodes
        self.detail = detail


class MissingStatus(Fault):
    """A normal reply that lacks the value for `success_when`. That is no success, and no proof of a refusal either."""


@dataclass(frozen=True, slots=True)
class FailedRow:
    row: int
    """Counted from 1."""
    code: str | None
    message: str | None


class MixedReply(Fault):
    """A normal reply in which some rows report a failure and others do not. Its call must never be sent again."""

    rows_stand_alone = False
    """Whether the good rows are known to have taken effect."""
    applied: list[int]
    failed: list[FailedRow]


def during_login(error: CallError) -> NotSent:
    """Whatever went wrong while logging in, the call itself has not left."""
    if isinstance(error, NotSent):
        return error
    return not_sent(f"The call was not sent, because logging in failed. {error}", error.retry_after)


def not_sent(message: str, retry_after: float | None) -> NotSent:
    """For a login that failed, perhaps with a request for a pause."""
    error = NotSent(message)
    error.retry_after = retry_after
    return error
