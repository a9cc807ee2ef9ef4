"""What each field of an answer means, by the name of its type, for the API's page."""

_MODEL = "The id of the model that answered."
_START = "The index of its first word in `words`, from 0."
_END = "The index after its last word: it covers `words[start:end]`."

# For each type, what the page calls it, and the meaning of each field.
ANSWERS: dict[str, tuple[str, dict[str, str]]] = {
    "ParsedDocument": (
        "The document",
        {
            "model": _MODEL,
            "arcspan": "The version of this format.",
            "id": "The document's id in a file. Here it is null.",
            "part": "The number of this part of a long document in a file. Here it is 0.",
            "start_char": "The offset of that part. Here it is 0.",
            "segmentation": "How far the text is split. Here it is `words`.",
            "text": "The text as it was sent, or the given words joined by spaces. "
            "All offsets count its Unicode code points, from 0.",
            "record": "The other fields of a record in a file. Here it is empty.",
            "sentences": "The sentences, in order.",
        },
    ),
    "SavedSentence": (
        "A sentence",
        {
            "id": "Its `sent_id`.",
            "text": "Its text.",
            "rank": "Its place among a sentence's best parses in a file. Here it is absent.",
            "score": "The score of such a parse. Here it is absent.",
            "confidence": "The probability that the whole dependency tree is right. "
            "Null if the model gives no confidences.",
            "comments": "Its comment lines in CoNLL-U, each with its `#`.",
            "words": "Its words, in order.",
            "multiwords": "The tokens that are several words, such as “don't”.",
            "empty_nodes": "The empty nodes of a treebank's enhanced graph. A model adds none.",
            "constituency": "Its constituency tree. Null if the model gives none.",
            "entities": "Its named entities. Empty if the model finds none.",
        },
    ),
    "SavedWord": (
        "A word",
        {
            "id": "Its number in the sentence, from 1.",
            "text": "Its form.",
            "lemma": "Its dictionary form. Null, as any tag may be, if the model gives none.",
            "upos": "Its universal part of speech, such as `NOUN`.",
            "xpos": "Its tag in the treebank's own set, such as `NNS`.",
            "feats": "Its morphological features, such as `Number=Plur`, joined by vertical bars.",
            "head": "The `id` of the word that it depends on; 0 for the root. "
            "Null if the model gives no dependencies.",
            "deprel": "Its relation to that word, such as `nsubj`.",
            "deps": "With `enhanced`, its heads and relations in the enhanced graph, such as "
            "`2:nsubj`, joined by vertical bars.",
            "misc": "CoNLL-U's MISC column, such as `SpaceAfter=No`, or null.",
            "ner": "Its entity tag, such as `B-PER`, `I-PER` or `O`. "
            "Null if the model finds no entities.",
            "start_char": "The offset of its first character in the document's `text`. "
            "Null for a word that is not a substring of its token.",
            "end_char": "The offset after its last character, or likewise null.",
            "confidence": "The probability that its head and its relation are right. "
            "Null if the model gives no confidences.",
        },
    ),
    "SavedMultiword": (
        "A token of several words",
        {
            "first": "The `id` of its first word.",
            "last": "The `id` of its last word.",
            "text": "The token as it is written.",
            "misc": "Its MISC column, or null.",
            "start_char": "Its offset in the document's `text`.",
            "columns": "Its columns from LEMMA to DEPS. Absent if they are all `_`.",
        },
    ),
    "SavedEmptyNode": (
        "An empty node",
        {"after": "The `id` of the word before it.", "columns": "Its ten columns in CoNLL-U."},
    ),
    "SavedTree": (
        "A constituency tree",
        {
            "tree": "The tree in brackets, as in the Penn Treebank.",
            "phrases": "Its phrases, each before those inside it.",
            "tags": "The tag above each word.",
        },
    ),
    "SavedPhrase": (
        "A phrase",
        {
            "label": "Its category, such as `NP`.",
            "start": _START,
            "end": _END,
            "confidence": "The probability that it is right. Absent if the model gives none.",
        },
    ),
    "SavedEntity": (
        "An entity",
        {
            "text": "Its text.",
            "type": "Its type, such as `PER`, `ORG` or `LOC`.",
            "start": _START,
            "end": _END,
            "start_char": "The offset of its first character in the document's `text`.",
            "end_char": "The offset after its last character.",
            "confidence": "The probability that it is right, or null.",
        },
    ),
    "Processed": (
        "The answer, as UDPipe gives it",
        {
            "model": _MODEL,
            "acknowledgements": "Whom to credit.",
            "result": "The text in the format that `output` names. In CoNLL-U, `SpaceAfter` and "
            "`SpacesAfter` in MISC record the white space between tokens.",
        },
    ),
    "ModelList": (
        "The models",
        {
            "models": "Each model's id, with the stages of `/process` that it offers.",
            "default_model": "The id of the model for a request that names none.",
        },
    ),
    "Health": (
        "The server's state",
        {
            "status": "Always `ok`.",
            "models": "The ids of the models; the first is the default.",
            "requests": "The number of open requests for a parse.",
        },
    ),
    "Fault": ("The refusal", {"detail": "The cause, in words."}),
}
