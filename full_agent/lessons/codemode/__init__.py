"""One program in place of many round trips. Start reading at lesson.py."""

from full_agent.lessons.codemode.lesson import codemode

__all__ = ["codemode"]
