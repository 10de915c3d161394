"""What protects the history, the files and the key. It imports nothing of ours but events.py."""
