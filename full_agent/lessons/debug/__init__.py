"""Guards in the tools, for a weak model. Start reading at lesson.py."""

from full_agent.lessons.debug.lesson import debug

__all__ = ["debug"]
