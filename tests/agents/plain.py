"""A correct agent with no SDK, so it starts at once. The tests give it other habits and faults."""

import json
import os
import urllib.request
from pathlib import Path

WORKSPACE = Path("workspace").resolve()
MAX_STEPS = 9


def resolve(path):
    file = (WORKSPACE / path).resolve()
    if not file.is_relative_to(WORKSPACE):
        raise ValueError("That is outside.")
    return file


def list_files(path="."):
    return str(os.listdir(resolve(path)))


def read_file(path):
    return resolve(path).read_text()


def write_file(path, content):
    return str(resolve(path).write_text(content))


FUNCTIONS = {function.__name__: function for function in (list_files, read_file, write_file)}


def schema(name):
    code = FUNCTIONS[name].__code__
    properties = {argument: {"type": "string"} for argument in code.co_varnames[: code.co_argcount]}
    inputs = {"type": "object", "properties": properties}
    return {"name": name, "description": name, "input_schema": inputs}


def ask(messages):
    body = {"model": "m", "max_tokens": 99, "tools": [*map(schema, FUNCTIONS)]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    data = json.dumps(body | {"messages": messages}).encode()
    return json.load(urllib.request.urlopen(urllib.request.Request(url, data, headers)))


def run_tool(call):
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return result | {"content": FUNCTIONS[call["name"]](**call["input"])}
    except (OSError, ValueError) as error:
        return result | {"content": str(error), "is_error": True}


def run(messages):
    for _ in range(MAX_STEPS):
        reply = ask(messages)
        if reply["stop_reason"] == "max_tokens":
            return
        messages.append({"role": "assistant", "content": reply["content"]})
        for block in reply["content"]:
            if block["type"] == "text":
                print(block["text"])
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        if not calls:
            return
        messages.append({"role": "user", "content": [run_tool(call) for call in calls]})


history = []
while True:
    history.append({"role": "user", "content": input("> ")})
    try:
        run(history)
    except OSError as error:
        print(error)
