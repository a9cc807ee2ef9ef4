import pytest
from msgspec.structs import replace

from arcspan.store.folder import ModelFolder
from arcspan.training.card import model_card
from arcspan.training.settings import Card


@pytest.mark.parametrize(
    ("labelled", "heading", "shown"), [(70.5, "F1", "70.50"), (0.0, "UnlabelledF1", "80.25")]
)
def test_a_parser_without_labels_shows_its_unlabelled_score(labelled, heading, shown):
    scores = {"dev": {"F1": labelled, "UnlabelledF1": 80.25}}
    manifest = replace(ModelFolder.open("en-greedy").manifest, scores=scores)
    card = model_card("mine", manifest, Card())
    assert f"| File | {heading} |\n| --- | --- |\n| dev | {shown} |" in card
