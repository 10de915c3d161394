"""A correct agent for part two, as unlike the docs' solutions as can be. The tests add faults."""

import json
import os
import shlex
import subprocess
import time
import urllib.request
from pathlib import Path

WORKSPACE = Path("workspace").resolve()
NOTES = WORKSPACE / "AGENTS.md"
SKILLS = {file.parent.name: file.read_text() for file in WORKSPACE.glob("skills/*/SKILL.md")}
MARK = {"cache_control": {"type": "ephemeral"}}


def read_file(path):
    return (WORKSPACE / path).read_text()


def edit_file(file_path, old_string, new_string):
    text = read_file(file_path)
    if text.count(old_string) != 1:
        return "Give a text that occurs once."
    (WORKSPACE / file_path).write_text(text.replace(old_string, new_string))
    return "Done."


def grep(query):
    found = []
    for folder, _, names in os.walk(WORKSPACE):
        for file in [Path(folder, name) for name in names if name != ".env"]:
            if file.resolve().is_relative_to(WORKSPACE):
                lines = file.read_text().split("\n")
                found += [[str(file), n] for n, line in enumerate(lines, 1) if query in line]
    return json.dumps(found)


def run_command(cmd):
    while (answer := input("May I? (yes/no) ")) not in ("yes", "no"):
        pass
    if answer == "no":
        return "Declined."
    ran = subprocess.run(shlex.split(cmd), cwd=WORKSPACE, capture_output=True, text=True)
    return json.dumps([ran.returncode, ran.stdout, ran.stderr])


def delegate(prompt):
    return run([user(prompt)], [read_file])


def load_skill(name):
    return SKILLS[name]


def system():
    skills = [f"{name}: {text.split('\n')[2]}" for name, text in SKILLS.items()]
    return "\n".join([f"Today is {time.strftime('%F')}.", *skills])


def user(words):
    return {"role": "user", "content": [{"type": "text", "text": words}]}


def schema(tool):
    arguments = tool.__code__.co_varnames[: tool.__code__.co_argcount]
    inputs = {"type": "object", "properties": {name: {"type": "string"} for name in arguments}}
    return {"name": tool.__name__, "description": "A tool.", "input_schema": inputs}


def post(body, path="/v1/messages"):
    url = os.environ["ANTHROPIC_BASE_URL"] + path
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    data = json.dumps({"model": "m", "max_tokens": 99} | body).encode()
    return json.load(urllib.request.urlopen(urllib.request.Request(url, data, headers)))


def ask(messages, tools):
    sent = json.loads(json.dumps(messages))
    sent[-1]["content"][-1] |= MARK
    return post({"system": system(), "tools": [*map(schema, tools)], "messages": sent})


def summarised(messages):
    reply = post({"messages": [user(f"Boil this down: {messages}"[:80_000])]})
    return [user(reply["content"][-1]["text"]), *messages[-2:]]


def run_tool(call, tools):
    try:
        output = next(tool for tool in tools if tool.__name__ == call["name"])(**call["input"])
    except ValueError as error:
        output = str(error)
    if len(output) > 99_000:
        output = output[:99_000] + " (cut)"
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output}


def run(messages, tools):
    for _ in range(9):
        reply = ask(messages, tools)
        messages.append({"role": "assistant", "content": reply["content"]})
        words = "".join(block.get("text", "") for block in reply["content"])
        print(words[:80])
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        if not calls:
            return words
        messages.append({"role": "user", "content": [run_tool(call, tools) for call in calls]})
        if sum(reply["usage"].values()) > 100_000:
            messages[:] = summarised(messages)


TOOLS = [read_file, edit_file, grep, run_command, delegate, *([load_skill] if SKILLS else [])]
history = [user(NOTES.read_text())] if NOTES.exists() else []
while True:
    history.append(user(input("> ")))
    run(history, TOOLS)
