"""Serving the application from a thread of the daemon."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from oathkeeper.api.app import build
from oathkeeper.keeper.loop import Loop

STOP_PATIENCE_SECONDS = 2


@contextmanager
def serving(keeper: Loop) -> Iterator[None]:
    """A port that cannot be had is a problem in `status`. The hooks' promises are still kept."""
    api = keeper.settings.api
    assert api
    # The access log would hold Omi's secret, which is part of a path.
    app = build(keeper, api)
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, server_header=False, lifespan="off", ws="none")
    )
    try:
        family = socket.AF_INET6 if ":" in api.host else socket.AF_INET
        listener = socket.create_server((api.host, api.port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        advice = 'change "api.host" or "api.port"'
        keeper.problems.report("api", f"The API cannot listen on {api.host}:{api.port} ({error}); {advice}.")
        yield
        return
    keeper.problems.clear("api")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(STOP_PATIENCE_SECONDS)
