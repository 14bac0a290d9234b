"""Write a file so that readers see the old content or the new, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Provide a temporary path, which takes the place of ``path`` if the block succeeds.

    A replaced file keeps its permissions, and a link to it stays a link.
    """
    path = path.resolve()
    # In the same folder, because a rename is atomic only within one file system.
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if exists := path.exists():
            temporary.touch(0o600)  # Private content must not be readable on the way either.
        yield temporary
        if exists:
            _copy_permissions(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        status = old.stat()
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):  # Only an administrator may give a file away.
                os.chown(new, owner, group)
    with suppress(OSError):  # Some file systems have no permissions.
        shutil.copymode(old, new)
