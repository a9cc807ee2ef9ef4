from itertools import pairwise

import arcspan

TEXTS = ["The cold wind subsided. We did not stay.", "Thanks!", "Yes", "Call me tomorrow Thanks"]


def test_a_reviewed_sentence_is_encoded_once_and_parsed_as_it_would_be_alone(monkeypatch):
    monkeypatch.setattr("arcspan.parsing.tokenizer.model.UNCERTAIN", 1e9)  # doubt every place
    nlp, read = arcspan.load("en-fast", threads=1), []
    encoder = nlp.annotator.encoder

    def recording(sequences):
        words = [sequences.spellings[id] for id in sequences.ids]
        read.append([words[a:b] for a, b in pairwise(sequences.offsets)])
        return encoder(sequences)

    monkeypatch.setattr(nlp.annotator, "encoder", recording)
    sentences = [sentence for document in nlp.pipe(TEXTS) for sentence in document.sentences]
    reviewed, rest = read
    forms = [sentence.columns.form for sentence in sentences]
    assert any(words in reviewed for words in forms)
    assert rest == [words for words in forms if words not in reviewed]
    for sentence in sentences:
        (alone,) = nlp(arcspan.Document.from_sentences([sentence])).sentences
        assert (alone.columns, alone.brackets) == (sentence.columns, sentence.brackets)
        assert alone.confidences == sentence.confidences
