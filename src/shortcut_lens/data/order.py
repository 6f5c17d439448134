"""An order of rows that looks random, and does not depend on the order in which they came."""

import hashlib


def digest(content: str | bytes) -> bytes:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).digest()
