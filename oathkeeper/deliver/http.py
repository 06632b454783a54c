"""What HTTP failures mean for a wake."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from oathkeeper.model.events import Refused, Unconfirmed, Undeliverable


def status_outcome(response: httpx.Response, who: str) -> Refused | Undeliverable:
    """For any answer but a 2xx."""
    reason = f"{who} answered {response.status_code} {response.reason_phrase}".strip()
    if response.status_code in (408, 409, 429) or response.is_server_error:
        retry_after = _retry_after(response.headers.get("Retry-After", ""))
        return Refused(reason, retry_after, is_full=response.status_code == 429)
    return Undeliverable(reason)


def error_outcome(error: httpx.HTTPError, who: str) -> Refused | Unconfirmed:
    """Only a request that never left is known not to have arrived."""
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout):
        return Refused(f"{who} could not be reached ({error})")
    if isinstance(error, httpx.TimeoutException):
        return Unconfirmed(f"{who} timed out")
    return Unconfirmed(f"the connection to {who} broke ({error})")


def _retry_after(header: str) -> float | None:
    with suppress(ValueError):
        seconds = float(header)
        return seconds if math.isfinite(seconds) else None
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return None
