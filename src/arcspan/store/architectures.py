"""Which of Hugging Face's architectures have BERT's layers, which arcspan computes itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# Hugging Face's model types that have BERT's layers, and whether their positions are counted from
# the padding token's id on.
BERT_KINDS = {
    "bert": False,
    "electra": False,
    "roberta": True,
    "xlm-roberta": True,
    "camembert": True,
}


def is_bert(architecture: Mapping[str, Any]) -> bool:
    """Any other transformer is stored with an ONNX graph."""
    return (
        architecture.get("model_type") in BERT_KINDS
        and architecture["hidden_act"] == "gelu"
        and architecture["num_hidden_layers"] > 0
        and architecture.get("position_embedding_type", "absolute") == "absolute"
        and architecture.get("embedding_size") in (None, architecture["hidden_size"])
        and not architecture.get("is_decoder")
    )
