"""The exceptions whose messages are ours, and text for messages."""


class InputError(ValueError):
    """Bad data or options. The message reads `WHERE: cause; remedy`."""


class TrialError(Exception):
    """Ends a trial as failed, with this message as it is."""


def printable(text: str) -> str:
    """Spell out the control characters and undecodable bytes in a user's text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def describe(error: BaseException) -> str:
    """Describe an exception on one line."""
    text = printable(" ".join(str(error).split()))[:500]
    if isinstance(error, InputError | TrialError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
