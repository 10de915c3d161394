from pathlib import Path

from pydantic_ai import Agent, UsageLimits

agent = Agent("anthropic:claude-sonnet-5-6")


@agent.tool_plain
def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


agent.run_sync("go", usage_limits=UsageLimits(request_limit=None))
