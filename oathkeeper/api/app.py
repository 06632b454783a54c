"""The ASGI application: the routes, behind the guard, with errors as one sentence."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from oathkeeper import __version__
from oathkeeper.api.guard import Guard
from oathkeeper.api.metrics import Metrics
from oathkeeper.api.routes import BEARER, errors, router
from oathkeeper.config import Api, explain_faults
from oathkeeper.daemon.keeper import Keeper
from oathkeeper.errors import NotFound, OathkeeperError, StoreUnavailable


def build(keeper: Keeper, api: Api) -> FastAPI:
    # The documentation pages are off because they load scripts from elsewhere.
    app = FastAPI(
        title="oathkeeper", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.keeper = keeper
    app.include_router(router)
    app.add_middleware(Guard, api=api)
    metrics = Metrics(keeper)

    @app.get("/healthz", responses=errors(503))
    def get_health() -> dict[str, bool]:
        """Needs no token. 503 while the store is away."""
        keeper.paused  # noqa: B018 - the cheapest read of the store
        return {"ok": True}

    @app.get("/metrics", dependencies=BEARER, response_class=PlainTextResponse, responses={401: {}, 429: {}})
    def get_metrics() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(RequestValidationError)
    def explain_input(request: Request, error: RequestValidationError) -> Response:
        faults = ((each["loc"][1:] or each["loc"], each["msg"]) for each in error.errors())
        return JSONResponse({"detail": f"{explain_faults(faults)}."}, 422)

    @app.exception_handler(OathkeeperError)
    def explain_error(request: Request, error: OathkeeperError) -> Response:
        if isinstance(error, StoreUnavailable):
            # The cause names hosts and paths, so it goes to `status` and not to whoever asked.
            keeper.problems.report("store", str(error))
            return JSONResponse({"detail": "The store is away; try again."}, 503, {"Retry-After": "2"})
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFound) else 409)

    return app
