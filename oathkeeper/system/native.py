"""The calls that differ from one operating system to the next."""

import fcntl


def try_lock(handle: int, *, shared: bool = False) -> bool:
    """Takes an open file's lock, unless another holds it. Closing the file releases it."""
    try:
        fcntl.flock(handle, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
