from full_agent import Agent, Reply, Tool, Workspace, file_tools

workspace = Workspace("workspace")
count_words = Tool(
    name="count_words",
    description="Count the words in a file.",
    input_schema={"type": "object", "properties": {"path": {"type": "string"}}},
    function=lambda path: len(workspace.read_file(path).split()),
)
agent = Agent(tools=[*file_tools(workspace), count_words])
for event in agent.run("How many words are in notes.txt?"):
    if isinstance(event, Reply):
        print(event.text)
