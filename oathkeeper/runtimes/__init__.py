"""The programs that host agents. Nothing outside this package knows one from another.

The hook reads these tables on every turn, so this module imports nothing.
"""

ADAPTERS = {
    "letta-code": "oathkeeper.runtimes.letta_code:LettaCode",
    "letta": "oathkeeper.runtimes.letta:Letta",
    "claude-code": "oathkeeper.runtimes.claude_code:ClaudeCode",
    "codex": "oathkeeper.runtimes.codex:Codex",
    "opencode": "oathkeeper.runtimes.opencode:OpenCode",
    "openclaw": "oathkeeper.runtimes.openclaw:OpenClaw",
    "generic": "oathkeeper.runtimes.generic:Generic",
}

SESSION_VARIABLES = (
    "OATHKEEPER_WAKE",
    "LETTA_AGENT_ID",
    "LETTA_CONVERSATION_ID",
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CODEX_THREAD_ID",
)
"""Variables that describe one conversation. The hook passes them with its event, and keeps them from a
daemon that it starts. `OATHKEEPER_WAKE` holds the wake's id in a process that was started for one."""
