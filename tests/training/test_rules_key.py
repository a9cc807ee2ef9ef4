"""The key `rules` of a pipeline."""

import toy

import arcspan


def test_a_named_rule_is_obeyed_although_the_treebank_breaks_it(tmp_path):
    data = tmp_path / "train.conllu"
    data.write_text(toy.treebank(100, trees=False).replace("\tobj\t", "\tnsubj\t"), "utf-8")

    def subjects(name, settings, **options):
        nlp = arcspan.train(train=data, output=tmp_path / name, settings=settings, **options)
        columns = nlp("the owls followed the baker .").sentences[0].columns
        arcs = zip(columns.head, columns.deprel, strict=True)
        return [head for head, relation in arcs if relation == "nsubj"]

    assert subjects("free", toy.SMALL) == [3, 3]
    still = {"training.updates": 1, "training.learning_rate": 1e-9, "tokenizer": "en-fast"}
    for name, rules in (("one", ["too-many-subjects"]), ("all", "all")):
        heads = subjects(name, still | {"rules": rules}, init=tmp_path / "free")
        assert len(heads) == len(set(heads))
