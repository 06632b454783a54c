"""Errors that a person can act on. Each message is one sentence that says what to do."""


class OathkeeperError(Exception):
    """Shown as it is, with no traceback."""


class SettingsError(OathkeeperError):
    """The settings file cannot be used."""


class BadEvent(OathkeeperError):
    """What a runtime sent is not an event."""


class NotFound(OathkeeperError):
    """Nothing stored has that id."""


class StoreUnavailable(OathkeeperError):
    """The store cannot be reached or written just now. Trying again later may work."""


class NewerFormat(OathkeeperError):
    """A document was written by a later release, and is left untouched."""
