"""Forest soundscapes: what was sounding, where and when.

Each command is also a function here. They load on first use, so that importing Woodnote is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from woodnote.errors import WoodnoteError as WoodnoteError

if TYPE_CHECKING:
    from woodnote.results.reading import Results as Results
    from woodnote.results.reading import open_results as open_results
    from woodnote.workflows.adapt import adapt as adapt
    from woodnote.workflows.analyze import analyze as analyze
    from woodnote.workflows.analyze import watch as watch
    from woodnote.workflows.compare import compare as compare
    from woodnote.workflows.demo import demo as demo
    from woodnote.workflows.evaluate import evaluate as evaluate
    from woodnote.workflows.export import export as export
    from woodnote.workflows.report import report as report
    from woodnote.workflows.review import review as review
    from woodnote.workflows.train import train as train

    __version__: str

_HOMES = {
    "Results": "results.reading",
    "WoodnoteError": "errors",
    "adapt": "workflows.adapt",
    "analyze": "workflows.analyze",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "open_results": "results.reading",
    "report": "workflows.report",
    "review": "workflows.review",
    "train": "workflows.train",
    "watch": "workflows.analyze",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
