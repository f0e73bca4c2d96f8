"""Forest soundscapes: what was sounding, where and when.

Each command is also a function here. They load on first use, so that importing Woodnote is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from woodnote import indices as indices
    from woodnote.analysis.own_index import index as index
    from woodnote.dsp.spectrogram import Spectrogram as Spectrogram
    from woodnote.errors import WoodnoteError as WoodnoteError
    from woodnote.errors import WoodnoteWarning as WoodnoteWarning
    from woodnote.model.file import load_model as load_model
    from woodnote.model.model import Model as Model
    from woodnote.results.reading import Results as Results
    from woodnote.results.reading import open_results as open_results
    from woodnote.workflows.adapt import adapt as adapt
    from woodnote.workflows.analyze import analyze as analyze
    from woodnote.workflows.analyze import watch as watch
    from woodnote.workflows.apply import apply as apply
    from woodnote.workflows.arrays import acoustic_indices as acoustic_indices
    from woodnote.workflows.arrays import classify as classify
    from woodnote.workflows.arrays import read_audio as read_audio
    from woodnote.workflows.arrays import spectrogram as spectrogram
    from woodnote.workflows.compare import compare as compare
    from woodnote.workflows.contrast import contrast as contrast
    from woodnote.workflows.demo import demo as demo
    from woodnote.workflows.evaluate import evaluate as evaluate
    from woodnote.workflows.export import export as export
    from woodnote.workflows.importing import import_files as import_files
    from woodnote.workflows.redact import redact as redact
    from woodnote.workflows.report import report as report
    from woodnote.workflows.review import review as review
    from woodnote.workflows.search import search as search
    from woodnote.workflows.train import train as train

    __version__: str

_HOMES = {
    "Model": "model.model",
    "Results": "results.reading",
    "Spectrogram": "dsp.spectrogram",
    "WoodnoteError": "errors",
    "WoodnoteWarning": "errors",
    "acoustic_indices": "workflows.arrays",
    "adapt": "workflows.adapt",
    "analyze": "workflows.analyze",
    "apply": "workflows.apply",
    "classify": "workflows.arrays",
    "compare": "workflows.compare",
    "contrast": "workflows.contrast",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "import_files": "workflows.importing",
    "index": "analysis.own_index",
    "load_model": "model.file",
    "open_results": "results.reading",
    "read_audio": "workflows.arrays",
    "redact": "workflows.redact",
    "report": "workflows.report",
    "review": "workflows.review",
    "search": "workflows.search",
    "spectrogram": "workflows.arrays",
    "train": "workflows.train",
    "watch": "workflows.analyze",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = [*_HOMES, "indices"]

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name == "indices":
            return import_module(f"{__name__}.indices")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
