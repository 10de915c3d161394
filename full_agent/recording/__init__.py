"""A chat as a file, one JSON object a line. See docs/recordings.md."""
