"""Errors that are the user's to fix."""


class InputError(Exception):
    """Bad input or configuration. Commands and jobs print the message without a traceback."""


def is_disk_full(error: BaseException) -> bool:
    """By its words, since Polars and safetensors wrap the system's error in their own."""
    return any(words in str(error) for words in ("No space left on device", "quota exceeded"))
