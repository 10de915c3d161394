"""Someone else's agent, in any language: starting it, typing to it, and finding its tools."""
