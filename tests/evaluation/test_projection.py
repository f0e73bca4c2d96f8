import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from woodnote.errors import WoodnoteError
from woodnote.evaluation import projection
from woodnote.evaluation.projection import choose_projection, project


def check_that_classes_stay_apart(method):
    random = np.random.default_rng(0)
    classes = np.arange(30) % 3
    embeddings = 5 * random.standard_normal((3, 64))[classes] + random.standard_normal((30, 64))
    points = project(embeddings.astype(np.float32), method, seed=0)
    assert points.shape == (30, 2)
    assert (classes[NearestNeighbors(n_neighbors=1).fit(points).kneighbors()[1][:, 0]] == classes).all()


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_classes_stay_apart(method):
    check_that_classes_stay_apart(method)


def test_umap(request):
    """Uncompiled, in a process of its own: compiling UMAP takes far longer than these few points."""
    program = "from tests.evaluation.test_projection import *; check_that_classes_stay_apart('umap')"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=request.config.rootpath, check=True)


def test_the_base_install_draws_without_umap(monkeypatch):
    monkeypatch.setattr(projection, "find_spec", lambda name: None)
    assert choose_projection(None) == "pca"
    with pytest.raises(WoodnoteError, match="pip install umap-learn"):
        choose_projection("umap")
