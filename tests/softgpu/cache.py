"""Files kept between runs. Each appears whole or not at all, so processes can share them."""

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


def _draft_of(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")


def write(path, text):
    draft = _draft_of(path)
    draft.write_text(text)
    draft.replace(path)


def library(source, options, headers=".", headers_digest=""):
    """The path of a shared library, which gcc builds unless it is there.

    The source may include files from the folder `headers`, whose contents have this digest.
    """
    path = settings.cache / "libraries" / f"{digest(source, headers_digest, *options)}.so"
    if not path.exists():
        draft = _draft_of(path)
        command = ["gcc", "-shared", "-fPIC", "-pipe", f"-I{headers}", *options]
        command += ["-", "-o", draft, "-lm"]
        result = subprocess.run(command, input=source, text=True, capture_output=True)
        if result.returncode:
            raise RuntimeError(f"gcc failed on\n{source[:1500]}\n{result.stderr[:1500]}")
        draft.replace(path)
    return path
