"""The programs that host agents. Nothing outside this package knows one from another.

The hook reads these tables on every turn, so this module imports nothing.
"""

ADAPTERS = {
    "generic": "oathkeeper.runtimes.generic:Generic",
}

SESSION_VARIABLES = (
    "OATHKEEPER_WAKE",
    "LETTA_AGENT_ID",
    "LETTA_CONVERSATION_ID",
)
"""Variables that describe one conversation. The hook passes them with its event, and keeps them from a
daemon that it starts. `OATHKEEPER_WAKE` holds the wake's id in a process that was started for one."""
