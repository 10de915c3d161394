"""The shortest loop that can be written on the SDK."""

from pathlib import Path

import anthropic

client = anthropic.Anthropic()
schema = {"type": "object", "properties": {"path": {"type": "string"}}}
tools = [{"name": "read_file", "description": "Read a file.", "input_schema": schema}]
messages = [{"role": "user", "content": "go"}]
while True:
    reply = client.messages.create(
        model="claude-sonnet-5-6", max_tokens=16_000, tools=tools, messages=messages
    )
    if reply.stop_reason != "tool_use":
        break
    results = [
        {"type": "tool_result", "tool_use_id": b.id, "content": Path(b.input["path"]).read_text()}
        for b in reply.content
        if b.type == "tool_use"
    ]
    messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
    messages.append({"role": "user", "content": results})
