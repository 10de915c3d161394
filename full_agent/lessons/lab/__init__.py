"""What the lessons share: settings, a run's folders, the sandbox, and the report of a test run."""

from full_agent.lessons.lab.outcome import Outcome
from full_agent.lessons.lab.settings import Lab, Lesson

__all__ = ["Lab", "Lesson", "Outcome"]
