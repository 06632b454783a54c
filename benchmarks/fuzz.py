"""Fuzzes the parsers with atheris.

    python -m benchmarks.fuzz [--seconds 60] [--seed 1] [TARGET...]

A target fails if its parser raises anything but its own error, breaks its promise, or takes over ten seconds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import atheris

with atheris.instrument_imports(include=["oathkeeper"]):
    from pydantic import ValidationError

    from benchmarks.applying import apply
    from oathkeeper.commitments.importing import Importer
    from oathkeeper.commitments.redaction import redact_contact_details
    from oathkeeper.config import Settings
    from oathkeeper.detect import detect
    from oathkeeper.lang.due import find_due, find_duration
    from oathkeeper.model.errors import BadEvent, OathkeeperError
    from oathkeeper.model.records import Conversation
    from oathkeeper.model.text import parse_json, printable
    from oathkeeper.runtimes import registry
    from oathkeeper.runtimes.base import RawEvent
    from oathkeeper.state import JsonStore, decode, encode
    from oathkeeper.system.home import Home

    SCRATCH = Path(tempfile.mkdtemp(dir=Path.cwd())) if "--run" in sys.argv else None
    RUNTIMES = SCRATCH and registry.offline(Home(SCRATCH, SCRATCH))

NOW = datetime(2031, 3, 8, 22, 30, tzinfo=ZoneInfo("America/New_York"))
SETTINGS = Settings()
SAID = [
    "Deploy is running (ETA ~12 min). I'll report back once **CI** is green, or by 4:30pm PT on Friday.",
    '> quoted\n```sh\nls\n```\nWaiting on `job-7`. Will check in 2-3 hours. "I\'ll call" she said.',
    "I'll remind you on March 31st at half past nine, and next Tuesday morning.",
    "稍后告诉你，明天下午三点半提醒你。",
    "Call +1 (415) 555-0134 or write to ana dot ruiz at example dot com, card 4111 1111 1111 1111.",
]
TRANSCRIPTS = [
    "Ana: Can you send the deck?\nBo: Sure, I'll do that by Friday.\n",
    "WEBVTT\n\n1\n00:00:01.000 --> 00:00:03.000\n<v Bo>I'll send it tomorrow.</v>\n",
    "1\n00:00:01,000 --> 00:00:03,000\nBo: I'll send it.\n",
    "Bo  0:03\nI'll send it.\n\nAna  1:02:07\nThanks.\n",
    '{"segments": [{"start": 1.5, "end": 2, "speaker": "Bo", "text": "I\'ll send it."}]}',
    '[{"type": "message", "user": "U1", "ts": "1900000000.1", "text": "I\'ll send it <@U2>",'
    ' "user_profile": {"real_name": "Bo"}}]',
    '{"id": "c", "started_at": "2031-03-01T10:00:00Z",'
    ' "structured": {"title": "t", "action_items": [{"description": "d"}]},'
    ' "transcript_segments": [{"id": "s", "text": "I\'ll send it.", "is_user": true, "start": 1, "end": 2}]}',
]
AT = "2031-03-08T10:00:00Z"
JOB = {"id": "j", "description": "build", "status": "running", "fires_at": AT, "next_fire_at": 1.9e12}
EVENTS = [
    {
        "event": "turn_end",
        "conversation_id": "c",
        "at": AT,
        "text": SAID[0],
        "backing": [JOB],
        "tool_calls": [{"name": "cron"}],
    },
    {
        "event": "turn_end",
        "agentId": "a",
        "conversationId": "c",
        "text": SAID[1],
        "prompt": "go",
        "route": {},
        "history": [],
    },
    {
        "hook_event_name": "Stop",
        "session_id": "s",
        "cwd": "/",
        "last_assistant_message": SAID[2],
        "background_tasks": [JOB],
        "session_crons": [JOB],
    },
    {
        "type": "assistant",
        "sessionId": "s",
        "uuid": "u",
        "timestamp": AT,
        "message": {"stop_reason": "end_turn", "content": [{"type": "text", "text": SAID[0]}]},
    },
    {
        "type": "session_meta",
        "timestamp": AT,
        "payload": {"id": "s", "type": "task_complete", "last_agent_message": SAID[0]},
    },
    [{"id": "m", "date": AT, "message_type": "assistant_message", "content": SAID[0]}],
]


def prose(data):
    for promise in detect(data.decode(errors="replace"), now=NOW, settings=SETTINGS).promises:
        assert len(promise.text) <= 400 and promise.text == printable(promise.text)
        assert (promise.trigger == "time") == (promise.due_at is not None)


def due_times(data):
    text = data.decode(errors="replace")
    assert (find_due(text, NOW) or NOW).astimezone(UTC) >= NOW
    assert (find_duration(text) or 0) >= 0


def redaction(data):
    """No text around an address or a number can hide it."""
    text = data.decode(errors="replace")
    for detail in ("bo.lind@example.org", "+44 20 7946 0958"):
        around = text.replace(detail, "")
        assert detail not in redact_contact_details(f"{around}\n{detail}\n{around}")


def transcripts(data):
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder, suppress(OathkeeperError):
        Path(folder, "saved.txt").write_bytes(data)
        Importer(JsonStore(Path(folder)), SETTINGS, NOW, me="Bo").take_file(Path(folder, "saved.txt"))


def event_streams(data):
    """As a hook's input to every runtime, and as a transcript to every reader."""
    events, path = [], SCRATCH / "events.jsonl"
    path.write_bytes(data)
    payload = None
    with suppress(ValueError):
        payload = parse_json(data)
    for runtime in RUNTIMES.values():
        events += runtime.history.replay(path, lambda: None) or ()
        if isinstance(payload, dict):
            with suppress(BadEvent, ValidationError):
                events += runtime.listener.read(RawEvent("1", NOW, payload))
    conversations = {}
    for event in events:
        conversation = conversations.setdefault(event.key, Conversation(key=event.key))
        apply(conversation, event, SETTINGS)
        decode(Conversation, encode(conversation), "what was stored")


LINES = [json.dumps(event) + "\n" for event in EVENTS]
TARGETS = {
    "prose": (prose, SAID),
    "due-times": (due_times, SAID),
    "redaction": (redaction, SAID),
    "transcripts": (transcripts, TRANSCRIPTS),
    "event-streams": (
        event_streams,
        [*LINES, LINES[0] * 2, LINES[4] + LINES[4].replace("session_meta", "event_msg")],
    ),
}


def fuzz(name, options):
    """In a scratch home of its own. A finding is printed, with the input in base64."""
    with tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(TARGETS[name][1]):
            Path(folder, "corpus").mkdir(exist_ok=True)
            Path(folder, "corpus", str(number)).write_text(text)
        flags = [
            f"-max_total_time={options.seconds}",
            f"-seed={options.seed}",
            "-timeout=10",
            "-verbosity=0",
            "-print_final_stats=1",
        ]
        command = [sys.executable, "-m", "benchmarks.fuzz", "--run", name, "corpus", *flags]
        environment = {"HOME": folder, "TZ": "UTC", "PYTHONPATH": str(Path(__file__).parents[1])}
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
        )
    runs = done.stderr.partition("number_of_executed_units:")[2].split()[:1]
    print(f"{name}: {'FAILED' if done.returncode else 'ok'}, inputs: {''.join(runs)}", flush=True)
    if done.returncode:
        print(done.stdout[-2000:], done.stderr[-2000:])
    return done.returncode


if __name__ == "__main__":
    if SCRATCH:
        atheris.Setup([sys.argv[0], *sys.argv[3:]], TARGETS[sys.argv[2]][0])
        atheris.Fuzz()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.exit(max(fuzz(name, options) for name in options.targets or TARGETS))
