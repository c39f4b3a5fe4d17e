"""Files kept between runs. Each appears whole or not at all, so processes can share them."""

import fcntl
import hashlib
import os
import subprocess
import threading

from tests.softgpu.settings import settings


def digest(*parts):
    """A file name for these strings or bytes."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.encode() if isinstance(part, str) else part)
    return hashed.hexdigest()[:32]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    draft.write_text(text)
    draft.replace(path)


def library(key, make_source, options):
    """The path of a shared library, which gcc builds from `make_source()` unless it is there."""
    path = settings.cache / "libraries" / f"{digest(key, *options)}.so"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second process waits, and does not build it again
        if not path.exists():
            draft = path.with_suffix(".draft")
            command = ["gcc", "-shared", "-fPIC", "-pipe", *options, "-", "-o", draft, "-lm"]
            result = subprocess.run(command, input=make_source(), text=True, capture_output=True)
            if result.returncode:
                raise RuntimeError(f"gcc failed: {result.stderr[:2000]}")
            draft.replace(path)
    return path
