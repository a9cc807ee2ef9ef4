import gzip

import pytest
import toy
from formats.samples import sentences_of

import arcspan
from arcspan.training import distillation

SETTINGS = {
    "distillation.epochs": 1,
    "distillation.min_updates": 150,
    "distillation.batch_words": 150,
    "distillation.evaluations": 1,
    "distillation.learning_rate": 0.01,
    "training.min_updates": 2,
    "training.learning_rate": 1e-4,
}


@pytest.fixture
def distil(train, tmp_path):
    """A student whose gold data has no brackets and no adverb; the raw text has adverbs."""
    raw = tmp_path / "raw.txt"
    sentences = sentences_of(toy.treebank(300, seed=4), "conllu")
    lines = [sentence.text.capitalize().replace(" .", " slowly.") for sentence in sentences]
    raw.write_text("\n\n".join(lines))
    gold = toy.save(tmp_path / "gold.conllu", 20, trees=False)

    def run(name, **settings):
        return train(
            name, SETTINGS | settings, train=gold, dev=[], teacher="en-fast", unlabelled=raw
        )

    return run


def test_the_student_learns_what_only_the_teacher_knows(distil, tmp_path):
    student = distil("student")
    (sentence,) = student("The baker watched the owls slowly.").sentences
    assert (sentence.words[5].upos, sentence.words[5].deprel) == ("ADV", "advmod")
    assert "(NP (DT The) (NN baker))" in str(sentence.constituency)
    unlabelled = student.folder.manifest.data[-1]
    assert (unlabelled.role, unlabelled.sentences) == ("unlabelled", 300)
    labelled = arcspan.load()((tmp_path / "raw.txt").read_text())
    assert unlabelled.words == sum(map(len, labelled.sentences))


@pytest.mark.slow
def test_labelling_resumes_from_its_cache(distil, tmp_path, monkeypatch):
    brief = {"distillation.min_updates": 1}
    first = distil("first", **brief, **{"distillation.jobs": 2}).folder.manifest.checksums
    shards = sorted((tmp_path / ".cache" / "arcspan" / "labels").rglob("*.conllu"))
    assert len(shards) == 2
    shards[0].unlink()
    labelled, label = [], distillation._label
    monkeypatch.setattr(
        distillation, "_label", lambda t, shard: (labelled.append(shard.path), label(t, shard))
    )
    assert distil("second", **brief).folder.manifest.checksums == first
    assert labelled == shards[:1]


def test_silver_text_is_learnt_without_a_teacher_and_adds_no_lemma(train, tmp_path):
    silver = tmp_path / "silver.conllu"
    silver.write_text(toy.treebank(200, seed=4).replace("\towl\tNOUN", "\tbird\tNOUN"))
    gold = toy.save(tmp_path / "gold.conllu", 20, trees=False)
    student = train("student", SETTINGS | {"silver": [str(silver)]}, train=gold, dev=[])
    (sentence,) = student("the baker watched the owls .").sentences
    assert "(NP (DT the) (NN baker))" in str(sentence.constituency)
    lexicon = gzip.decompress(student.folder.read("stems.json.gz"))
    assert b"baker" in lexicon and b"bird" not in lexicon
    described = student.folder.manifest.data[-1]
    assert (described.role, described.sentences) == ("silver", 200)
