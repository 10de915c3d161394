"""An agent that tests what it wrote. Start reading at lesson.py."""

from full_agent.lessons.fix.lesson import fix

__all__ = ["fix"]
