"""Choosing the store."""

from oathkeeper.config import Settings
from oathkeeper.errors import SettingsError
from oathkeeper.home import Home
from oathkeeper.state import JsonStore, Store


def open_store(home: Home, settings: Settings) -> Store:
    """Nothing is read or connected to until the store is used."""
    if settings.store is None:
        return JsonStore(home.state_dir)
    try:
        from oathkeeper.postgres import PostgresStore
    except ImportError:
        raise SettingsError(
            "A PostgreSQL store needs psycopg; install oathkeeper with its `postgres` extra."
        ) from None
    return PostgresStore(settings.store.get_secret_value())
