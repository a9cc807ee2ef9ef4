"""Finding a model by its name."""

from __future__ import annotations

from pathlib import Path

from arcspan.system.paths import FilePath

DEFAULT_MODEL = "en-fast"
MANIFEST = "model.json"
_BUNDLED = Path(__file__).parent.parent / "pretrained"


def named_models() -> dict[str, Path]:
    """The folder of each model that has a name, in the order of the names."""
    return {path.parent.name: path.parent for path in sorted(_BUNDLED.glob(f"*/{MANIFEST}"))}


def find_model(model: FilePath) -> Path | None:
    """The folder of the model with this name. A `Path`, or `./en-fast`, is never a name."""
    return named_models().get(model) if isinstance(model, str) else None
