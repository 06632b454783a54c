"""The guarantees, checked at the end of each round."""

import json
import os
import signal
import time
from collections import defaultdict

from benchmarks.soak.agents import conversation_of, result_for, turns_in
from oathkeeper.model.records import Conversation, Key, Phase, Status
from oathkeeper.state import JsonStore

LONGEST_HOOK_SECONDS = 3
SETTLING_SECONDS = 180


def check_round(world, numbers, totals):
    """Returns the violations, and adds to the totals."""
    store = JsonStore(world.installation.folder)
    _let_it_settle(world, store)
    oaths = defaultdict(list)
    for conversation in store.all(Conversation):
        for oath in conversation.oaths:
            oaths[turns_in(oath.promise.text)[0]].append(oath)
    hooks = [hook for hook in world.agents.hooks if hook.number in numbers]
    began = min(hook.began for hook in hooks)
    latest = [hook for hook in world.agents.hooks if hook.began >= began]
    violations = [fault for hook in latest for fault in _conduct(hook, world.agents.due)]
    for hook in hooks:
        found, keys = oaths[hook.number], world.agents.keys[hook.number]
        excuse = _excuse(world, hook)
        if not found:
            totals[f"with no oath: {excuse}"] += 1
            if not excuse:
                violations.append(f"turn {hook.number} was lost; {_story(store, hook)}")
        elif len(found) > 1:
            violations.append(f"turn {hook.number} was handled {len(found)} times")
        else:
            [oath] = found
            totals[oath.status.value] += 1
            # A racing turn may be taken for the answer to a `continue`. The real answer then comes late.
            is_late = oath.status == Status.KEPT and oath.reason.startswith("the woken agent answered")
            if oath.status != Status.DELIVERED and not is_late:
                violations.append(f"turn {hook.number} ended {oath.status}: {oath.reason}")
            # A second key is right only for a second wake, after the first was accepted and gave no result.
            if not 1 <= len(keys) <= oath.wakes and not _lost_its_file(world, hook):
                violations.append(f"turn {hook.number} had {oath.wakes} wakes under {len(keys)} keys")
    return violations


def _let_it_settle(world, store):
    """Answers each wake that was accepted and never answered, until no oath is open."""
    installation, deadline = world.installation, time.monotonic() + SETTLING_SECONDS
    while time.monotonic() < deadline:
        installation.hook(event="reset", conversation_id="starts a daemon")
        waiting = [name for name in os.listdir(installation.folder / "inbox") if not name.startswith(".")]
        owing = [conversation for conversation in store.all(Conversation) if conversation.open_oaths]
        if not (waiting or owing):
            return
        for each in owing:
            if each.wake and each.wake.phase == Phase.ACCEPTED:
                text = result_for([turns_in(oath.promise.text)[0] for oath in each.woken_oaths])
                world.agents.end_turn(each.key.conversation_id, None, text=text, wake_id=each.wake.id)
        time.sleep(1)


def _conduct(hook, due):
    name = f"a hook in {hook.conversation}"
    if hook.status == -signal.SIGKILL:
        return
    if hook.status or hook.stderr:
        yield f"{name} exited with {hook.status}: {hook.stderr!r}"
    if hook.seconds > LONGEST_HOOK_SECONDS:
        yield f"{name} took {hook.seconds:.2f} s"
    if answer := json.loads(hook.stdout):
        woken = turns_in(answer["continue"])
        is_early = any(due[number] > hook.began + hook.seconds for number in woken)
        if is_early or {conversation_of(number) for number in woken} != {hook.conversation}:
            yield f"{name} was told to continue with turns {woken}"


def _lost_its_file(world, hook):
    return Key("generic", "", hook.conversation).name in world.truncated or hook.began < world.deleted_at


def _excuse(world, hook):
    if _lost_its_file(world, hook):
        return "the harness damaged or deleted its file"
    if hook.status == -signal.SIGKILL:
        return "its hook was killed"
    if any(began < hook.began + hook.seconds and hook.began < ended for began, ended in world.unwritable):
        return "its hook could not write"
    return None


def _story(store, hook):
    conversation = store.get(Conversation, Key("generic", "", hook.conversation).name)
    steps = [step.reason for oath in conversation.oaths for step in oath.history] if conversation else []
    return f"its hook took {hook.seconds:.2f} s, and its conversation has {steps}"
