"""A chat in the terminal, whose agent keeps its promises while you type nothing.

    MODEL=my-model OPENAI_API_KEY=… python examples/chat_loop.py

Say "Tell me how much disk is free, but only in 20 seconds", and wait. Ctrl-D ends it.
"""

import sys
import threading

from agent import run_turn

from oathkeeper import Keeper, Wake

CONVERSATION = "terminal"
history = []
one_turn_at_a_time = threading.Lock()


def answer(prompt: str) -> str:
    with one_turn_at_a_time:
        reply = run_turn(history, prompt)
    print(f"agent: {reply}", flush=True)
    return reply


def on_wake(wake: Wake) -> str:
    return answer(wake.prompt)


with Keeper(on_wake, name="chat-loop") as keeper:
    for line in filter(None, map(str.strip, sys.stdin)):
        keeper.turn_started(CONVERSATION)
        keeper.turn_ended(CONVERSATION, answer(line), user_text=line)
