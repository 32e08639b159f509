"""Define the exceptions whose messages are ours, and make text fit for messages."""


class InputError(ValueError):
    """The data or an option is bad. The message reads `WHERE: cause; remedy`."""


class TrialError(Exception):
    """This ends a trial as failed, with its message as it is."""


def printable(text: str) -> str:
    """Spell out the control characters and undecodable bytes in a user's text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def describe(error: BaseException) -> str:
    """Describe an exception on one line."""
    text = printable(" ".join(str(error).split()))[:500]
    if isinstance(error, InputError | TrialError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
