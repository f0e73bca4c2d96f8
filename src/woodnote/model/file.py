"""The model file: a zip of model.json, network.onnx and raw float32 arrays. It holds no pickle."""

import io
import json
import zipfile
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import numpy as np

from woodnote.dsp.spectrogram import WINDOW_SAMPLES, Floats
from woodnote.errors import WoodnoteError
from woodnote.model.front_end import FrontEnd
from woodnote.model.head import Head
from woodnote.model.model import Model
from woodnote.model.network import Network
from woodnote.model.space import EMBEDDING_SIZE, FeatureSpace
from woodnote.storage import replacing
from woodnote.taxonomy import GROUPS

# A head of version 1 reads the network's features unrounded.
FORMAT_VERSION = 2
BUNDLED = Path(__file__).with_name("bundled.woodnote")
IN_RESULTS = "model.woodnote"
MAX_UNPACKED_BYTES = 300_000_000


def save_model(model: Model, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(model_bytes(model))


def model_bytes(model: Model) -> bytes:
    description = {
        "format_version": FORMAT_VERSION if model.head and model.head.reads_stored else 1,
        "name": model.name,
        "front_end": asdict(model.front_end),
        "network_labels": model.network.labels,
        "head_labels": model.head.labels if model.head else [],
        "thresholds": model.thresholds,
        "groups": dict(model.groups),
        "parameters": model.parameters,
        "multiply_adds": model.multiply_adds,
    }
    members = {"model.json": json.dumps(description, indent=2).encode(), "network.onnx": model.network.onnx}
    members |= {f"{name}.f32": array.astype("<f4").tobytes() for name, array in model.arrays.items()}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def check_replaceable(out: Path) -> None:
    """Before any fitting: a model may take the place of another model, and of nothing else."""
    if not out.exists() or (out.is_file() and not out.stat().st_size):
        return
    try:
        load_model(out)
    except WoodnoteError as error:
        raise WoodnoteError(
            f"{out} exists and is not a model, so it is left alone. Give `out=` the name of a new file, "
            "such as forest.woodnote."
        ) from error


def find_bundled(fingerprint: str) -> Path | None:
    """The model that came with Woodnote and has this fingerprint, if there is one."""
    paths = BUNDLED.parent.glob("bundled*.woodnote")
    return next((path for path in paths if load_model(path).fingerprint == fingerprint), None)


def load_model(model: Model | PathLike[str] | str | None = None) -> Model:
    """Read a model, and try it once.

    Parameters
    ----------
    model
        A model file, results that hold one, or what `adapt` or `train` returned. By default, or as "bundled",
        the model that comes with Woodnote. "bundled-1" is the first release's.
        A `Model` is returned as it is.

    Examples
    --------
    >>> woodnote.load_model().labels[:3]
    ('birds', 'mammals', 'insects')
    >>> woodnote.load_model("forest.woodnote").groups["rain"]
    'geophony'
    """
    if isinstance(model, Model):
        return model
    path = BUNDLED if model is None else Path(model).expanduser()
    if (path / IN_RESULTS).is_file():
        path /= IN_RESULTS
    elif not path.is_file() and str(path) in (each.stem for each in BUNDLED.parent.glob("*.woodnote")):
        path = BUNDLED.with_stem(str(path))
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read(archive)
        _try_out(model)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise WoodnoteError(f"Cannot open the model {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise WoodnoteError(
            f"{path} is not a model that this Woodnote can run ({error}). "
            "Give a file written by `adapt` or `train`."
        ) from error
    return model


def _read(archive: zipfile.ZipFile) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
    description = json.loads(archive.read("model.json"))
    version = description["format_version"]
    if version not in (1, FORMAT_VERSION):
        raise ValueError(f"its format version is {version}, so upgrade Woodnote")

    def array(name: str, *shape: int) -> Floats:
        return np.frombuffer(archive.read(f"{name}.f32"), "<f4").reshape(shape)

    head_labels = tuple(description["head_labels"])
    count = len(head_labels)
    return Model(
        name=str(description["name"]),
        front_end=FrontEnd(**description["front_end"]),
        network=Network(archive.read("network.onnx"), tuple(description["network_labels"])),
        space=FeatureSpace(
            array("mean", -1), array("axes", -1, EMBEDDING_SIZE), array("landmarks", -1, EMBEDDING_SIZE)
        ),
        thresholds={label: float(value) for label, value in description["thresholds"].items()},
        parameters=int(description["parameters"]),
        multiply_adds=int(description["multiply_adds"]),
        head=Head(head_labels, array("weights", -1, count), array("bias", count), version > 1)
        if count
        else None,
        groups=dict(description.get("groups", {})),
    )


def _try_out(model: Model) -> None:
    """Fail now, rather than on every recording."""
    if not model.labels or set(model.thresholds) != set(model.labels):
        raise ValueError("its labels and thresholds do not match")
    if not all(label in model.labels and group in GROUPS for label, group in model.groups.items()):
        raise ValueError(f"a label's group is not one of {', '.join(GROUPS)}")
    if not all(0 <= threshold <= 1 for threshold in model.thresholds.values()):
        raise ValueError("a threshold lies outside 0 to 1")
    noise = np.random.default_rng(0).normal(0, 0.01, (1, WINDOW_SAMPLES)).astype(np.float32)
    with np.errstate(all="raise", under="ignore"):
        prediction = model.predict(noise)
    if not np.isfinite(prediction.novelty).all():
        raise ValueError("its arrays are damaged")
    scores = prediction.scores
    if scores.shape != (1, len(model.labels)) or not np.all((scores >= 0) & (scores <= 1)):
        raise ValueError("it does not give a score from 0 to 1 for each label")
