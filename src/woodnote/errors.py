"""The errors that Woodnote raises on purpose."""


class WoodnoteError(Exception):
    """A problem that the user can fix. The message names the file, the cause and what to do."""


class RecordingError(WoodnoteError):
    """One recording cannot be read. A run notes it and goes on."""
