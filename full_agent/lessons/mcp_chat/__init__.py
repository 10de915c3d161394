"""A chat with an MCP server's tools. Start reading at lesson.py."""

from full_agent.lessons.mcp_chat.lesson import mcp_chat

__all__ = ["mcp_chat"]
