"""Makes 7a1272a/, as that release writes it. It runs only on that release, and needs onnx:

    PYTHONPATH=CHECKOUT/src python tests/released/freeze.py /survey

The folder's path is stored in the files, so give one that says nothing about your machine.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
from audio import FILES, write_recordings
from woodnote.results.decisions import find_store
from woodnote.results.whereabouts import as_analysed

import woodnote
from woodnote.annotations.store import Decision
from woodnote.model.file import load_model, save_model
from woodnote.model.front_end import FrontEnd
from woodnote.model.model import Model
from woodnote.model.network import Network
from woodnote.model.space import FeatureSpace

GRAPH = """<ir_version: 8, opset_import: ["" : 17]>
small (float[1, 233, 96] mel_power) => (float[1, 2] scores, float[1, 96] features) {
    level = Log(mel_power)
    features = ReduceMean<axes = [1], keepdims = 0>(level)
    logits = MatMul(features, weights)
    scores = Sigmoid(logits)
}"""


def small_model():
    """Adapted in place of the bundled model, whose 4 MB would stay in history."""
    random = np.random.default_rng(0)
    graph = onnx.parser.parse_model(GRAPH)
    weights = random.normal(0, 0.01, (96, 2)).astype(np.float32)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    space = FeatureSpace.fit(random.normal(-17, 1, (70, 96)).astype(np.float32))
    network = Network(graph.SerializeToString(), ("birds", "vehicle"))
    return Model("small", FrontEnd(), network, space, {"birds": 0.5, "vehicle": 0.9}, 192, 192)


folder = Path(sys.argv[1])
folder.mkdir()
os.chdir(folder)
os.environ["WOODNOTE_STATE_DIR"] = str(folder / "state")
write_recordings(folder / "recordings")
Path("sites.csv").write_text(
    "site,latitude,longitude,clock offset,habitat\noak,46.5,5.9,UTC,oak\nridge,46.6,5.9,UTC,fir\n"
)
results = woodnote.analyze("recordings", "results", sites="sites.csv", index_seconds=10, report=False)
Path("results/thresholds.csv").write_text("label,threshold\nbirds,0.25\n")

store = find_store(results)
for file in results.files.filter(status="ok").iter_rows(named=True):
    state = "present" if FILES.index(file["file"]) % 2 else "absent"
    answers = [
        Decision(file["recording_id"], start_s, start_s + 5, label, state, "林", sample)
        for start_s in (0.0, 5.0)
        for label, sample in (("chainsaw", None), ("birds", results.settings.model_fingerprint))
    ]
    store.add(as_analysed(results, file), answers)
    mistake = Decision(file["recording_id"], 0.0, 5.0, "rain", "present", "林")
    store.undo(store.add(as_analysed(results, file), [mistake]))

save_model(small_model(), folder / "small.woodnote")
woodnote.adapt(store.path, "adapted.woodnote", model="small.woodnote")
assert "chainsaw" in load_model("adapted.woodnote").labels
woodnote.analyze("recordings", "adapted", model="adapted.woodnote", indices="soundecology", report=False)

Path("expected").mkdir()
for name in ("results", "adapted"):
    opened = woodnote.open_results(name)
    for table in ("files", "sites", "windows", "indices"):
        getattr(opened, table).write_parquet(f"expected/{name}-{table}.parquet")
    opened.scan_embeddings().collect().write_parquet(f"expected/{name}-embeddings.parquet")
woodnote.export("results", "labels", "expected/labels.csv")
