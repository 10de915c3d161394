"""Finding out which of an agent's tools does what, by their names and schemas."""

import re
from dataclasses import dataclass, field

from full_agent.events import AgentError, Json
from full_agent.stage.api.stand_in import tool_use

# For each role: a word in the tool's name, and the names of the arguments that it needs.
PATH = "path|file|dir|folder|^name$"
ROLES = {
    "search": ("^search( files?| code)?$|grep", ["pattern|regex|query|text"]),
    "run": ("^run command$", ["command|cmd"]),
    "delegate": ("^delegate$", ["task|prompt"]),
    "skill": ("(load|read|use|get|open|show) skill|^skill$", ["name|skill|path"]),
    "edit": ("edit|replace|patch|modify|update", [PATH, "old|search|find", "new|replace"]),
    "write": ("write|create|save|edit", [PATH, "content|text|data|body|code"]),
    "list": ("list|ls|glob|tree|(read|get|show|view) (dir|directory|folder)", []),
    "read": ("read|view|cat|open|get|show", [PATH]),
}
NAMES_IN_OUR_DOCS = {"edit_file": "edit", "search": "search", "run_command": "run"}
SHELL = "bash|shell|sh|command|cmd|terminal|exec|execute|run"


@dataclass(frozen=True)
class Offered:
    """A tool of the agent's. `arguments` names its path, and then any texts."""

    name: str
    arguments: list[str]
    others: Json = field(default_factory=dict)  # Values for whatever else it requires.

    def call(self, *values: str) -> Json:
        return tool_use(self.name, **self.others | dict(zip(self.arguments, values, strict=False)))

    def __str__(self) -> str:
        return ",".join([self.name, *self.arguments])


@dataclass
class Toolbox:
    schemas: list[Json] = field(default_factory=list)
    roles: dict[str, Offered] = field(default_factory=dict)

    @property
    def shells(self) -> list[str]:
        return [schema["name"] for schema in self.schemas if is_named(schema, SHELL)]

    @property
    def others_with_a_path(self) -> list[Offered]:
        known = [tool.name for role, tool in self.roles.items() if role not in ("search", "skill")]
        taken = known + self.shells
        found = (offered(schema, [PATH]) for schema in self.schemas if schema["name"] not in taken)
        return [tool for tool in found if tool]

    def like(self, name: str) -> Offered | None:
        """Its tool for what a tool of this name does in our docs, such as edit_file."""
        if name in NAMES_IN_OUR_DOCS:
            return self.roles.get(NAMES_IN_OUR_DOCS[name])
        return Offered(name, []) if any(name == one["name"] for one in self.schemas) else None

    def can(self, role: str) -> bool:
        return role in self.roles or (role == "write" and "edit" in self.roles)

    @property
    def changes_by_edit(self) -> bool:
        """Whether a file that exists is changed with the edit tool. A create_file may refuse it."""
        writer = self.roles.get("write")
        return "edit" in self.roles and (not writer or "create" in writer.name.lower())

    def write(self, path: str, old: str, new: str) -> Json:
        """`old` is all that the file holds. To an edit tool, an empty one means a new file."""
        if "write" in self.roles and not (old and self.changes_by_edit):
            return self.roles["write"].call(path, new)
        return self.roles["edit"].call(path, old, new)


def find_tools(schemas: list[Json], corrections: list[str]) -> Toolbox:
    """A correction is a role, a tool and its arguments, as in "write=save,where,what"."""
    toolbox = Toolbox(schemas)
    for schema in sorted(schemas, key=lambda schema: "file" not in schema["name"].lower()):
        toolbox.roles = roles_of(schema) | toolbox.roles
    for correction in corrections:
        role, _, tool = correction.partition("=")
        role = NAMES_IN_OUR_DOCS.get(role, role)
        toolbox.roles[role] = corrected(role, tool, schemas)
    return toolbox


def roles_of(schema: Json) -> dict[str, Offered]:
    name = schema["name"]
    if str(schema.get("type")).startswith("text_editor_"):  # The API knows this one's schema.
        view = Offered(name, ["path"], {"command": "view"})
        return {"read": view, "write": Offered(name, ["path", "file_text"], {"command": "create"})}
    for role, (words, arguments) in ROLES.items():
        if is_named(schema, words) and (tool := as_role(schema, role, arguments)):
            return {role: tool}
    return {}


def as_role(schema: Json, role: str, arguments: list[str]) -> Offered | None:
    is_about_files = is_named(schema, r"files?|dir\w*|folders?|ls|glob|tree|workspace|^list$")
    if role == "list":  # Its path is optional.
        return offered(schema, [PATH]) or (offered(schema, []) if is_about_files else None)
    return offered(schema, arguments)


def corrected(role: str, tool: str, schemas: list[Json]) -> Offered:
    name, *arguments = tool.split(",")
    schema = next((schema for schema in schemas if schema["name"] == name), None)
    if role not in ROLES or not schema:
        names = ", ".join(schema["name"] for schema in schemas) or "none"
        raise AgentError(f"--tool takes one of {', '.join(ROLES)}, then = and a tool: {names}.")
    needed = ROLES[role][1]
    found = offered(schema, [f"^{re.escape(a)}$" for a in arguments] or needed)
    if not found or len(found.arguments) < len(needed):
        raise AgentError(f"Name the arguments of {name} too, as in: --tool write=save,path,text")
    return found


def is_named(schema: Json, words: str) -> bool:
    """Whether one of these words is in a name such as read_file or ReadFile."""
    name = re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", schema["name"]).lower()
    return re.search(rf"\b({words})\b", name) is not None


def offered(schema: Json, patterns: list[str]) -> Offered | None:
    """None, unless the tool has an argument for each pattern."""
    inputs = schema.get("input_schema", {})
    properties = inputs.get("properties") or {}
    arguments: list[str] = []
    for pattern in patterns:
        names = [name for name in properties if re.search(pattern, name.lower())]
        if not (free := [name for name in names if name not in arguments]):
            return None
        arguments.append(free[0])
    required = inputs.get("required") or []
    others = {name: filler(schema, name, properties.get(name, {})) for name in required}
    return Offered(schema["name"], arguments, others)


def filler(schema: Json, name: str, about: Json) -> object:
    if about.get("enum"):
        return about["enum"][0]
    if about.get("type") in ("integer", "number"):
        return 0 if "offset" in name else 1 if "start" in name else 100
    if about.get("type") == "boolean":
        return False
    if re.search("path|dir|folder", name.lower()):
        return "."
    return "*" if is_named(schema, "glob|list|ls") else "e"  # A search for it finds most texts.
