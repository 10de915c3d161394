"""`full-agent talk`: Markdown slides, with scenes that play in place. Ours are in talk.md."""
