"""A workflow: our code fixes the order. Start reading at lesson.py."""

from full_agent.lessons.solve.lesson import solve

__all__ = ["solve"]
