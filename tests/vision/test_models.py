import numpy as np
import onnx
import pytest

from crcstream import Gallery, Identifier
from crcstream.classify.arrays import unit_rows
from crcstream.errors import ModelError
from crcstream.vision import graphs, sface
from crcstream.vision.models import SFACE, YUNET, obtain
from crcstream.vision.runtime import open_session
from tests.support.faces import PEOPLE
from tests.support.hub import Hub
from tests.support.processes import run


def test_models_are_downloaded_once_and_checked(own, models, tmp_path, monkeypatch):
    hub = own(Hub({YUNET.file: (models / YUNET.file).read_bytes(), SFACE.file: b"an error page"}))
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    assert obtain(YUNET, tmp_path) == obtain(YUNET, tmp_path) == tmp_path / YUNET.file
    assert hub.requests == [f"/opencv/face_detection_yunet/resolve/main/{YUNET.file}"]
    with pytest.raises(ModelError, match="wrong sha256"):
        obtain(SFACE, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [YUNET.file]
    assert [line.split()[3] for line in run("models", "--models", tmp_path).stdout.splitlines()[1:]] == [
        "ok",
        "missing",
    ]


def test_with_no_model_enroll_names_both_ways_out_and_makes_no_gallery(own, tmp_path):
    arguments = ("enroll", "x", PEOPLE[0][0], "--gallery", tmp_path / "g", "--models", tmp_path / "m")
    [line] = run(*arguments, status=1, env={"HF_ENDPOINT": own(Hub({})).url}).stderr.splitlines()
    assert "--models" in line and "--preset classic" in line
    assert not (tmp_path / "g").exists()


def test_8_bit_sface_agrees_with_the_float_graph_and_is_the_same_on_any_processor(
    enrolled, models, monkeypatch
):
    crops = Gallery.open(enrolled).samples("person b")["crop"] * np.array([0.7, 0.85, 1])
    crops = crops.astype(np.uint8)
    reference = open_session(graphs.float_graph(models / SFACE.file, ["fc1"]))
    exact = [
        reference.run(None, {"data": c[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32)})[0][0]
        for c in crops
    ]
    ours = [sface.SFace(models)(crop) for crop in crops[:3]]
    assert (unit_rows(ours) * unit_rows(exact[:3])).sum(axis=1).min() > 0.995
    monkeypatch.setattr(sface, "_signed_is_exact", lambda arrays: False)
    assert np.array_equal(sface.SFace(models)(crops[0]), ours[0])


def test_an_embedder_of_ones_own_is_recorded_and_never_swapped_silently(models, tmp_path):
    graphs.float_graph(models / SFACE.file, ["fc1"]).tofile(path := tmp_path / "own.onnx")
    embedder = {"path": path, "mean": 0, "std": 1}
    gallery = Gallery.open(tmp_path / "gallery", create=True, embedder=embedder)
    list(gallery.enroll_many((str(i), photos[:5]) for i, photos in enumerate(PEOPLE[:12])))
    assert [Identifier(gallery).identify(PEOPLE[i][8])[0].identity for i in (3, 12)] == ["3", None]
    for other, complaint in ((None, "embedder.path"), (embedder | {"rgb": False}, "other models")):
        with pytest.raises(ModelError, match=complaint):
            Identifier(Gallery.open(gallery.path, embedder=other))
    onnx.save(onnx.ModelProto(), path)
    with pytest.raises(ModelError, match="not an ONNX embedder"):
        Gallery.open(tmp_path / "other", embedder=embedder, create=True).lens()
