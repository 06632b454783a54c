"""The store in PostgreSQL, for several daemons. The documents are the JSON store's, one to a row."""

import json
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool
from pydantic import ValidationError

from oathkeeper.errors import NewerFormat, SettingsError, StoreUnavailable
from oathkeeper.model import Conversation, Document, Entry, Key
from oathkeeper.state import D, decode, encode

MIGRATIONS = [
    """
    create table oathkeeper_documents (
        kind text, name text, body text not null, primary key (kind, name),
        key text, runtime text, machine text, next_at timestamptz, claimed_until timestamptz
    );
    create index on oathkeeper_documents (next_at) where next_at is not null;
    create table oathkeeper_damaged (kind text, name text, body text, at timestamptz default now());
    create table oathkeeper_rejected (number bigint generated always as identity primary key, body text);
    create table oathkeeper_leases (name text primary key, holder text, until timestamptz);
    """,
]
"""Add to the end, and change none: the schema's version is the number that have run."""

CONNECTIONS = 10
CLAIM_SECONDS = 10
WAIT_SECONDS = 5
WAIT_SECONDS_WHILE_AWAY = 0.2
CLOCK_SECONDS = 60
BATCH = 1000
REJECTED_ROWS = 1000

# A claim lasts for as long as the conversation stays due, which is while its claimer works on it.
_SAVE = """
    insert into oathkeeper_documents as old (kind, name, body, key, runtime, machine, next_at)
    values (%s, %s, %s, %s, %s, %s, %s)
    on conflict (kind, name) do update set
        body = excluded.body, machine = excluded.machine, next_at = excluded.next_at,
        claimed_until = case when excluded.next_at <= clock_timestamp() then old.claimed_until end
"""
_CLAIM = """
    with due as (
        select kind, name from oathkeeper_documents
        where next_at <= now() and (claimed_until is null or claimed_until <= now())
            and runtime = any(%s) and (machine is null or machine = %s)
        order by next_at limit %s for update skip locked
    )
    update oathkeeper_documents document set claimed_until = now() + make_interval(secs => %s)
    from due where (document.kind, document.name) = (due.kind, due.name) returning key
"""
_LEASE = """
    insert into oathkeeper_leases as old values (%s, %s, now() + make_interval(secs => %s))
    on conflict (name) do update set holder = excluded.holder, until = excluded.until
    where old.holder = excluded.holder or old.until <= now()
"""
_BATCH = """
    select name, body from oathkeeper_documents
    where kind = %s and name > %s and strpos(body, %s) > 0 order by name limit %s
"""

Connection = psycopg.Connection[tuple[Any, ...]]


class PostgresStore:
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            # The library's message quotes the URL, password and all.
            raise SettingsError(
                '"store" is not a PostgreSQL URL that can be read; check its escapes.'
            ) from None
        defaults = {"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": 15_000, "keepalives_idle": 15}
        self._url = url
        self._options = {name: value for name, value in defaults.items() if name not in given}
        self._lock = threading.Lock()
        self._pool: ConnectionPool[Connection] | None = None
        self._is_away = False
        self._refused: dict[str, str] = {}
        self._skew, self._skew_until = timedelta(), 0.0

    def get(self, kind: type[D], name: str) -> D | None:
        with self._connection() as connection:
            try:
                return self._load(connection, kind, name)
            except ValueError:
                with connection.transaction():
                    return self._lock_and_load(connection, kind, name)

    def all(self, kind: type[D], containing: str = "") -> Iterator[D]:
        rows: list[tuple[Any, ...]] = [("", "")]
        while rows:
            with self._connection() as connection:
                rows = connection.execute(_BATCH, [kind.kind, rows[-1][0], containing, BATCH]).fetchall()
            for name, body in rows:
                with suppress(NewerFormat):
                    try:
                        document: D | None = self._decode(kind, name, body)
                    except ValueError:
                        document = self.get(kind, name)
                    if document:
                        yield document

    @contextmanager
    def edit(self, blank: D) -> Iterator[D]:
        with self._connection() as connection, connection.transaction():
            stored = self._lock_and_load(connection, type(blank), blank.name)
            document = stored or blank
            before = encode(stored) if stored else None
            yield document
            if document.is_disposable:
                _delete(connection, type(blank), blank.name)
            elif (after := encode(document)) != before:
                connection.execute(_SAVE, [blank.kind, blank.name, after.decode(), *_schedule(document)])

    def delete(self, kind: type[Document], name: str) -> None:
        with self._connection() as connection, connection.transaction():
            _lock(connection, f"{kind.kind}/{name}")
            _delete(connection, kind, name)

    def log_rejected(self, entries: list[Entry]) -> None:
        bodies = [entry.model_dump_json(exclude_none=True) for entry in entries]
        with self._connection() as connection:
            connection.execute("insert into oathkeeper_rejected (body) select unnest(%s::text[])", [bodies])
            connection.execute(
                "delete from oathkeeper_rejected "
                "where number <= (select max(number) - %s from oathkeeper_rejected)",
                [REJECTED_ROWS],
            )

    def rejected(self) -> list[Entry]:
        entries = []
        with self._connection() as connection:
            for (body,) in connection.execute("select body from oathkeeper_rejected order by number"):
                with suppress(ValidationError):
                    entries.append(Entry.model_validate_json(body))
        return entries

    def clear_rejected(self) -> None:
        with self._connection() as connection:
            connection.execute("delete from oathkeeper_rejected")

    def faults(self) -> list[str]:
        with self._connection() as connection:
            damaged = connection.execute("select kind, name from oathkeeper_damaged order by at").fetchall()
        return [
            f"The damaged document {kind}/{name} was set aside in the table oathkeeper_damaged."
            for kind, name in damaged
        ] + list(self._refused.values())

    def now(self) -> datetime:
        return datetime.now(UTC) + self._skew

    def claim_due(self, runtimes: list[str], machine: str, most: int) -> list[Key]:
        with self._connection() as connection:
            rows = connection.execute(_CLAIM, [runtimes, machine, most, CLAIM_SECONDS])
            return [Key(*json.loads(key)) for (key,) in rows]

    def lease(self, name: str, holder: str, seconds: float) -> bool:
        with self._connection() as connection:
            return connection.execute(_LEASE, [name, holder, seconds]).rowcount == 1

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _decode(self, kind: type[D], name: str, body: str) -> D:
        try:
            return decode(kind, body, f"The document {kind.kind}/{name}")
        except NewerFormat as error:
            self._refused[name] = str(error)
            raise

    def _load(self, connection: Connection, kind: type[D], name: str) -> D | None:
        query = "select body from oathkeeper_documents where kind = %s and name = %s"
        row = connection.execute(query, [kind.kind, name]).fetchone()
        return self._decode(kind, name, row[0]) if row else None

    def _lock_and_load(self, connection: Connection, kind: type[D], name: str) -> D | None:
        _lock(connection, f"{kind.kind}/{name}")
        try:
            return self._load(connection, kind, name)
        except ValueError:
            connection.execute(
                "insert into oathkeeper_damaged select kind, name, body from oathkeeper_documents "
                "where kind = %s and name = %s",
                [kind.kind, name],
            )
            _delete(connection, kind, name)
            return None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            # While the database is away, a hook or a request should hear so at once.
            wait = WAIT_SECONDS_WHILE_AWAY if self._is_away else WAIT_SECONDS
            with self._open_pool().connection(wait) as connection:
                self._is_away = False
                self._compare_clocks(connection)
                yield connection
        except psycopg.Error as error:
            if self._pool and not self._is_away:
                self._is_away = True
                self._pool.check()  # After a restart its other connections are dead too.
            cause = str(error).partition("\n")[0]
            raise StoreUnavailable(f"The database cannot be used: {cause}.") from error

    def _compare_clocks(self, connection: Connection) -> None:
        if time.monotonic() >= self._skew_until:
            before = datetime.now(UTC)
            [(theirs,)] = connection.execute("select clock_timestamp()")
            # Their reading was taken between our two. If ours agree with that, there is no skew to see.
            self._skew = theirs - min(max(theirs, before), datetime.now(UTC))
            self._skew_until = time.monotonic() + CLOCK_SECONDS

    def _open_pool(self) -> ConnectionPool[Connection]:
        with self._lock:
            if self._pool is None:
                options: dict[str, Any] = {"autocommit": True, **self._options}
                with psycopg.connect(self._url, **options) as connection:
                    _migrate(connection)
                # The pool's own retries back off for minutes. Giving up soon makes each use try afresh.
                self._pool = ConnectionPool(
                    self._url,
                    kwargs=options,
                    min_size=1,
                    max_size=CONNECTIONS,
                    configure=_configure,
                    reconnect_timeout=0.5,
                    open=True,
                )
                weakref.finalize(self, self._pool.close)
            return self._pool


def _configure(connection: Connection) -> None:
    # A daemon that freezes in the middle of an edit must not hold that conversation for ever.
    connection.execute("set lock_timeout = '10s'; set idle_in_transaction_session_timeout = '30s'")


def _migrate(connection: Connection) -> None:
    with connection.transaction():
        _lock(connection, "schema")
        connection.execute("create table if not exists oathkeeper_schema (version integer primary key)")
        [(version,)] = connection.execute("select coalesce(max(version), 0) from oathkeeper_schema")
        if version > len(MIGRATIONS):
            raise StoreUnavailable(
                f"The database has schema version {version}, newer than this oathkeeper reads; "
                "it is left untouched until you upgrade."
            )
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            connection.execute(migration.encode())
            connection.execute("insert into oathkeeper_schema values (%s)", [number])


def _lock(connection: Connection, name: str) -> None:
    """Unlike a row lock, this also covers a document that does not exist yet."""
    connection.execute("select pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"oathkeeper/{name}"])


def _delete(connection: Connection, kind: type[Document], name: str) -> None:
    connection.execute("delete from oathkeeper_documents where kind = %s and name = %s", [kind.kind, name])


def _schedule(document: Document) -> tuple[object, ...]:
    """The columns that claims go by."""
    if isinstance(document, Conversation):
        return json.dumps(document.key), document.key.runtime, document.machine, document.next_at
    return None, None, None, None
