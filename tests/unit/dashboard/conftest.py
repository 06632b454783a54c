import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from oathkeeper.dashboard.app import Dashboard
from oathkeeper.ledger.ledger import Ledger
from oathkeeper.system.home import Home


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def selected(self):
        return "\n".join(strip.text for strip in self.strips if strip.text.startswith("▌"))

    def colour_of(self, text):
        return next(part.style.color.number for strip in self.strips for part in strip if text in part.text)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.screen)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home():
    return Home.find()


@pytest.fixture
def daemon_starts(monkeypatch):
    starts = []
    monkeypatch.setattr("oathkeeper.system.client.start_daemon", starts.append)
    return starts


@pytest.fixture
def dashboard(home, daemon_starts, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("oathkeeper.dashboard.app.SLOWEST_POLL_SECONDS", 0.2)

    @asynccontextmanager
    async def opened(size=(80, 24)):
        async with Dashboard(Ledger(home)).run_test(size=size) as pilot:
            user = User(pilot)
            await user.sees("daemon ")
            await pilot.pause()
            yield user

    return opened
