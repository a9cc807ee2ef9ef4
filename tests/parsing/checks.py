"""What must hold of every parsed document, judged by udtools and NLTK where they can."""

import io

import nltk
import regex
from udtools import udeval

import arcspan


def written(documents, folder, format="conllu", **options):
    arcspan.write(documents, folder / "written", format, **options)
    return (folder / "written").read_bytes().decode()


def check_offsets(text, document):
    tokens = [token for sentence in document.sentences for token in sentence.tokens]
    assert document.text == text
    assert [text[token.start_char : token.end_char] for token in tokens] == [t.text for t in tokens]
    assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split())
    assert all(token.text == token.text.strip() for token in tokens)
    assert [token.start_char for token in tokens] == sorted({token.start_char for token in tokens})
    clusters = {match.end() for match in regex.finditer(r"\X", text)}
    assert all(t.end_char in clusters or text[t.end_char].isspace() for t in tokens)


def check_trees(document):
    for sentence in document.sentences:
        (root,) = [word for word in sentence.words if word.head == 0]
        assert root.subtree == sentence.words
        assert [word for word in sentence.words if word.deprel == "root"] == [root]
        assert all(0 <= word.confidence <= 1 and word.lemma for word in sentence.words)
        assert len(nltk.Tree.fromstring(str(sentence.constituency)).leaves()) == len(sentence)


def check_conllu(document, folder):
    read = udeval.load_conllu(io.StringIO(written(document, folder), newline="\n"), "out", {})
    assert len(read.words) == sum(map(len, document.sentences))
    assert len(read.sentences) == len(document.sentences)
