"""The connections to a database that may be away at any time, and its clock."""

import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from oathkeeper.model.errors import SettingsError, StoreUnavailable
from oathkeeper.postgres.schema import Connection, migrate

CONNECTIONS = 4
"""A daemon uses one core. More connections only make its threads compete, and slow it when it is behind."""
WAIT_SECONDS = 5
WAIT_SECONDS_WHILE_AWAY = 0.2
SILENCE_SECONDS = 10
CLOCK_SECONDS = 60

_DEFAULTS = {"application_name": "oathkeeper", "client_encoding": "UTF8", "connect_timeout": WAIT_SECONDS}
# A daemon that freezes in the middle of an edit must not hold that conversation for ever.
_SESSION = """
    set lock_timeout = '5s'; set idle_in_transaction_session_timeout = '30s';
    set default_transaction_isolation = 'read committed'
"""

Pool = ConnectionPool[Connection]
T = TypeVar("T")


class _Impatient(Connection):
    """A server that freezes keeps its sockets open, and libpq has no timeout for an answer."""

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        deadline = time.monotonic() + SILENCE_SECONDS
        try:
            wanted = next(steps)
            # psycopg says several times a second whether the socket is ready, also when it is not.
            while (ready := (yield wanted)) or time.monotonic() < deadline:
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result
        self.pgconn.finish()
        raise psycopg.OperationalError("it does not answer")


class Link:
    """After a broken connection the whole pool is given up.

    Its other connections are dead too, its retries back off for minutes, and it hides the cause. A new one is
    opened on a thread, so that while the database is away a hook or a request hears so at once.
    """

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            # The library's message quotes the URL, password and all.
            raise SettingsError(
                '"store" is not a PostgreSQL URL that can be read; check its escapes.'
            ) from None
        self._url = url
        self._options: dict[str, Any] = {name: each for name, each in _DEFAULTS.items() if name not in given}
        self._lock = threading.Lock()
        self._opening: Future[Pool] | None = None
        self._patience: float = WAIT_SECONDS
        self._skew, self._skew_until = timedelta(), 0.0

    def now(self) -> datetime:
        return datetime.now(UTC) + self._skew

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """In autocommit. Raises `StoreUnavailable` in place of any error of the database's."""
        with self._lock:
            opening = self._opening = self._opening or self._begin_opening()
        connection = None
        try:
            pool = self._wait_for(opening)
            with pool.connection(WAIT_SECONDS) as connection:
                self._compare_clocks(connection)
                yield connection
        except psycopg.Error as error:
            if isinstance(error, PoolTimeout) or (connection and connection.broken):
                self._give_up(opening)
            raise _unavailable(error) from None

    def close(self) -> None:
        if self._opening:
            self._give_up(self._opening)

    def _wait_for(self, opening: Future[Pool]) -> Pool:
        try:
            return opening.result(self._patience)
        except TimeoutError:
            self._patience = WAIT_SECONDS_WHILE_AWAY
            raise StoreUnavailable("The database cannot be used: it does not answer.") from None
        except Exception:
            self._give_up(opening)
            raise

    def _give_up(self, opening: Future[Pool]) -> None:
        with self._lock:
            if self._opening is not opening:
                return
            self._opening, self._patience = None, WAIT_SECONDS_WHILE_AWAY
        opening.add_done_callback(_close)

    def _begin_opening(self) -> Future[Pool]:
        opening: Future[Pool] = Future()

        def open_pool() -> None:
            try:
                opening.set_result(self._open())
            except Exception as error:
                opening.set_exception(error)

        threading.Thread(target=open_pool, daemon=True).start()
        return opening

    def _open(self) -> Pool:
        with psycopg.connect(self._url, autocommit=True, **self._options) as connection:
            _configure(connection)
            migrate(connection)
            self._compare_clocks(connection)
        pool: Pool = ConnectionPool(
            self._url,
            connection_class=_Impatient,
            kwargs={"autocommit": True, **self._options},
            min_size=1,
            max_size=CONNECTIONS,
            configure=_configure,
            open=True,
        )
        weakref.finalize(self, pool.close)
        pool.wait(WAIT_SECONDS)
        return pool

    def _compare_clocks(self, connection: Connection) -> None:
        if time.monotonic() >= self._skew_until:
            before = datetime.now(UTC)
            [(theirs,)] = connection.execute("select clock_timestamp()")
            # Their reading was taken between our two. If ours agree with that, there is no skew to see.
            self._skew = theirs - min(max(theirs, before), datetime.now(UTC))
            self._skew_until = time.monotonic() + CLOCK_SECONDS


def _configure(connection: Connection) -> None:
    connection.execute(_SESSION)


def _close(opening: Future[Pool]) -> None:
    with suppress(Exception):  # It may never have opened.
        opening.result().close(WAIT_SECONDS_WHILE_AWAY)


def _unavailable(error: psycopg.Error) -> StoreUnavailable:
    # Later lines may quote the statement, and so the agent's words.
    cause = str(error).partition("\n")[0].rstrip(".")
    return StoreUnavailable(f"The database cannot be used: {cause}.")
