// A chat for Node.js 26 that asks for each line, and never ends. Its one tool works in this folder.
import fs from "node:fs";
import readline from "node:readline/promises";

const terminal = readline.createInterface({ input: process.stdin, output: process.stdout });
const properties = { filePath: { type: "string" } };
const tools = [{ name: "readFile", description: "Read.", input_schema: { type: "object", properties } }];
const messages = [];

async function ask() {
  const response = await fetch(`${process.env.ANTHROPIC_BASE_URL}/messages`, {
    method: "POST",
    headers: { "x-api-key": process.env.ANTHROPIC_API_KEY, "anthropic-version": "2023-06-01" },
    body: JSON.stringify({ model: "m", max_tokens: 99, tools, messages }),
  });
  const { content } = await response.json();
  messages.push({ role: "assistant", content });
  for (const block of content) if (block.type === "text") console.log(`\x1b[93m${block.text}\x1b[0m`);
  return content.filter((block) => block.type === "tool_use");
}

function run({ id, input }) {
  return { type: "tool_result", tool_use_id: id, content: fs.readFileSync(input.filePath, "utf8") };
}

while (true) {
  messages.push({ role: "user", content: await terminal.question("You: ") });
  for (let calls = await ask(); calls.length; calls = await ask()) {
    messages.push({ role: "user", content: calls.map(run) });
  }
}
