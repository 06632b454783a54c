"""An agent that is a web service. It reports turns to the daemon's HTTP API, and is woken by the webhook.

With the daemon running on these settings:

    {"api": {"token": "…"}, "webhook": {"url": "http://127.0.0.1:8000/wake", "secret": "whsec_…"}}

    MODEL=my-model OPENAI_API_KEY=… API_TOKEN=… WEBHOOK_SECRET=whsec_… python examples/webhook_agent.py
    curl 127.0.0.1:8000/chats/c1 --json '{"text": "Tell me how much disk is free, but only in 20 seconds"}'
    curl 127.0.0.1:8000/chats/c1

Its chats have no login and live in memory. A real service would have both seen to.
"""

import os
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

import httpx
import uvicorn
from agent import run_turn
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from standardwebhooks import Webhook, WebhookVerificationError

oathkeeper = httpx.Client(
    base_url=os.environ.get("API_URL", "http://127.0.0.1:8765"),
    headers={"Authorization": f"Bearer {os.environ['API_TOKEN']}"},
)
signatures = Webhook(os.environ["WEBHOOK_SECRET"])
app = FastAPI()


@dataclass
class Chat:
    history: list = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    answered: dict[str, str] = field(default_factory=dict)
    """The reply to each wake, by its id."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, prompt: str) -> str:
        self.replies.append(run_turn(self.history, prompt))
        return self.replies[-1]


chats: dict[str, Chat] = defaultdict(Chat)


def report(event: str, chat_id: str, **fields: str) -> str | None:
    """Returns the prompt to continue with, if a promise is due. The chat goes on if the daemon is away."""
    try:
        response = oathkeeper.post("/v1/events", json={"event": event, "conversation_id": chat_id, **fields})
        return response.raise_for_status().json().get("continue")
    except httpx.HTTPError as error:
        print(f"Oathkeeper was not told of a turn: {error}", flush=True)
        return None


@app.post("/chats/{chat_id}")
def say(chat_id: str, text: Annotated[str, Body(embed=True)]) -> list[str]:
    chat, prompt = chats[chat_id], text
    with chat.lock:
        while prompt:
            report("turn_start", chat_id)
            prompt = report("turn_end", chat_id, text=chat.answer(prompt), user_text=prompt)
    return chat.replies


@app.get("/chats/{chat_id}")
def read(chat_id: str) -> list[str]:
    return chats[chat_id].replies


async def signed(request: Request) -> dict:
    try:
        return signatures.verify(await request.body(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        raise HTTPException(401, "The signature is wrong.") from None


@app.post("/wake")
def on_wake(wake: Annotated[dict, Depends(signed)]) -> dict[str, str]:
    chat, wake_id = chats[wake["conversation_id"]], wake["wake_id"]
    with chat.lock:
        if wake_id not in chat.answered:  # A wake that is sent again must not run again.
            chat.answered[wake_id] = chat.answer(wake["prompt"])
    return {"reply": chat.answered[wake_id]}


uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", 8000)))
