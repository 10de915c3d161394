"""The same loop with other tools. Each lesson reads as: prompt, tools, when to stop."""
