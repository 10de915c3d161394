"""The page for `fix`. It is the same lesson, with its events drawn in a browser."""
