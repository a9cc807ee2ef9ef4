from pathlib import Path

import pytest
import toy

import arcspan
from arcspan.families.lm import train_ngram as ngram
from arcspan.families.pipeline.training.settings import Config
from arcspan.store.families import FAMILIES, imported
from arcspan.training.configuration import configure, configure_from, parse_setting, read_recipe
from arcspan.training.data import read_treebanks
from arcspan.training.settings import Source

RECIPES = sorted((Path(__file__).parents[2] / "recipes").rglob("*.toml"))


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_every_recipe_is_a_valid_configuration(path):
    recipe = read_recipe(path)
    learner = imported(FAMILIES[recipe.pop("family", "pipeline")].learner)
    assert configure(learner.config, recipe, {}).train


def test_settings_override_the_recipe_key_by_key():
    settings = dict(map(parse_setting, ["training.epochs=3", "encoder=a/b", "recurrent.dropout=0"]))
    config = configure(Config, {"training": {"epochs": 9, "clip": 5}}, settings)
    assert (config.training.epochs, config.training.clip) == (3, 5)
    assert (config.encoder, config.recurrent.dropout) == ("a/b", 0)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.epoch=3", "did you mean training.epochs"),
        ("trainng.epochs=3", "key trainng.epochs; did you mean training.epochs"),
        ("hidden=8", "did you mean .*recurrent.hidden"),
        ("recurrent.dropout=1.5", "recurrent.dropout"),
        ("training.optimiser=lion", "training.optimiser cannot be 'lion': choose from adagrad"),
        ("tokenizer.recurrent.hiden=8", "key tokenizer.recurrent.hiden; did you mean"),
        ('train=[{path = "a", shar = 0.5}]', r"unknown configuration key train\[0\].shar"),
        ("training.epochs=many", "training.epochs"),
        ('rules=["goeswith-lemma", "one-subject"]', "no rule one-subject: .*too-many-subjects"),
        ("nonsense", "key=value"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(arcspan.UsageError, match=message):
        configure(Config, {}, dict([parse_setting(setting)]))


def test_a_model_can_be_adapted_although_its_other_keys_have_gone():
    stored = {"recurrent": {"hidden": 64, "no_longer": 1}, "gone": True}
    config = configure_from(stored, imported(FAMILIES["pipeline"].learner), {}, {})
    assert (config.recurrent.hidden, config.recurrent.layers) == (64, Config().recurrent.layers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sentence"),
        ("Just some text.\n", "line 1"),
        ("1\tword" + "\t_" * 8 + "\n\n", "no tag, lemma, head, entity or tree"),
    ],
)
def test_data_is_checked_before_the_first_step(train, tmp_path, content, message):
    (tmp_path / "bad.conllu").write_text(content)
    with pytest.raises(arcspan.DataError, match=f"bad.conllu.*{message}"):
        train(train=tmp_path / "bad.conllu")
    assert not list(tmp_path.glob("model*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": []}, "--train"),
        ({"device": "abacus"}, "device abacus"),
        ({"unlabelled": "a.txt"}, "--teacher"),
        ({"family": "pipelime"}, "no family"),
        ({"settings": {"encoder": "./no/such/folder"}}, "cannot load the encoder"),
    ],
)
def test_a_run_that_cannot_work_is_refused(train, options, message):
    with pytest.raises(arcspan.ArcspanError, match=message):
        train(**options)


def test_dev_data_of_another_kind_is_refused_before_training(train, tmp_path):
    rows, trees = toy.save(tmp_path / "a.conllu", 5, trees=False), tmp_path / "a.trees"
    trees.write_text("(S (NP (NN owl)) (VP (VBD left)))\n")
    for first, second in ((rows, trees), (trees, rows)):
        with pytest.raises(arcspan.DataError, match=f"{second.name}.*kind of annotation"):
            train(train=first, dev=second)


def test_the_spacing_of_trees_can_be_guessed(tmp_path):
    (tmp_path / "a.trees").write_text(
        "(NP (NNS Results))\n"
        "(S (NP (DT A) (NN T) (HYPH -) (NN cell))"
        " (PRN (-LRB- -LRB-) (NN Fig.) (CD 2) (-RRB- -RRB-)) (VP (VBD died)) (. .))\n"
        "(S (NP (PRP It)) (VP (VBZ 's) (JJ dead)) (. .))\n"
        "(INTJ (UH Yes) (. !))\n"
    )
    (bank,) = read_treebanks([Source(path=str(tmp_path / "a.trees"), guess_spacing=True)], None)
    assert bank.spaced
    text = arcspan.Document.from_sentences(bank.sentences).text
    assert text == "Results\n\nA T-cell (Fig. 2) died. Yes!"


def test_a_table_that_the_family_lacks_is_not_taken_for_a_misspelt_key():
    with pytest.raises(arcspan.UsageError, match=r"unknown configuration key training\.updates$"):
        configure(ngram.Config, {}, {"training.updates": 5})
