import os
from pathlib import Path

from smolagents import LiteLLMModel, ToolCallingAgent, tool


@tool
def read_file(path: str) -> str:
    """Read a file.

    Args:
        path: The file.
    """
    return Path(path).read_text()


# The peer asks for a forced tool_choice, which this model refuses: drop_params leaves it out.
model = LiteLLMModel(
    "anthropic/claude-sonnet-5-6", api_base=os.environ["ANTHROPIC_BASE_URL"], drop_params=True
)
ToolCallingAgent([read_file], model, max_steps=500).run("go")
