"""A transformer on a device. PyTorch's `cpu:0` takes the path of a GPU."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import toy

import arcspan
from arcspan.families.pipeline import operators
from arcspan.nn.transformer import TransformerEncoder
from arcspan.training.distillation import open_teacher

MODELS = Path(__file__).parents[2] / "stored" / "0.1.0" / "models"
MODEL = MODELS / "transformer"
MISSING = "cuda:99"


def test_pytorch_parses_as_the_cpu_does_without_onnx_runtime(monkeypatch, tmp_path):
    gold = toy.save(tmp_path / "a.conllu", 20, 2)
    expected = arcspan.evaluate(MODEL, gold)
    monkeypatch.setattr(operators, "onnxruntime", None)
    found = arcspan.evaluate(MODEL, gold, device="cpu:0")
    assert expected["LAS"] > 50
    assert dict(found) == pytest.approx(dict(expected), abs=2)


def test_it_pickles_is_shared_by_threads_and_leaves_pytorch_as_it_was():
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    nlp = arcspan.load(MODEL, device="cpu:0", threads=2)
    copy = pickle.loads(pickle.dumps(nlp))
    assert copy.options.device == "cpu:0"
    texts = [f"the {noun} painted the river ." for noun in toy.NOUNS]
    with ThreadPoolExecutor(4) as pool:
        found = [document.to_conllu(confidence=True) for document in pool.map(nlp, texts)]
    assert found == [copy(text).to_conllu(confidence=True) for text in texts]
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


@pytest.mark.parametrize(
    ("model", "device", "message"),
    [
        (MODEL, MISSING, "cannot use the device cuda:99: "),
        (MODEL, "gpu", "there is no device 'gpu': choose cpu, cuda or cuda:N"),
        (MODEL, 0, "there is no device 0"),
        ("en-fast", "cuda", "en-fast runs on the CPU only: the device cuda needs a pipeline with"),
        ("en-greedy", "cuda", "en-greedy runs on the CPU only"),
    ],
)
def test_a_device_that_cannot_be_used_gets_one_line(model, device, message):
    with pytest.raises(arcspan.UsageError, match=message) as refused:
        arcspan.load(model, device=device)
    assert "\n" not in str(refused.value)


def test_missing_pytorch_is_named(monkeypatch):
    monkeypatch.setattr("arcspan.system.extras.find_spec", lambda name: name != "torch" or None)
    with pytest.raises(arcspan.ArcspanError, match=r"the device cuda needs torch: run .*\[train\]"):
        arcspan.load(MODEL, device="cuda")


@pytest.mark.parametrize("method", ["to", "forward"])
def test_a_full_device_is_not_a_damaged_model(method, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(TransformerEncoder, method, fail)
    with pytest.raises(arcspan.ArcspanError, match=r"^the device cpu\S* is out of memory$"):
        arcspan.load(MODEL, device="cpu:0")("the owls")


def test_a_loaded_model_is_not_moved(tmp_path):
    with pytest.raises(arcspan.UsageError, match="already loaded"):
        arcspan.evaluate(arcspan.load(MODEL), toy.save(tmp_path / "a.conllu", 1), device="cuda")


def test_a_teacher_uses_the_device_if_it_can():
    assert open_teacher(str(MODEL), "cpu:0", 1).options.device == "cpu:0"
    assert open_teacher(str(MODELS / "pipeline"), MISSING, 1).options.device == "cpu"
