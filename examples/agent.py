"""A plain `openai` agent with one tool, for the other examples. It knows nothing of Oathkeeper.

The client reads OPENAI_API_KEY and OPENAI_BASE_URL. MODEL names the model.
"""

import os
import shutil

from openai import OpenAI

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "free_disk_space",
            "description": "The free space on this machine's disk, now.",
            "parameters": {"type": "object", "properties": {}},
        },
    }
]
MOST_CALLS = 10

client = OpenAI(timeout=120)
model = os.environ["MODEL"]


def free_disk_space() -> str:
    return f"{shutil.disk_usage('.').free / 1e9:.1f} GB"


def run_turn(history: list, prompt: str) -> str:
    """Answers the prompt. The history grows only if the turn ends, so a failed one can be tried again."""
    turn = [{"role": "user", "content": prompt}]
    for _ in range(MOST_CALLS):
        completion = client.chat.completions.create(model=model, messages=history + turn, tools=TOOLS)
        message = completion.choices[0].message
        turn.append(message)
        if not message.tool_calls:
            history += turn
            return message.content or ""
        for call in message.tool_calls:
            turn.append({"role": "tool", "tool_call_id": call.id, "content": free_disk_space()})
    raise RuntimeError("The model would not stop calling tools.")
