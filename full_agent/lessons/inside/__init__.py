"""Programs that run inside the sandbox, with its Python. They import nothing of ours."""

from pathlib import Path


def source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")
