"""Doors for the shop, each of which checks credentials as a real server does."""

import base64
import hashlib
import itertools
import ssl
import threading
from urllib.request import parse_http_list, parse_keqv_list

import spnego
from spnego.exceptions import SpnegoError

from tests.backends.soap.auth.shop import PASSWORD, answer, fault, operation_of, text_at
from tests.raw_server import reply


def unauthorized(challenge):
    return reply(b"<html><title>Keep out</title></html>", 401, {"WWW-Authenticate": challenge})


def basic_header(username="clerk", password=PASSWORD):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def basic(request, connection):
    return None if request.headers.get("authorization") == basic_header() else unauthorized('Basic realm="shop"')


def for_calls_only(door):
    """The same door, open to a request without a body."""
    return lambda request, connection: door(request, connection) if request.body else None


def certified(authority, clients=None, name="127.0.0.1"):
    """A server's TLS. `clients` is the CA whose certificates it demands."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    if clients:
        clients.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


class DigestDoor:
    """It wants the uses of a nonce strictly in order."""

    def __init__(self, algorithm="MD5", qop="auth", says_stale=True):
        self.algorithm, self.qop, self.says_stale = algorithm, qop, says_stale
        self.password = PASSWORD
        self.nonces = {}
        self.failures = 0
        self._numbers = itertools.count()

    def __call__(self, request, connection):
        scheme, _, rest = request.headers.get("authorization", "").partition(" ")
        if scheme != "Digest":
            return self._challenge()
        given = parse_keqv_list(parse_http_list(rest))
        if given["response"] != self._expected(request, given) or given["opaque"] != "a, b":
            self.failures += 1
            return self._challenge()
        if given["nonce"] not in self.nonces:
            return self._challenge(", stale=TRUE" * self.says_stale)
        self.nonces[given["nonce"]] += 1
        assert not self.qop or int(given["nc"], 16) == self.nonces[given["nonce"]]
        return None

    def _expected(self, request, given):
        name = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}[self.algorithm.removesuffix("-sess")]

        def h(text):
            return hashlib.new(name, text if isinstance(text, bytes) else text.encode()).hexdigest()

        method, target, _ = request.line.split()
        first = h(f"clerk:the shop:{self.password}")
        if self.algorithm.endswith("-sess"):
            first = h(f"{first}:{given['nonce']}:{given['cnonce']}")
        second = h(f"{method}:{target}:{h(request.body)}" if self.qop == "auth-int" else f"{method}:{target}")
        middle = f":{given['nc']}:{given['cnonce']}:{self.qop}" if self.qop else ""
        return h(f"{first}:{given['nonce']}{middle}:{second}")

    def _challenge(self, more=""):
        nonce = f"n{next(self._numbers)}=="
        self.nonces[nonce] = 0
        more += f', qop="{self.qop}"' if self.qop else ""
        digest = f'Digest realm="the shop", nonce="{nonce}", opaque="a, b", algorithm={self.algorithm}{more}'
        return unauthorized(f'Negotiate, Other realm="x", {digest}')


class NtlmDoor:
    """pyspnego's acceptor, which reads its accounts from the file that NTLM_USER_FILE names."""

    def __init__(self, scheme="NTLM", lasts=True):
        self.scheme, self.lasts = scheme, lasts
        self.bindings = None
        self.failures = 0

    def __call__(self, request, connection):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme != self.scheme:
            return None if connection.get("user") and self.lasts else unauthorized(self.scheme)
        message = base64.b64decode(token)
        if message[8] == 1:
            options = spnego.NegotiateOptions.use_ntlm
            connection["ntlm"] = spnego.server(protocol="ntlm", options=options, channel_bindings=self.bindings)
            return unauthorized(f"{scheme} {base64.b64encode(connection['ntlm'].step(message)).decode()}")
        try:
            connection["ntlm"].step(message)
        except SpnegoError:
            self.failures += 1
            return unauthorized(scheme)
        connection["user"] = connection["ntlm"].client_principal
        return None


class SessionDoor:
    """Login hands out a ticket, in its reply and as a cookie. `shown` finds the ticket in a later request."""

    def __init__(self, shown, refusal=None):
        self.shown = shown
        self.refusal = refusal or fault("s:Server", "INVALID_SESSION: log in again")
        self.tickets = set()
        self.logins = 0
        self._lock = threading.Lock()

    def __call__(self, request, connection):
        if not request.body:
            return None
        if operation_of(request) != "Login":
            return None if self.shown(request) in self.tickets else self.refusal
        if (text_at(request, "Body/Login/user"), text_at(request, "Body/Login/password")) != ("clerk", PASSWORD):
            return fault("s:Server", f"Bad password {text_at(request, 'Body/Login/password')}")
        with self._lock:
            self.logins += 1
            self.tickets.add(ticket := f"ticket-canary-{self.logins}")
        return answer("Login", ticket, {"Set-Cookie": f"SID={ticket}; Expires=Wed, 01 Jan 2031 00:00:00 GMT; HttpOnly"})
