"""The routes under /v1."""

import uuid
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from typing_extensions import TypedDict

from oathkeeper import commitments
from oathkeeper.api.guard import OMI_PATH
from oathkeeper.daemon.keeper import Keeper
from oathkeeper.errors import OathkeeperError, StoreUnavailable
from oathkeeper.model import Entry, Status
from oathkeeper.runtimes.generic.event import GenericEvent, Time
from oathkeeper.text import parse_json
from oathkeeper.views import OathView, oath_view

EventAnswer = TypedDict("EventAnswer", {"continue": str}, total=False)


class Error(BaseModel):
    detail: str


class Snooze(BaseModel):
    until: Time


class _LenientRequest(Request):
    async def json(self) -> Any:
        try:
            return parse_json(await self.body())
        except ValueError as error:
            raise HTTPException(400, f"The body is not JSON ({error}).") from None


class _Route(APIRoute):
    """Reads a body as the hook does: as JSON, whatever type it claims to be."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_leniently(request: Request) -> Response:
            headers = [(name, value) for name, value in request.scope["headers"] if name != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            return await handle(_LenientRequest(request.scope, request.receive))

        return handle_leniently


async def _keeper(request: Request) -> Keeper:
    keeper: Keeper = request.app.state.keeper
    return keeper


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error} for status in statuses}


TheKeeper = Annotated[Keeper, Depends(_keeper)]
# The guard has checked the token by now. This puts it in the OpenAPI document.
BEARER = [Depends(HTTPBearer(auto_error=False))]

router = APIRouter(route_class=_Route, responses=errors(400, 401, 404, 413, 422, 429, 503))


@router.post("/v1/events", dependencies=BEARER)
def post_event(keeper: TheKeeper, event: GenericEvent) -> EventAnswer:
    """Takes a generic event. The answer holds `continue` when an oath of that conversation is due."""
    turn = event.to_event(uuid.uuid4().hex, keeper.clock())
    keeper.submit(turn)
    offer = keeper.courier(turn.key).hand_to_hook() if getattr(turn, "can_continue", False) else None
    if offer is None:
        return {}
    prompt, on_handover = offer
    on_handover(True)  # HTTP has no acknowledgement, and the next request may already be the reply.
    return {"continue": prompt}


@router.get("/v1/oaths", dependencies=BEARER)
def list_oaths(
    keeper: TheKeeper,
    request: Request,
    response: Response,
    finished: Annotated[bool, Query(alias="all", description="Also finished and rejected ones.")] = False,
    status: Status | None = None,
    runtime: str | None = None,
    conversation_id: str | None = None,
    limit: Annotated[int | None, Query(ge=1, description="Page by id; `Link` has the next page.")] = None,
    after: Annotated[str | None, Query(description="The last id of the page before.")] = None,
) -> list[OathView]:
    """The open oaths, as `oathkeeper list --json` gives them."""

    def is_wanted(entry: Entry) -> bool:
        return (
            status in (None, entry.oath.status)
            and runtime in (None, entry.key.runtime)
            and conversation_id in (None, entry.key.conversation_id)
            and entry.oath.id > (after or "")
        )

    entries = list(filter(is_wanted, keeper.entries(finished=finished or status is not None)))
    if limit or after:
        # An id never changes, so no oath is skipped or repeated when others come and go between pages.
        entries.sort(key=lambda entry: entry.oath.id)
    if limit and len(entries) > limit:
        del entries[limit:]
        following = request.url.include_query_params(after=entries[-1].oath.id)
        response.headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
    return [oath_view(entry) for entry in entries]


@router.get("/v1/oaths/{oath_id}", dependencies=BEARER, responses=errors(409))
def get_oath(keeper: TheKeeper, oath_id: str) -> OathView:
    return oath_view(keeper.find(oath_id))


@router.post("/v1/oaths/{oath_id}/cancel", dependencies=BEARER, responses=errors(409))
def cancel_oath(keeper: TheKeeper, oath_id: str) -> OathView:
    return oath_view(keeper.cancel(oath_id))


@router.post("/v1/oaths/{oath_id}/deliver", dependencies=BEARER, responses=errors(409))
def deliver_oath(keeper: TheKeeper, oath_id: str) -> OathView:
    """Makes it due now."""
    return oath_view(keeper.deliver(oath_id))


@router.post("/v1/oaths/{oath_id}/snooze", dependencies=BEARER, responses=errors(409))
def snooze_oath(keeper: TheKeeper, oath_id: str, snooze: Snooze) -> OathView:
    if snooze.until <= keeper.clock():
        raise HTTPException(422, '"until" should be in the future.')
    return oath_view(keeper.snooze(oath_id, snooze.until))


@router.get("/v1/tools/commitments", dependencies=BEARER)
def get_commitments(
    keeper: TheKeeper, query: Annotated[commitments.Query, Query()]
) -> commitments.Commitments:
    return commitments.get_commitments(keeper.store, query, now=keeper.clock(), settings=keeper.settings)


@router.post(OMI_PATH + "{secret}")
def import_from_omi(
    keeper: TheKeeper, secret: str, conversation: Annotated[dict[str, Any], Body()]
) -> commitments.Imported:
    """Omi's conversation webhook. The secret is `api.omiSecret`, which opens no other route."""
    try:
        return commitments.import_omi(
            keeper.store, conversation, settings=keeper.settings, now=keeper.clock()
        )
    except StoreUnavailable:
        raise
    except OathkeeperError as error:
        raise HTTPException(422, str(error)) from None
