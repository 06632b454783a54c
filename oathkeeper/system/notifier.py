"""Telling the person outside any runtime: on the desktop, and at their Apprise URLs."""

import html
import logging
import shutil
import subprocess

from oathkeeper.config import Notices
from oathkeeper.model.errors import OathkeeperError

log = logging.getLogger(__name__)

TITLE = "Oath Keeper"
_APPLESCRIPT = f'on run argv\ndisplay notification (item 1 of argv) with title "{TITLE}"\nend run'


def notify(line: str, notices: Notices) -> None:
    if notices.desktop and (command := _desktop_command(line)):
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            log.debug("no desktop notification: %s", error)  # A server has the program and no desktop.
    if notices.urls:
        _apprise(line, [url.get_secret_value() for url in notices.urls])


def _desktop_command(line: str) -> list[str] | None:
    if program := shutil.which("notify-send"):
        # The body is read as markup, and backslashes as escapes.
        return [program, "--", TITLE, html.escape(line, quote=False).replace("\\", "\\\\")]
    if program := shutil.which("osascript"):
        return [program, "-e", _APPLESCRIPT, "--", line]
    return None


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
