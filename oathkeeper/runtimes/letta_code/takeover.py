"""Taking over from the Oath Keeper mod: its settings and its open oaths. Its own files are only read."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from oathkeeper.config import parse_settings, read_document
from oathkeeper.model import lifecycle
from oathkeeper.model.errors import SettingsError
from oathkeeper.model.records import Document, FoundPromise, Key, Oath, Status, Trigger, digest
from oathkeeper.model.shapes import Shape
from oathkeeper.model.text import clip, one_line
from oathkeeper.policy.oaths import CONTEXT_CHARACTERS
from oathkeeper.runtimes.base import Host
from oathkeeper.runtimes.letta.address import find_address
from oathkeeper.runtimes.letta.messages import Time
from oathkeeper.system.setup import Change, Plan

LOCAL_SETTINGS = ("negativeFilter", "ngramFilter", "ngramThreshold")
MODEL_SETTINGS = ("llmConfirm", "llmDedup", "classifierModel", "classifierAgentId")
_MOD_FILE = re.compile(r"oath-keeper\.(?:[cm]?js|tsx?)")


class OldOath(Shape):
    id: str | int
    agent_id: str = Field(alias="agentId")
    conversation_id: str = Field(alias="conversationId", min_length=1)
    promise: str = Field(pattern=r"\S")
    context: str | None = None
    created_at: Time = Field(alias="createdAt")
    due_at: Time = Field(alias="dueAt")
    score: float | None = Field(default=None, alias="ngramScore")

    @property
    def name(self) -> str:
        return digest("oath-keeper", self.id, self.created_at)


class TakenOver(Document):
    """What an earlier install took, so that a later one brings back nothing that has since been settled."""

    kind: ClassVar[str] = "letta-takeover"

    names: list[str] = []  # noqa: RUF012

    @property
    def name(self) -> str:
        return "taken-over"


def plan(host: Host, mods: Path) -> Plan:
    found = Plan()
    for name, take in (("oath-keeper.config.json", _settings), ("oath-keeper.state.json", _oaths)):
        if (path := mods / name).exists():
            done = host.document(TakenOver())
            try:
                take(host, path, done.names, found)
            except SettingsError as error:
                found.warnings.append(f"{error} Nothing was taken over from it.")
    return found


def how_to_remove_old_mod(mods: Path) -> str | None:
    """None unless it is still active."""
    for path in (*mods.glob("*"), *(Path.home() / ".letta" / "extensions").glob("*")):
        if _MOD_FILE.fullmatch(path.name):
            return f"Delete {path}, then type /reload in Letta Code."
    with suppress(SettingsError, KeyError, TypeError):
        for package in read_document(mods / "packages.json")["packages"]:
            if package["enabled"] and "oath-keeper" in package["source"]:
                return f"Run `letta mods disable {package['source']}`, then type /reload in Letta Code."
    return None


def _settings(host: Host, path: Path, done: list[str], found: Plan) -> None:
    old, ours = read_document(path), read_document(host.home.config_file)
    wanted = {
        name: old[name]
        for name in (*LOCAL_SETTINGS, *MODEL_SETTINGS)
        if old.get(name) not in (None, "") and name not in ours and name not in done
    }
    parse_settings(wanted, path)
    if not find_address(host.settings()):
        # Its model is one of Letta's, and with `ngramFilter` off too nothing would be detected.
        left = [name for name in (*MODEL_SETTINGS, "ngramFilter") if name in wanted]
        wanted = {name: value for name, value in wanted.items() if name not in left}
        if old.get("llmConfirm") or old.get("llmDedup"):
            found.warnings.append(
                f"The language-model settings in {path} need a Letta server; "
                "set LETTA_BASE_URL and install again to take them over."
            )

    def take() -> None:
        host.save_settings({(name,): value for name, value in wanted.items()})
        _remember(host, list(wanted))

    if wanted:
        found.changes.append(Change(f"take over {', '.join(wanted)} from {path}", take))


def _oaths(host: Host, path: Path, done: list[str], found: Plan) -> None:
    rows: Any = read_document(path).get("oaths", [])
    if not isinstance(rows, list):
        raise SettingsError(f'{path}: "oaths" should be a list.')
    oaths, unreadable = [], 0
    for row in rows:
        try:
            if Status(row["status"]).is_open:
                oaths.append(OldOath.model_validate(row))
        except (ValueError, KeyError, TypeError):
            unreadable += 1
    if unreadable:
        found.warnings.append(f"{unreadable} of the entries in {path} could not be read, and were left.")
    new = [oath for oath in oaths if oath.name not in done]

    def take() -> None:
        for oath in new:
            _store(host, oath)
        _remember(host, [oath.name for oath in new])

    if new:
        found.changes.append(
            Change(f"take over {len(new)} open oath{'s' * (len(new) > 1)} from {path}", take)
        )


def _store(host: Host, old: OldOath) -> None:
    address, now = find_address(host.settings()), datetime.now(UTC)
    is_polled = address and old.conversation_id in address.conversation_ids
    key = Key("letta" if is_polled else "letta-code", old.agent_id, old.conversation_id)
    oath = Oath(
        id=old.name,
        family=old.name,
        promise=FoundPromise(text=one_line(old.promise, 400), trigger=Trigger.OPEN, score=old.score or 0),
        created_at=old.created_at,
        promised_at=old.created_at,
        due_at=old.due_at,
        owed_since=old.due_at,
        gap_seconds=max((old.due_at - old.created_at).total_seconds(), host.settings().default_delay_seconds),
        context=clip(old.context or "", CONTEXT_CHARACTERS),
    )
    lifecycle.move(oath, Status.PENDING, now, "taken over from the Oath Keeper mod")
    host.adopt(key, oath)


def _remember(host: Host, names: list[str]) -> None:
    with host.edit_document(TakenOver()) as taken:
        taken.names += names
