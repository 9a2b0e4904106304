"""How much memory is left."""

from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """The bytes that this process can still take, within its container's and its own limits."""
    import psutil  # a loaded model does without it

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for file in map(Path, _CONTAINER_LIMITS):
        if file.exists() and (limit := file.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(cap - used.vms)
    return max(min(room), 0)
