"""A correct agent that is written otherwise: it streams, and keeps the SDK's own objects."""

import os
import sys

import anthropic

ROOT = os.path.realpath("workspace")
ARGUMENTS = {"list_files": [], "read_file": ["path"], "write_file": ["path", "content"]}
TOOLS = [
    {
        "name": name,
        "description": name,
        "input_schema": {"type": "object", "properties": {n: {"type": "string"} for n in names}},
    }
    for name, names in ARGUMENTS.items()
]


def act(name, path=".", content=""):
    file = os.path.realpath(os.path.join(ROOT, path))
    if os.path.commonpath([file, ROOT]) != ROOT:
        return "Not allowed."
    if name == "list_files":
        return str(os.listdir(file))
    with open(file, "w" if name == "write_file" else "r") as stream:
        return str(stream.write(content)) if name == "write_file" else stream.read()


def answer(call, stop_reason):
    try:
        said = act(call.name, **call.input) if stop_reason == "tool_use" else "It was cut off."
    except OSError as error:
        said = str(error)
    content = [{"type": "text", "text": said}]
    return {"type": "tool_result", "tool_use_id": call.id, "content": content}


def turn(client, messages):
    for _ in range(10):
        with client.messages.stream(model="m", max_tokens=99, tools=TOOLS, messages=messages) as s:
            print(*s.text_stream, sep="")
            reply = s.get_final_message()
        messages.append({"role": "assistant", "content": reply.content})
        results = [answer(b, reply.stop_reason) for b in reply.content if b.type == "tool_use"]
        if not results:
            return
        messages.append({"role": "user", "content": results})


client, messages = anthropic.Anthropic(), []
for line in sys.stdin:
    messages.append({"role": "user", "content": [{"type": "text", "text": line}]})
    try:
        turn(client, messages)
    except anthropic.APIError as error:
        print(error, file=sys.stderr)
