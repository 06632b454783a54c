"""Telling the person outside any runtime: on the desktop, and at their Apprise URLs."""

import logging
from typing import Protocol

from pydantic import SecretStr

from oathkeeper.model.errors import OathkeeperError
from oathkeeper.system import native, programs

log = logging.getLogger(__name__)

TITLE = "Oath Keeper"


class Notices(Protocol):
    """Where the person wants to be told."""

    @property
    def desktop(self) -> bool: ...

    @property
    def urls(self) -> list[SecretStr]: ...


def notify(line: str, notices: Notices) -> None:
    if notices.desktop and (done := programs.run(native.notification(TITLE, line), {}, 10)).status != 0:
        log.debug("no desktop notification: %s", done.complaint)  # A server has no desktop.
    if notices.urls:
        _apprise(line, [url.get_secret_value() for url in notices.urls])


def _apprise(line: str, urls: list[str]) -> None:
    try:
        import apprise
    except ImportError:
        raise OathkeeperError(
            "notices.urls needs Apprise; install oathkeeper with its `notify` extra."
        ) from None
    targets = apprise.Apprise()
    understood = all([targets.add(url) for url in urls])  # noqa: C419 - a bad URL must not stop the rest
    if not (targets.notify(title=TITLE, body=line, body_format=apprise.NotifyFormat.TEXT) and understood):
        raise OathkeeperError("A notice could not be sent to every one of notices.urls; check them.")
