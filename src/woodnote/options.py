"""Options that several functions share, declared once."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Options = TypeVar("Options")
Result = TypeVar("Result")


def as_paths(given: PathLike[str] | str | Iterable[PathLike[str] | str]) -> list[Path]:
    """An option that names one path or several."""
    return [Path(each).expanduser() for each in ([given] if isinstance(given, PathLike | str) else given)]


def takes(
    options: Callable[Parameters, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Parameters, Result]]:
    """Give a function the fields of the dataclass `options` as its parameters. Its body gets the instance.

    Unlike **kwargs, they show in help, in a notebook's completions and to typer, and a typo is an error.
    """

    def decorate(function: Callable[[Options], Result]) -> Callable[Parameters, Result]:
        @wraps(function)
        def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            return function(options(*args, **kwargs))

        signature = inspect.signature(options).replace(return_annotation=function.__annotations__["return"])
        call.__annotations__ = {name: field.annotation for name, field in signature.parameters.items()}
        vars(call)["__signature__"] = signature
        return call

    return decorate
