"""What `nn/transformer.py` changes in, and reads from, the objects of Hugging Face's libraries.

These tests fail if a new version of those libraries renames or bypasses any of it.
"""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, processors

from arcspan.nn.dropout import Dropout
from arcspan.nn.transformer import TransformerEncoder

TOKENS = ["<pad>", "<s>", "</s>", "<unk>", "a", "[UNK]"]
NUMBERS = {token: number for number, token in enumerate(TOKENS)}
SIZES = {"vocab_size": len(TOKENS), "hidden_size": 8, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2, "intermediate_size": 8, "max_position_embeddings": 20}


def encoder(folder, kind="bert", subwords=None, window=100):
    """A tiny model of that kind, saved and then loaded as a user's would be."""
    tokenizer = Tokenizer(subwords or models.WordPiece(NUMBERS, unk_token="[UNK]"))
    ends = [("<s>", 1), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(kind, **SIZES)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return TransformerEncoder.pretrained(str(folder), None, window, 0.0)


def states(model, length):
    ids = torch.full((1, length), NUMBERS["a"])
    return model.network(ids, torch.zeros_like(ids))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_training_uses_our_dropout_and_none_of_pytorchs(kind, tmp_path):
    model, ours = encoder(tmp_path, kind).train(), []
    for module in model.modules():
        if isinstance(module, Dropout):
            module.register_forward_pre_hook(lambda module, _: ours.append(module.p))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        states(model, 5)
    assert ours == [0.1] * 5  # after the embeddings, and twice in each layer
    assert not [event.key for event in profile.key_averages() if "bernoulli" in event.key]


@pytest.mark.parametrize("kind", ["bert", "roberta", "electra"])  # the last never has a pooler
def test_every_weight_is_used_so_there_is_no_pooler(kind, tmp_path):
    model = encoder(tmp_path, kind)
    states(model, 5).sum().backward()
    assert not [name for name, weight in model.named_parameters() if weight.grad is None]


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_window_with_its_special_tokens_fits_the_models_positions(kind, tmp_path):
    model = encoder(tmp_path, kind)
    assert model.subwords.frame.window == 16
    assert states(model, 16 + 2).shape == (1, 18, 8)


@pytest.mark.parametrize(
    ("subwords", "unknown"),
    [
        (models.WordPiece(NUMBERS, unk_token="[UNK]"), "[UNK]"),
        (models.BPE(NUMBERS, []), "<unk>"),  # its `unk_token` is None
        (models.Unigram([(token, -1.0) for token in TOKENS], 3), "<unk>"),  # it has no `unk_token`
    ],
    ids=["wordpiece", "bpe", "unigram"],
)
def test_the_special_tokens_are_found_in_each_kind_of_tokenizer(subwords, unknown, tmp_path):
    found = encoder(tmp_path, subwords=subwords, window=10).subwords.frame
    assert (found.before, found.after, found.window) == ([1], [2], 10)
    assert found.unknown == NUMBERS[unknown]
