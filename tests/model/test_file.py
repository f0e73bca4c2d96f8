import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.errors import WoodnoteError
from woodnote.model import file
from woodnote.model.file import BUNDLED, load_model, save_model

with zipfile.ZipFile(BUNDLED) as bundled:
    MEMBERS = {name: bundled.read(name) for name in bundled.namelist()}
DESCRIPTION = json.loads(MEMBERS["model.json"])
NOISE = np.random.default_rng(0).standard_normal((2, 120_000), np.float32)


def altered(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (MEMBERS | members).items():
            archive.writestr(name, content)
    return path


def described(path, **changes):
    return altered(path, **{"model.json": json.dumps(DESCRIPTION | changes)})


def test_saving_again_gives_the_same_bytes_and_a_worker_the_same_scores(tmp_path):
    model = load_model()
    save_model(model, tmp_path / "森林 [1].woodnote")
    save_model(again := load_model(tmp_path / "森林 [1].woodnote"), tmp_path / "again")
    assert (tmp_path / "森林 [1].woodnote").read_bytes() == (tmp_path / "again").read_bytes()
    assert again.fingerprint == model.fingerprint
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(NOISE).scores, model.predict(NOISE).scores
    )


def test_the_bundled_file_names_no_path_of_the_computer_that_made_it():
    assert b"site-packages" not in MEMBERS["network.onnx"]
    assert b"network.py" not in MEMBERS["network.onnx"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "upgrade Woodnote"),
        ({"thresholds": {"birds": 0.5}}, "do not match"),
        ({"thresholds": dict.fromkeys(DESCRIPTION["thresholds"], 50)}, "outside 0 to 1"),
        ({"front_end": {"hop": 1}}, "impossible front end"),
        ({"network_labels": ["birds"], "thresholds": {"birds": 0.5}, "groups": {}}, "for each label"),
    ],
)
def test_a_wrong_description_names_the_file_and_the_cause(tmp_path, changes, cause):
    with pytest.raises(WoodnoteError, match=f"wrong.woodnote.*{cause}"):
        load_model(described(tmp_path / "wrong.woodnote", **changes))


def test_missing_foreign_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(WoodnoteError, match="Cannot open the model"):
        load_model(tmp_path / "missing")
    (tmp_path / "pickle").write_bytes(pickle.dumps({"weights": 1}))
    with pytest.raises(WoodnoteError, match="is not a model"):
        load_model(tmp_path / "pickle")
    monkeypatch.setattr(file, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(WoodnoteError, match="more than 1 MB"):
        load_model()


def runs_or_is_refused(path):
    try:
        model = load_model(path)
    except WoodnoteError as error:
        assert path.name in str(error)
        return
    prediction = model.predict(NOISE)
    assert prediction.scores.shape == (2, len(model.labels))
    assert all(isinstance(label, str) for label in model.labels)
    assert np.isfinite(prediction.novelty).all()


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["birds", "bands", "hop", ""]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["bands", "hop", "birds"]), inner)
    ),
    max_leaves=4,
)


@given(key=st.sampled_from(sorted(DESCRIPTION)), value=VALUES)
def test_any_description_runs_or_is_refused(tmp_path_factory, key, value):
    runs_or_is_refused(described(tmp_path_factory.getbasetemp() / "fuzzed.woodnote", **{key: value}))


@given(
    name=st.sampled_from(sorted(MEMBERS)),
    at=st.integers(0, 20_000),
    new=st.binary(max_size=8),
    cut=st.booleans(),
)
def test_any_damaged_member_runs_or_is_refused(tmp_path_factory, name, at, new, cut):
    content = MEMBERS[name]
    at %= len(content)
    damaged = content[:at] + new + (b"" if cut else content[at + len(new) :])
    runs_or_is_refused(altered(tmp_path_factory.getbasetemp() / "fuzzed.woodnote", **{name: damaged}))
