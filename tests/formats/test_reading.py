"""What all readers share: encodings, line ends, names, limits and laziness."""

import gzip
import io
import tracemalloc
from itertools import accumulate, islice

import pytest
from formats.samples import CONLLU, FILES, RECORDS, TREES, conllu

import arcspan
from arcspan import DataError, UsageError
from arcspan.formats import detect_format, limits, read_sentences
from arcspan.formats import encoding as decoding

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "utf-32-be": lambda text: f"\ufeff{text}".encode("utf-32-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}
SPACINGS = {
    "no final newline": str.rstrip,
    "extra blank lines": lambda text: "\n \n" + text.replace("\n\n", "\n\n\t\n\n") + "\n\n",
    "spaces after rows": lambda text: "".join(
        line + "\n" if line.startswith("#") else line + " \n" for line in text.split("\n")
    ),
}


def load(path, format=None, **options):
    return list(arcspan.read(path, format, **options))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("block", [5, 1 << 16])
def test_other_encodings_and_line_ends_give_the_clean_result(name, block, saved, monkeypatch):
    clean = load(saved(name, FILES[name]))
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    for way, save in SAVINGS.items():
        assert load(saved(name, save(FILES[name]))) == clean, way


@pytest.mark.parametrize("name", ["a.conllu", "a.trees", "a.mrg", "a.tokens"])
@pytest.mark.parametrize("way", SPACINGS)
def test_other_spacing_gives_the_clean_result(name, way, saved):
    clean = load(saved(name, FILES[name]))
    assert load(saved(name, SPACINGS[way](FILES[name]))) == clean


@pytest.mark.parametrize("name", FILES)
def test_capitals_spaces_and_gz_in_a_path(name, saved):
    other = saved(f"my fïles (1)/a{name[1:].upper()}.GZ", gzip.compress(FILES[name].encode()))
    assert load(other) == load(saved(name, FILES[name]))


@pytest.mark.parametrize("name", ["a.conllu", "a.trees", "a.jsonl"])
def test_joined_files_may_each_have_a_byte_order_mark(name, saved):
    clean = load(saved(name, FILES[name] * 2))
    assert load(saved(name, FILES[name].encode("utf-8-sig") * 2)) == clean


def test_another_encoding_is_never_guessed(saved):
    clean = load(saved("a.conllu", CONLLU))
    path = saved("a.conllu", CONLLU.encode("cp1252"))
    with pytest.raises(DataError, match=r"a\.conllu, line 3: byte 0xE9 .* --encoding"):
        load(path)
    assert load(path, encoding="cp1252") == clean
    path = saved("a.conllu", CONLLU.encode("utf-16-be"))
    with pytest.raises(DataError, match=r"separate run with --encoding .*utf-16-be"):
        load(path)
    assert load(path, encoding="utf-16-be") == clean
    assert load(saved("a.conllu", CONLLU.encode("utf-16")), encoding="cp1252") == clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["R", "Ra", "Rain in the café."])
def test_only_a_byte_order_mark_chooses_the_encoding(encoding, text, saved):
    """The undocumented `json.detect_encoding` reads the mark, and guesses where there is none."""
    path = saved("a.txt", f"\ufeff{text}".encode(encoding))
    assert [load(path, encoding=other)[0].text for other in (None, "cp1252")] == [text, text]
    path = saved("a.txt", text.encode(encoding))
    assert load(path, encoding=encoding)[0].text == text
    if encoding != "utf-8":
        for other in (None, "cp1252", "utf-16", "utf-32"):  # the last two need a mark
            with pytest.raises(DataError, match="--encoding"):
                load(path, encoding=other)


def test_a_bad_byte_is_located_past_the_first_block(saved):
    with pytest.raises(DataError, match="line 30001: byte 0xFF"):
        load(saved("a.txt", b"Rain.\r\n" * 30_000 + b"\xff"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"%PDF-1.7", "is a PDF file"),
        ("a.html", "<p>Rain.</p>", "is HTML.*--from text"),
        ("a.XML", "<p>Rain.</p>", "is XML"),
        ("a.svg", "<svg>Rain.</svg>", "is XML"),
        ("page", "\n<!DOCTYPE html>\n<p>Rain.</p>", "is HTML.*--from text"),
        ("a.txt", '<?xml version="1.0"?><p>Rain.</p>', "is XML"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nRain.", "is subtitles"),
        ("a.xlsx", b"PK\x03\x04", "save it as CSV"),
        ("a.txt", "# My trees\n\n# of today\n" + TREES, "use --from trees"),
        ("a.conllu", "# global.columns = ID LEMMA FORM UPOS\n" + CONLLU, "line 1: .*CoNLL-U Plus"),
        ("a.docx", b"PK\x03\x04", "office document"),
        ("a.txt.gz", b"Rain.", "is not gzip data"),
        ("a.txt.gz", gzip.compress(b"Rain. " * 99, mtime=0)[:-9], "damaged or cut short"),
        ("a.txt", CONLLU, "use --from conllu"),
        ("a.txt", '[{"body": "Rain."}]', "use --from json "),
        ("a.conllu", TREES, "use --from trees"),
        ("a.trees", RECORDS, "use --from jsonl"),
        ("a.conllu", "Rain fell.\n", "use --from text"),
    ],
)
def test_a_file_of_another_kind_is_named_for_what_it_is(name, content, cause, saved):
    with pytest.raises(DataError, match=cause):
        load(saved(name, content))


@pytest.mark.parametrize("content", [b"%PDF-1.7", b"PK\x03\x04", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"])
def test_an_encoding_lets_no_binary_file_through(content, saved):
    with pytest.raises(DataError, match=r"not plain text|is binary"):
        load(saved("a.txt", content), encoding="cp1252")


def test_markup_can_be_forced_and_markdown_is_text(saved):
    assert load(saved("a.html", "<p>Rain.</p>"), "text")[0].text == "<p>Rain.</p>"
    assert load(saved("a.md", "# Rain\n\n(It fell.)"))[0].text == "# Rain\n\n(It fell.)"


def test_the_projective_columns_of_conll_x_are_dropped(saved, written):
    rows = "1 Owls owl N NNS _ 2 SBJ{}\n2 hunt hunt V VBP _ 0 ROOT{}"
    path = saved("a.conll", conllu(rows.format(" 2 SBJ", " 0 ROOT")))
    assert written(load(path), "conllu") == conllu(rows.format("", ""))


def test_a_given_format_overrides_the_name_and_the_content(saved):
    assert load(saved("a.conllu", CONLLU), "text")[0].text == CONLLU
    assert len(load(saved("a.txt", CONLLU), "conllu")[0].sentences) == 2
    assert [detect_format(name) for name in ("A.MRG.gz", "a.dat", "-")] == ["trees", None, None]


def test_bad_arguments(tmp_path):
    with pytest.raises(UsageError, match="choose from text"):
        arcspan.read("a.txt", "xml")
    with pytest.raises(UsageError, match="unknown text encoding"):
        arcspan.read("a.txt", encoding="rot13")
    for path in (tmp_path / "missing.txt", tmp_path):
        with pytest.raises(DataError, match=r"cannot be read|no such file"):
            load(path)


def test_a_treebank_is_known_by_its_content_and_raw_text_is_none(saved):
    for text in (CONLLU, TREES):
        assert [len(each) for each in read_sentences(saved("gold", text))] == [6, 5]
    with pytest.raises(DataError, match="holds raw text"):
        list(read_sentences(saved("a.txt", "Rain fell.")))


def test_files_are_read_without_standard_input(saved, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert load(saved("a.txt", "Rain."))[0].text == "Rain."


class Endless(io.RawIOBase):
    def __init__(self, unit):
        self.unit, self.position = unit.encode(), 0

    def readable(self):
        return True

    def readinto(self, buffer):
        start = self.position % len(self.unit)
        repeated = self.unit * (len(buffer) // len(self.unit) + 2)
        buffer[:] = repeated[start : start + len(buffer)]
        self.position += len(buffer)
        return len(buffer)


@pytest.fixture
def endless(monkeypatch):
    """Read a standard input that repeats a text for ever."""

    def read(unit, format):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Endless(unit))))
        return arcspan.read("-", format)

    return read


@pytest.mark.parametrize(
    ("format", "unit"),
    [
        ("text", "Rain fell. "),
        ("text", "x"),
        ("text", " "),
        ("text", "雨が降った。"),
        ("lines", "Rain fell.\n"),
        ("tokens", "Rain fell .\n"),
        ("conllu", conllu("1 Precipitation")),
        ("trees", "(NP (NN Precipitation)) "),
        ("jsonl", '{"text": "Rain fell."}\n'),
        ("json", '[{"text": "Rain fell."}]'),
        ("csv", "text\nRain fell.\n"),
    ],
)
def test_an_endless_input_is_read_in_flat_memory(format, unit, endless, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 1000)
    documents = endless(unit, format)
    next(documents)
    tracemalloc.start()
    try:
        lengths = [len(document.text) for document in islice(documents, 60)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(lengths) == 60
    assert max(lengths) < 1100
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("format", "unit"),
    [
        ("text", "\u0301"),
        ("lines", "word "),
        ("tokens", "word "),
        ("conllu", "word "),
        ("conllu", "# a remark\n"),
        ("trees", "(S "),
        ("jsonl", "["),
    ],
)
def test_an_endless_unit_is_refused_at_a_limit(format, unit, endless, monkeypatch):
    for name in ("PART_CHARACTERS", "SENTENCE_CHARACTERS", "RECORD_CHARACTERS"):
        monkeypatch.setattr(limits, name, 2000)
    with pytest.raises(DataError, match=r"standard input, line 1: .*limit"):
        next(endless(unit, format))


@pytest.mark.parametrize("name", ["a.conllu", "a.trees", "a.txt", "a.lines", "a.tokens"])
def test_parts_join_to_the_whole_document(name, saved, monkeypatch):
    path = saved(name, FILES[name].replace("# newdoc id = walk\n", "") * 20)
    (whole,) = load(path)
    monkeypatch.setattr(limits, "PART_CHARACTERS", 70)
    parts = load(path)
    assert len(parts) > 4
    assert "".join(part.text for part in parts) == whole.text
    starts = accumulate((len(part.text) for part in parts[:-1]), initial=0)
    assert [(part.id, part.part, part.start_char) for part in parts] == [
        (whole.id, number, start) for number, start in enumerate(starts)
    ]
    assert [
        part.start_char + offset for part in parts for s in part.sentences for offset in s.offsets
    ] == [offset for sentence in whole.sentences for offset in sentence.offsets]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Notes\n\nThe river rose. Then the rain fell on and on", "Notes"),
        ("All night the river rose. Then Dr. Alder came to see it", "All night the river rose."),
        ("look at https://example.org/a.Long.Address/of/a/page", "look at"),
        ("雨" * 30 + "。" + "雨" * 30, "雨" * 30 + "。"),
        ("👩‍🍳" * 30, "👩‍🍳" * 13),
    ],
)
def test_raw_text_is_cut_at_the_best_boundary(text, first, saved, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 40)
    assert load(saved("a.txt", text))[0].text == first


def test_tokens_get_ids_and_keep_a_no_break_space(saved, written):
    path = saved("my list.tokens", "40\xa0000  bees\n\nhum\tloudly\n")
    first, second = load(path)[0].sentences
    assert (first.id, first.columns.form) == ("my_list-1", ["40\xa0000", "bees"])
    assert (second.id, second.text, second.line) == ("my_list-2", "hum loudly", 3)
    assert written(load(path), "tokens") == "40\xa0000 bees\nhum loudly\n"
