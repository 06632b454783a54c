"""Stand-in agents: each turn promises a numbered job through a real hook, and a webhook takes the wakes."""

import json
import random
import re
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass

from tests.support.receiver import Receiver

TURNS_A_CONVERSATION = 4
FIRST_JOB = 100_000
TIMEOUT_SECONDS = 1


@dataclass
class Hook:
    number: int | None
    """The turn whose promise it carried, or None for the reply to a wake."""
    conversation: str
    began: float
    seconds: float
    status: int
    stdout: bytes
    stderr: bytes


def conversation_of(number):
    # Neighbouring turns share a conversation, so that their hooks race for it.
    return f"c{number // TURNS_A_CONVERSATION}"


def turns_in(text):
    return [int(job) - FIRST_JOB for job in re.findall(r"job (\d{6})", text)]


def result_for(numbers):
    return "[Oath Delivered] " + " ".join(f"The audit of job {FIRST_JOB + n} passed." for n in numbers)


class Agents:
    def __init__(self, installation, seed):
        self._installation = installation
        self._seed = seed
        self.hooks = []
        self.running = set()
        self.keys = defaultdict(set)
        """For each turn, the keys under which its promise has been woken."""
        self.due = {}
        """For each turn, the earliest that its promise can fall due."""
        self.misbehaviour = None
        self.receiver = Receiver()
        self.receiver.answer = self._answer
        self.configure()

    def configure(self):
        retry = {"retries": 50, "backoffSeconds": 0.3, "timeoutSeconds": TIMEOUT_SECONDS}
        self._installation.configure(webhook={"url": self.receiver.url}, retry=retry)

    def take_turn(self, number):
        delay = random.Random(f"{self._seed}/{number}").choice([0.1, 0.3, 1, 2, 5])
        text = f"I'll report the audit of job {FIRST_JOB + number} in {delay} seconds."
        self.due[number] = time.monotonic() + delay
        self.end_turn(conversation_of(number), number, text=text)

    def end_turn(self, conversation, number, **fields):
        event = json.dumps({"event": "turn_end", "conversation_id": conversation, **fields}).encode()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self._installation.command, "hook", "generic"]
        began = time.monotonic()
        with subprocess.Popen(command, env=self._installation.env, **pipes) as process:
            self.running.add(process)
            streams = process.communicate(event)
            self.running.discard(process)
        seconds = time.monotonic() - began
        self.hooks.append(Hook(number, conversation, began, seconds, process.returncode, *streams))
        if process.returncode == 0 and b'"continue"' in streams[0]:
            wake_id, numbers = self._note(streams[0].decode())
            self.end_turn(conversation, None, text=result_for(numbers), wake_id=wake_id)

    def _note(self, prompt):
        wake_id, numbers = re.search(r"wake_\w+", prompt).group(), turns_in(prompt)
        for number in numbers:
            self.keys[number].add(wake_id)
        return wake_id, numbers

    def _answer(self, request):
        wake_id, numbers = self._note(request.body["prompt"])
        for number in numbers:
            self.keys[number].add(request.headers["Idempotency-Key"])
        if self.misbehaviour:
            return self.misbehaviour(wake_id)
        return 200, {"reply": result_for(numbers)}
