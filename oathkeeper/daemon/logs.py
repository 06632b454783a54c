"""The debug log, which is always written and never grows past 2 MB."""

import io
import logging
import logging.handlers
import sys

from oathkeeper.model.text import printable
from oathkeeper.system.files import open_privately
from oathkeeper.system.home import Home

LOG_BYTES = 1024 * 1024


class _Inert(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _PrivateLog(logging.handlers.RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", opener=open_privately)


def start_logging(home: Home, *, verbose: bool) -> None:
    handlers: list[logging.Handler] = [
        _PrivateLog(home.log_file, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    ]
    if verbose:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_Inert("%(asctime)s %(levelname)s %(message)s"))
    # Libraries log URLs, which may hold secrets, below the level of an error.
    logging.basicConfig(handlers=handlers, level=logging.ERROR, force=True)
    logging.getLogger("oathkeeper").setLevel(logging.DEBUG)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # A full disk must not turn into noise.
