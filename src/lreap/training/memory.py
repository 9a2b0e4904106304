"""Refusing, before it starts, a job that cannot fit in memory."""

from lreap.errors import LreapError
from lreap.memory import free_memory


def require_memory(needed: int, job: str) -> None:
    free = free_memory()
    if needed > free:
        raise LreapError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            "free. Choose a smaller model or fewer ratings, or use a larger machine."
        )
