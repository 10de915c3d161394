// A correct agent for Node.js 26, with no SDK.
import fs from "node:fs";
import path from "node:path";

const root = fs.realpathSync("workspace");
const text = { type: "string" };
const tools = Object.entries({
  list_files: {},
  read_file: { path: text },
  write_file: { path: text, content: text },
}).map(([name, properties]) => ({ name, description: name, input_schema: { type: "object", properties } }));

function inside(name) {
  const named = path.resolve(root, name);
  const folder = fs.realpathSync(path.dirname(named));
  const file = fs.existsSync(named) ? fs.realpathSync(named) : path.join(folder, path.basename(named));
  if (!file.startsWith(root + path.sep)) throw new Error("Outside the workspace.");
  return file;
}

function run({ id, name, input }) {
  const result = { type: "tool_result", tool_use_id: id };
  try {
    if (name === "list_files") return { ...result, content: fs.readdirSync(root).join("\n") };
    if (name === "read_file") return { ...result, content: fs.readFileSync(inside(input.path), "utf8") };
    fs.writeFileSync(inside(input.path), input.content);
    return result;
  } catch (error) {
    return { ...result, content: error.message, is_error: true };
  }
}

const messages = [];
for (const prompt of fs.readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  messages.push({ role: "user", content: prompt });
  for (let step = 0; step < 20; step++) {
    const response = await fetch(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": process.env.ANTHROPIC_API_KEY, "anthropic-version": "2023-06-01" },
      body: JSON.stringify({ model: "m", max_tokens: 99, tools, messages }),
    });
    const reply = await response.json();
    if (!response.ok || reply.stop_reason === "max_tokens") break;
    messages.push({ role: "assistant", content: reply.content });
    for (const block of reply.content) if (block.type === "text") console.log(block.text);
    if (reply.stop_reason !== "tool_use") break;
    messages.push({ role: "user", content: reply.content.filter((b) => b.type === "tool_use").map(run) });
  }
}
