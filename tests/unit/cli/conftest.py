import json

import pytest
from click.testing import CliRunner

from oathkeeper.cli import cli
from oathkeeper.system.home import Home


class Shell:
    """Runs commands in this process, in the test's scratch home."""

    def __call__(self, *arguments, status=0, **options):
        done = CliRunner().invoke(cli, arguments, prog_name="oathkeeper", catch_exceptions=False, **options)
        assert done.exit_code == status, done.output
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def error(self, *arguments, status=1):
        """The one line that a failed command prints."""
        done = self(*arguments, status=status)
        [line] = done.stderr.splitlines()
        assert line.startswith("Error: ") and not done.stdout
        return line


@pytest.fixture
def home():
    home = Home.find()
    home.config_dir.mkdir(exist_ok=True)
    return home


@pytest.fixture
def oathkeeper():
    return Shell()
