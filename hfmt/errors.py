"""Errors that the user can act on. The command line prints their message and no traceback."""


class HfmtError(Exception):
    """Bad input or a failed run. The message names the cause and, where there is one, the fix."""


class NewerFormatError(HfmtError):
    """A later hfmt stored this. It is not damaged."""
