"""Waking an idle conversation with a POST."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import httpx
import standardwebhooks

from oathkeeper.config import Webhook, may_use_proxy
from oathkeeper.deliver.http import error_outcome, status_outcome
from oathkeeper.deliver.waker import Delivery
from oathkeeper.model.events import Accepted, Outcome, Replied
from oathkeeper.model.text import parse_json

MAX_REPLY_BYTES = 16 * 1024 * 1024
WHO = "the webhook"


def post(webhook: Webhook, delivery: Delivery) -> Outcome:
    wake, key = delivery.wake, delivery.conversation.key
    body = json.dumps(
        {
            "wake_id": wake.id,
            "conversation_id": key.conversation_id,
            "agent_id": key.agent_id or None,
            "oath_ids": wake.oath_ids,
            "prompt": delivery.prompt,
        }
    )
    headers = {"Content-Type": "application/json", "Idempotency-Key": wake.id}
    if webhook.signing_key:
        now = datetime.now(UTC)
        headers["webhook-id"] = wake.id
        headers["webhook-timestamp"] = str(int(now.timestamp()))
        headers["webhook-signature"] = standardwebhooks.Webhook(webhook.signing_key).sign(wake.id, now, body)
    request = client(webhook.url).stream(
        "POST", webhook.url, content=body, headers=headers, timeout=delivery.timeout
    )
    try:
        with request as response:
            if not response.is_success:
                return status_outcome(response, WHO)
            reply = _reply(response, time.monotonic() + delivery.timeout)
    except httpx.HTTPError as error:
        return error_outcome(error, WHO)
    return Accepted() if reply is None else Replied(reply)


def unreachable(webhook: Webhook) -> str | None:
    """Why nothing answers there. Any answer will do: the request is not a wake."""
    try:
        client(webhook.url).options(webhook.url, timeout=5)
    except httpx.HTTPError as error:
        return str(error) or type(error).__name__
    return None


def _reply(response: httpx.Response, deadline: float) -> str | None:
    """A 2xx has accepted the wake, whatever follows it."""
    content = bytearray()
    with suppress(httpx.HTTPError, ValueError):
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                return None
        answer = parse_json(bytes(content))
        if isinstance(answer, dict) and isinstance(reply := answer.get("reply"), str):
            return reply
    return None


@cache
def client(url: str) -> httpx.Client:
    # No connection is kept: one that the receiver had dropped would look like a wake that may have arrived.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.Client(limits=limits, trust_env=may_use_proxy(url))
