"""Glassloop's agent as a library: a loop that yields events, and the tools to give it."""

from full_agent.conversation import chat
from full_agent.events import (
    AgentError,
    Delta,
    End,
    Event,
    Nested,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.loop import Agent
from full_agent.tools import Tool, file_tools
from full_agent.workspace import Workspace

__version__ = "0.8.1"
__all__ = [
    "Agent",
    "AgentError",
    "Delta",
    "End",
    "Event",
    "Nested",
    "Reply",
    "Request",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Workspace",
    "chat",
    "file_tools",
]
