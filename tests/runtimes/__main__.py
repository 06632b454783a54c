"""`python -m tests.runtimes [PYTEST ARGUMENTS]`: installs what those tests need, and runs them isolated."""

import contextlib
import io
import sys
from pathlib import Path

import pytest

from tests.runtimes import isolation, pins

TWO_AT_ONCE = ("-n", "2", "--dist", "loadfile")
"""These tests mostly wait. Those of one file may share a server."""


class Needs:
    """A pytest plugin that notes the pins of the selected tests."""

    def __init__(self):
        self.pins = set()

    def pytest_collection_finish(self, session):
        self.pins = {name for item in session.items for name in pins.wanted_by(item)}


def main(arguments):
    arguments = ["-o", f"testpaths={Path(__file__).parent}", "--timeout=900", *TWO_AT_ONCE, *arguments]
    needs = Needs()
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main([*arguments, "--collect-only", "-q"], plugins=[needs])
    if status:
        sys.exit(output.getvalue() or int(status))
    try:
        for name in sorted(needs.pins):
            pins.install(name)
    except pins.CannotInstall as error:
        sys.exit(str(error))
    isolation.become([sys.executable, "-m", "pytest", *arguments])


main(sys.argv[1:])
