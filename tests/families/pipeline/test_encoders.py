"""A pretrained encoder that cannot parse is refused before training."""

import shutil

import pytest
import toy
import transformers

import arcspan
from arcspan.nn.transformer import CasedEncoder
from arcspan.training.loop import Trainer

SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
KINDS = {
    "longformer": SIZES | {"intermediate_size": 8, "attention_window": 8},
    "xlnet": {"d_model": 8, "d_inner": 8, "n_layer": 1, "n_head": 2},
}


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    def train(encoder):
        data = {"train": toy.save(tmp_path / "a.conllu", 5), "output": tmp_path / "model"}
        with pytest.raises(arcspan.ModelError) as refused:
            arcspan.train(**data, settings={"encoder": str(encoder)})
        assert not list(tmp_path.glob("*model*"))
        return str(refused.value)

    monkeypatch.setattr(Trainer, "__call__", lambda *_: pytest.fail("training has started"))
    return train


@pytest.mark.parametrize("kind", KINDS)
def test_an_encoder_whose_export_fails_is_named(kind, encoder_folder, refusal, tmp_path, capfd):
    folder = shutil.copytree(encoder_folder, tmp_path / "mine")
    config = transformers.AutoConfig.for_model(kind, vocab_size=100, **KINDS[kind])
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    capfd.readouterr()
    assert f"mine is a {kind}model, which arcspan cannot parse with" in refusal(folder).lower()
    assert capfd.readouterr().err == ""


def test_an_export_that_holds_only_for_the_traced_length_is_refused(
    encoder_folder, refusal, monkeypatch
):
    def by_length(encoder, ids, *others):
        return forward(encoder, ids, *others) * (1 if int(ids.shape[1]) < 20 else -1)

    forward = CasedEncoder.forward
    monkeypatch.setattr(CasedEncoder, "forward", by_length)
    assert "other states than PyTorch computes" in refusal(encoder_folder)


def test_an_encoder_that_is_too_wide_is_refused(encoder_folder, refusal, monkeypatch):
    monkeypatch.setattr("arcspan.families.pipeline.training.export_check.MAX_INPUTS", 16)
    assert "has 32 hidden units, and the limit is 16" in refusal(encoder_folder)
