import json
import os
import signal

import pytest

from tests.runtimes.acceptance import (
    PROMISE,
    QUESTION,
    RESULT,
    assert_delivered_once,
    get_promise,
    wait_to_see,
)
from tests.runtimes.hooked import HookedAcceptance, TerminalDriver, interrupt_a_turn
from tests.runtimes.script import Call, Hold, Say, Shell
from tests.runtimes.waiting import eventually, stays


class ClaudeCode(TerminalDriver):
    runtime, program, quit = "claude-code", "claude", "/exit"
    hooks_file, transcripts, tool_result = (
        ".claude/settings.json",
        ".claude/projects/*/*.jsonl",
        "tool_result",
    )
    for_this_user = ("--scope", "user")
    approval_dialog = "Do you want to proceed?"

    def __init__(self, sandbox, model, terminals):
        super().__init__(sandbox, terminals)
        sandbox.env |= {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_AUTH_TOKEN": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MCP_TIMEOUT": "170000",
        }
        projects = {str(sandbox.project): {"hasTrustDialogAccepted": True}}
        sandbox.write(".claude.json", {"hasCompletedOnboarding": True, "projects": projects})
        # Someone else's CwdChanged hook is what makes Claude Code forget the files that it watches.
        theirs = {"CwdChanged": [{"hooks": [{"type": "command", "command": "true"}]}]}
        allowed = ["mcp__oathkeeper", "mcp__clock", "Bash(sleep *)"]
        sandbox.write(self.hooks_file, {"hooks": theirs, "permissions": {"allow": allowed}})

    def start(self, *arguments):
        self.terminal = self.terminals.open("claude", "--permission-mode", "manual", *arguments)
        self.terminal.wait_for("manual mode on")

    def reopen(self):
        self.start("--resume", self.session)

    def reset(self):
        self.wait_until_idle()
        self.say("/clear")

    def kill(self):
        os.kill(self.terminal.pid, signal.SIGKILL)
        self.terminal.wait_for_exit()

    def headless(self, prompt, may_write, session=None):
        options = ["--permission-mode", "acceptEdits" if may_write else "manual"]
        self.sandbox.run("claude", "-p", prompt, *options, *(["--resume", session] if session else []))

    def mcp_call(self, server, tool, **arguments):
        """A turn does not wait for the servers to start."""
        logs = self.sandbox.home / ".cache" / "claude-cli-nodejs"
        sessions = len(json.loads(self.sandbox.run("claude", "agents", "--json").stdout))

        def connected():
            return sum(
                "Connection established" in log.read_text() for log in logs.glob(f"*/mcp-logs-{server}/*")
            )

        eventually(lambda: connected() >= sessions, f"the {server} server to start")
        return Call(f"mcp__{server}__{tool}", arguments)

    def forbidden_call(self, command):
        return Shell(command)


def in_background(command, description):
    return Call("Bash", {"command": command, "description": description, "run_in_background": True})


@pytest.mark.pins("claude_code")
class TestClaudeCode(HookedAcceptance):
    @pytest.fixture
    def driver(self, sandbox, model, terminals):
        return ClaudeCode(sandbox, model, terminals)

    def test_neither_a_dev_server_nor_a_change_of_directory_stops_a_wake(self, chat, sandbox, model):
        sandbox.oathkeeper("pause")
        (sandbox.project / "web").mkdir()
        model.on("Serve it.", Shell("cd web"), in_background("sleep 900", "dev server"), "It is up.")
        chat.say("Serve it.")
        wait_to_see(chat, "It is up.")
        get_promise(chat, sandbox, model)
        interrupt_a_turn(chat, model)
        sandbox.oathkeeper("resume")

        wait_to_see(chat, RESULT)
        assert_delivered_once(sandbox, model)

    def test_a_background_task_that_brings_the_agent_back_costs_no_wake(self, chat, sandbox, model):
        sandbox.configure(defaultDelaySeconds=1)
        gate = sandbox.project / "gate"
        os.mkfifo(gate)
        promise = "I'll let you know when the build finishes."
        model.on(QUESTION, in_background(f"cat {gate}", "run the build"), promise)
        model.on("<task-notification>", "The build finished, and all 212 tests passed.")
        chat.say(QUESTION)

        assert "backed by" in sandbox.wait_for_oath()["reason"]
        gate.write_text("built\n")
        assert sandbox.wait_for_oath("kept")["wakes"] == 0

    def test_a_sub_agent_makes_no_oath_and_holds_up_no_wake(self, chat, sandbox, model):
        helper = Hold(Say("I'll follow up with the rest of the survey in 2 seconds."))
        task = {"description": "survey", "prompt": "Survey the parser.", "run_in_background": True}
        model.on("Survey the parser.", helper)
        model.on(QUESTION, Call("Agent", task), PROMISE)
        chat.say(QUESTION)

        wait_to_see(chat, RESULT)
        assert_delivered_once(sandbox, model)
        helper.release()
        wait_to_see(chat, "Noted.")
        stays(lambda: len(sandbox.oaths()) == 1, "no other oath")

    def test_an_open_conversation_is_never_resumed_beside_itself(self, chat, sandbox, model):
        sandbox.configure(whenClosed="resume")
        sandbox.oathkeeper("pause")
        get_promise(chat, sandbox, model)
        # Its SessionEnd says that the conversation has closed, while the terminal still has it.
        chat.headless("Hello.", may_write=False, session=chat.session)
        sandbox.oathkeeper("resume")

        wait_to_see(chat, RESULT)
        assert_delivered_once(sandbox, model)
