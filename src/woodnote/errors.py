"""The errors and warnings that Woodnote raises on purpose.

A message names an option as Python does, such as `workers=1` or `out=`. The command respells those as flags.
"""

import re
import sys
import warnings

_OPTION = re.compile(r"`([a-z_]+)=([^`\n]*)`")
_FLAGS = {
    "settle_s": "settle-seconds",
    "surroundings_s": "surroundings",
    "from_model": "from",
    "groups": "group",
}


class WoodnoteError(Exception):
    """A problem that the user can fix. The message names the file, the cause and what to do.

    Examples
    --------
    >>> try:
    ...     woodnote.open_results("nowhere")
    ... except woodnote.WoodnoteError as error:
    ...     print("there is no such folder" in str(error))
    True
    """


class RecordingError(WoodnoteError):
    """One recording cannot be read. A run notes it and goes on."""


class WoodnoteWarning(UserWarning):
    """The work goes on, but something was left out or may be wrong.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=woodnote.WoodnoteWarning):
    ...     woodnote.classify(np.zeros(100), 24_000).height
    0
    """


def warn(message: str) -> None:
    """Issue a WoodnoteWarning that points at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("woodnote."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, WoodnoteWarning, stacklevel=level)


def with_flags(message: str) -> str:
    """The message for a user of the command: `workers=1` becomes --workers 1."""

    def flag(option: re.Match[str]) -> str:
        name, value = option[1], option[2].strip("\"'")
        spelt = "--" + _FLAGS.get(name, name.replace("_", "-"))
        return spelt if value in ("", "True") else f"{spelt} {value}"

    return _OPTION.sub(flag, message)
