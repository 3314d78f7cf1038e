"""The exception that users see as one message, without a traceback."""


class BotsiftError(Exception):
    """An error that the user can fix. The message names the location and the cause."""


def get_first_line(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its type name if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
