# One server on either Python framework: python-server.py mcp|fastmcp [PORT]
import sys
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

framework, *port = sys.argv[1:]
if framework == "fastmcp":
    from fastmcp import Context, FastMCP as Server
else:
    from mcp.server.mcpserver import Context, MCPServer as Server

server = Server("shop")


class Guest(BaseModel):
    name: str
    cups: int = 1


@server.tool()
def book(name: Annotated[str, Field(pattern=r"^\w+$")], at: datetime) -> Guest:
    return Guest(name=name, cups=at.hour)


@server.tool()
async def greet(ctx: Context) -> str:
    await ctx.report_progress(1, 2, "Asking")
    guest = (await ctx.elicit("Who is there?", Guest)).data
    return f"{guest.cups} for {guest.name}"


if port:
    server.run(transport="streamable-http", host="127.0.0.1", port=int(port[0]))
else:
    server.run()
