import gzip
from itertools import count, islice
from pathlib import Path

import pytest

from arcspan import DataError, Predictor, UsageError


class Measurer(Predictor):
    def __init__(self):
        self.pools = []

    def evaluate(self, path, encoding=None):
        raise NotImplementedError

    def _predict(self, inputs):
        self.pools.append(len(inputs))
        return [{"length": len(text)} for text in inputs]


@pytest.fixture
def predict(tmp_path):
    def run(name, content, format=None, text_field="text"):
        (tmp_path / name).write_bytes(content)
        return list(Measurer().predict_file(str(tmp_path / name), format, None, text_field))

    return run


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"", []),
        (b"\xef\xbb\xbf", []),
        (b"\n", [""]),
        (b"a", ["a"]),
        (b"a\r\n\r\nbc\r\n", ["a", "", "bc"]),
        ("é\nb".encode("utf-16"), ["é", "b"]),
        (gzip.compress(b"a\n", mtime=0), ["a"]),
    ],
)
def test_each_line_gets_one_prediction(predict, content, lines):
    assert predict("in.txt", content) == [{"text": x, "length": len(x)} for x in lines]


def test_a_record_keeps_all_its_fields(predict):
    content = b'{"body": "abc", "length": "mine", "predicted_length": 0}\n\n{"body": ""}\n'
    assert predict("in.jsonl", content, text_field="body") == [
        {"body": "abc", "length": "mine", "predicted_length": 0, "predicted_predicted_length": 3},
        {"body": "", "length": 0},
    ]
    assert predict("empty.jsonl", b"") == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.jsonl", b'{"text": "a"}\n{"text": 1}\n', "line 2: .* not a string"),
        ("in.jsonl", b'{"body": "a"}\n', "line 1: .*--text-field"),
        ("in.jsonl", b"\nplain\n", "line 2: not valid JSON"),
        ("in.txt", b"a\n\xff\n", "line 2: .*--encoding"),
        ("in.txt", b'{"text": "a"}\n', "--from jsonl"),
        ("in.txt", b'\r\n{"text": "a"}\n', "--from jsonl"),
        ("in", b"(ROOT (NN a))\n", "is a treebank"),
        ("in", b"# text = a\n1\ta" + b"\t_" * 8 + b"\n", "is a treebank"),
        ("in.jsonl", b'{"text": "a", "b": %s}' % (b"[" * 101 + b"]" * 101), "line 1: .*100 levels"),
    ],
)
def test_a_fault_is_placed(predict, name, content, message):
    with pytest.raises(DataError, match=message):
        predict(name, content)


def test_the_format_can_be_named(predict):
    assert predict("in.txt", b'{"text": "a"}\n', "lines")[0]["length"] == 13
    assert predict("in.txt", b'{"text": "a"}\n', "jsonl")[0]["length"] == 1
    with pytest.raises(UsageError, match="reads lines or jsonl"):
        predict("in.parquet", b"")


@pytest.mark.parametrize("given", [None, 3, b"a", ["a"], Path("a")])
def test_only_strings_are_taken(given):
    with pytest.raises(UsageError, match="takes a string"):
        Measurer()(given)


@pytest.mark.parametrize("given", ["a", b"a", Path("a"), None])
def test_pipe_refuses_a_single_input_at_once(given):
    with pytest.raises(UsageError, match="several inputs"):
        Measurer().pipe(given)


def test_pipe_is_lazy_and_gathers_fewer_long_texts():
    model = Measurer()
    endless = ("a" * (number % 7) for number in count())
    assert [x["length"] for x in islice(model.pipe(endless), 1500)] == [n % 7 for n in range(1500)]
    assert len(list(model.pipe(["a" * 150_000] * 3))) == 3
    assert model.pools == [1024, 1024, 2, 1]


def test_fewer_large_records_are_gathered(tmp_path):
    (tmp_path / "a.jsonl").write_text(f'{{"text": "a", "image": "{"x" * 11_000_000}"}}\n' * 4)
    model = Measurer()
    found = model.predict_file(str(tmp_path / "a.jsonl"), None, None, "text")
    assert [(len(x["image"]), x["length"]) for x in found] == [(11_000_000, 1)] * 4
    assert model.pools == [3, 1]
