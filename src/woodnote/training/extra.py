"""The libraries that training needs and the base install leaves out."""

from importlib.util import find_spec

from woodnote.errors import WoodnoteError

_LIBRARIES = ("torch", "torchvision", "audiomentations", "onnx", "onnxscript")


def require_train_extra() -> None:
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise WoodnoteError(
            f"Training a network needs {', '.join(missing)}. Install Woodnote again with its train extra: "
            'pip install ".[train]" in its checkout. '
            "`woodnote adapt` fits a model to your labels without it."
        )
