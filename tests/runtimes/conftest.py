from contextlib import closing

import pytest

from tests.runtimes import pins
from tests.runtimes.model import Model
from tests.runtimes.postgres import Postgres
from tests.runtimes.sandbox import Sandbox
from tests.runtimes.terminal import Terminals

pytest.register_assert_rewrite("tests.runtimes.acceptance")


def pytest_configure(config):
    config.addinivalue_line("markers", "pins(*names): the modules of tests/runtimes/pins that a test needs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """On a failure, shows the logs, screens and requests of every fixture that has a `report`."""
    report = yield
    if report.failed and call.when != "teardown":
        for name, fixture in getattr(item, "funcargs", {}).items():
            if callable(getattr(fixture, "report", None)):
                report.sections.append((name, fixture.report()))
    return report


@pytest.fixture
def sandbox(request):
    with closing(Sandbox(pins.wanted_by(request.node))) as sandbox:
        yield sandbox


@pytest.fixture
def model():
    with closing(Model()) as model:
        yield model


@pytest.fixture
def terminals(sandbox):
    with closing(Terminals(sandbox)) as terminals:
        yield terminals


@pytest.fixture
def postgres(sandbox):
    server = Postgres(sandbox)
    server.start()
    yield server
    server.stop()
