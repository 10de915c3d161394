from pathlib import Path

from anthropic import Anthropic, beta_tool


@beta_tool
def list_files() -> str:
    """List the files in the workspace."""
    return "\n".join(file.name for file in Path("workspace").iterdir())


client = Anthropic()
history = []
while prompt := input("you> "):
    history.append({"role": "user", "content": prompt})
    runner = client.beta.messages.tool_runner(
        model="claude-sonnet-5-6",
        max_tokens=16_000,
        tools=[list_files],
        messages=history,
        max_iterations=50,
    )
    for reply in runner:  # The loop is in here.
        print(*(block.text for block in reply.content if block.type == "text"))
        history.append({"role": "assistant", "content": reply.content})
        if results := runner.generate_tool_call_response():
            history.append(results)
