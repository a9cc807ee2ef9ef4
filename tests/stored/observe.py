"""What a stored model or document gives, as plain values. Only documented names are used.

The sentences are plain and of the toy language, so that no rule for hard text has a say.
"""

import hashlib
import json
import shutil

import safetensors.numpy

import arcspan

TEXT = "the old owls followed the baker. the kettle visited the small quiet sailors."
SENTENCES = [
    "the river watched the gardens .",
    "the quiet old tailors painted the small lantern .",
    "the zebras visited the old walrus .",
]
CLUES = ["the old owls followed the baker.", "the sailor painted the river."]
KINDS = {
    "sentiment": "sentiment",
    "factoid": "factoid",
    "translation": "translation",
    "scene": "scene",
    **dict.fromkeys(["ngram", "window-lm", "recurrent-lm"], "language"),
    **dict.fromkeys(["word2vec", "glove", "lsa"], "vectors"),
}
_COLUMNS = ["id", "text", "lemma", "upos", "xpos", "feats", "head", "deprel"]


def _sentence(sentence, columns):
    tree = sentence.constituency
    return {
        "words": [" ".join(str(getattr(x, name)) for name in columns) for x in sentence.words],
        "tree": tree and str(tree),
        "confidences": [
            x.confidence for x in [*sentence.words, *(tree.subtrees() if tree else ())]
        ],
    }


def _parser(nlp, data):
    words = [sentence.split() for sentence in SENTENCES]
    without_lemmas = [name for name in _COLUMNS if name != "lemma"]  # which unknown words lack
    return {
        "text": [_sentence(sentence, _COLUMNS) for sentence in nlp(TEXT).sentences],
        "words": [_sentence(sentence, without_lemmas) for sentence in nlp(words).sentences],
        # Alternatives that nearly tie may change places, which leaves their scores as they are.
        "scores": [[x.score for x in each.alternatives] for each in nlp(words, best=3).sentences],
    }


def _sentiment(model, data):
    return list(model.pipe([*arcspan.read(data / "opinions.trees"), TEXT]))


def _factoid(model, data):
    return list(model.pipe([CLUES, CLUES[::-1]]))


def _translation(model, data):
    odd = ["One owl.", "One old quiet baker watches paints one student one owl."]  # it is unsure
    return list(model.pipe(["One old owl paints one baker.", *odd]))


def _scene(model, data):
    return model(data / "picture.png")


def _language(model, data):
    return [model.score_words(text) for text in ("the cat sat on the mat", "rug the zebra lay")]


def _vectors(vectors, data):
    return dict(zip(vectors.words, vectors.values.tolist(), strict=True))


def model_output(name, model, data):
    """`data` is the folder of the inputs that are files."""
    return globals()["_" + KINDS.get(name, "parser")](model, data)


def unread_tensors(folder, data, scratch):
    """The tensors without which the model still loads and runs."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(folder, scratch)
    manifest, unread = json.loads((folder / "model.json").read_bytes()), []
    for path in sorted(folder.glob("*.safetensors")):
        if path.name.startswith(("parser.", "tokenizer.")) and folder.name != "pipeline":
            continue  # a copy of the pipeline's
        tensors = safetensors.numpy.load(path.read_bytes())
        for name in sorted(tensors):
            content = safetensors.numpy.save({k: v for k, v in tensors.items() if k != name})
            checksums = manifest["checksums"] | {path.name: hashlib.sha256(content).hexdigest()}
            (scratch / path.name).write_bytes(content)
            (scratch / "model.json").write_text(json.dumps(manifest | {"checksums": checksums}))
            try:
                model_output(folder.name, arcspan.load(scratch), data)
            except Exception:  # of any kind: the tensor was missed
                continue
            unread.append(f"{path.name}: {name}")
        shutil.copy(path, scratch)
    return unread


def documents(path):
    return [
        {
            "id": document.id,
            "text": document.text,
            "record": document.record,
            "sentences": [
                _sentence(sentence, [*_COLUMNS, "deps", "misc", "start_char", "end_char"])
                | {"id": sentence.id, "comments": list(sentence.comments)}
                | {"tokens": [[x.text, x.start_char, x.end_char] for x in sentence.tokens]}
                | {"scores": [x.score for x in sentence.alternatives]}
                for sentence in document.sentences
            ],
        }
        for document in arcspan.read(path)
    ]
