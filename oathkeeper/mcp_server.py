"""The agents' read-only tools, over MCP."""

from collections.abc import Callable, Mapping
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from oathkeeper import __version__
from oathkeeper.daemon import tools
from oathkeeper.daemon.ledger import Ledger
from oathkeeper.errors import OathkeeperError
from oathkeeper.model import Key

READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)


def build(ledger: Ledger, find_caller: Callable[[Mapping[str, Any]], Key | None]) -> MCPServer:
    """`find_caller` is given a call's `_meta`, and names the conversation that made it, if it can."""
    server = MCPServer("oathkeeper", version=__version__, log_level="ERROR")

    def caller(context: Context) -> Key | None:
        return find_caller(context.request_context.meta or {})

    @server.tool(description=tools.LIST_OATHS, annotations=READ_ONLY)
    def list_oaths(context: Context) -> tools.OathList:
        try:
            return tools.list_oaths(ledger, caller(context))
        except OathkeeperError as error:
            raise ToolError(str(error)) from None

    return server
