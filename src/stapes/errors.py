"""Errors whose messages are written for users."""


class StapesError(ValueError):
    """Bad input or a bad setting. The command line prints the message with no traceback."""


def describe(error: StapesError | OSError) -> str:
    """One message for either kind of error that users can cause."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
