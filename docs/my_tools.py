from full_agent import Tool, Workspace


def tools(workspace: Workspace) -> list[Tool]:
    def shout(path: str) -> str:
        return workspace.write_file(path, workspace.read_file(path).upper())

    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    return [Tool("shout", "Put a whole file in capital letters.", schema, shout)]
