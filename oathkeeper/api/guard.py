"""What every request must pass before a route sees it: the secret, the rate and the size."""

import hashlib
import hmac
import math
import time
from enum import Enum, auto

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oathkeeper.config import Api
from oathkeeper.system.channel import MAX_EVENT_BYTES

OMI_PATH = "/v1/omi/"


class _Caller(Enum):
    """Each has an allowance of its own, so that no other can use up the token holder's."""

    HOLDER = auto()
    OMI = auto()
    HEALTH_CHECK = auto()
    STRANGER = auto()


class Guard:
    def __init__(self, app: ASGIApp, api: Api) -> None:
        self._app = app
        self._api = api
        self._allowances = {caller: _Allowance(api.requests_per_second) for caller in _Caller}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        caller = self._caller(scope["path"], headers)
        if wait := self._allowances[caller].spend():
            refusal = _refusal(429, "Too many requests.", {"Retry-After": str(math.ceil(wait))})
        elif caller == _Caller.STRANGER:
            is_for_omi = scope["path"].startswith(OMI_PATH)
            advice = "End the URL with api.omiSecret." if is_for_omi else "Send api.token as a bearer token."
            refusal = _refusal(401, advice, {"WWW-Authenticate": "Bearer"})
        elif caller == _Caller.HEALTH_CHECK:  # Its body is never read: anyone can send one.
            return await self._app(scope, receive, send)
        elif (body := await _body(headers, receive)) is None:
            refusal = _refusal(413, "The body is over 16 MiB.", {})
        else:
            return await self._app(scope, _replaying(body, receive), send)
        return await refusal(scope, receive, send)

    def _caller(self, path: str, headers: Headers) -> _Caller:
        if path == "/healthz":
            return _Caller.HEALTH_CHECK
        if path.startswith(OMI_PATH):
            secret = path.removeprefix(OMI_PATH).encode(errors="replace")
            return _Caller.OMI if _matches(secret, self._api.omi_secret) else _Caller.STRANGER
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        is_right = _matches(token.strip().encode("latin-1"), self._api.token) and scheme.lower() == "bearer"
        return _Caller.HOLDER if is_right else _Caller.STRANGER


class _Allowance:
    """A token bucket that holds two seconds' worth."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._left = self._most = max(2 * per_second, 1)
        self._at = time.monotonic()

    def spend(self) -> float:
        """0 if the request may pass, or else the seconds until one may."""
        before, self._at = self._at, time.monotonic()
        self._left = min(self._left + (self._at - before) * self._rate, self._most)
        if self._left < 1:
            return (1 - self._left) / self._rate
        self._left -= 1
        return 0


def _matches(given: bytes, secret: SecretStr | None) -> bool:
    """In constant time. Hashing first hides the secret's length too."""
    return secret is not None and hmac.compare_digest(
        hashlib.sha256(given).digest(), hashlib.sha256(secret.get_secret_value().encode()).digest()
    )


def _refusal(status: int, detail: str, headers: dict[str, str]) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


async def _body(headers: Headers, receive: Receive) -> bytes | None:
    """None if it is too large, whether it says so or not."""
    if int(headers.get("Content-Length", 0)) > MAX_EVENT_BYTES:
        return None
    body = bytearray()
    while len(body) <= MAX_EVENT_BYTES:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= MAX_EVENT_BYTES:
            return bytes(body)
    return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
