import datetime
import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.samples import CASES, CONLLU, FILES

import arcspan
from arcspan import DataError, Document
from arcspan.formats import limits
from arcspan.formats.validation import validate


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


def with_records(records):
    return [Document("Rain.", segmentation="none", record=record) for record in records]


@pytest.mark.parametrize("name", [*FILES, "empty-node"])
@pytest.mark.parametrize("output", ["b.parquet", "b.PARQUET.gz"])
def test_documents_come_back(name, output, saved, tmp_path):
    file = saved(name, FILES[name]) if name in FILES else saved("a.conllu", CASES[name]["input"])
    documents = list(arcspan.read(file))
    arcspan.write(documents, tmp_path / output)
    assert list(arcspan.read(tmp_path / output)) == documents
    assert list(validate(tmp_path / output)) == []


def test_other_programs_see_plain_columns(saved, path):
    (document,) = arcspan.read(saved("a.conllu", CONLLU))
    document.record = {"year": 2020, "meta": {"tags": ["a"]}}
    arcspan.write(document, path)
    (row,) = pq.read_table(path).to_pylist()
    assert (row["id"], row["year"], row["meta"]) == ("walk", 2020, {"tags": ["a"]})
    word = row["sentences"][0]["words"][1]
    assert (word["text"], word["head"], word["deprel"]) == ("café", 5, "nsubj")
    assert row["text"][word["start_char"] : word["end_char"]] == "café"


def test_no_documents_give_a_file_with_the_schema(path):
    arcspan.write([], path)
    assert "sentences" in pq.read_schema(path).names
    assert list(arcspan.read(path)) == []


@pytest.mark.parametrize("part", [1, 100_000])
def test_fields_of_any_mixture_of_types_come_back(part, path, monkeypatch):
    monkeypatch.setattr(limits, "PART_CHARACTERS", part)
    records = [
        {"mixed": 1, "wide": 1, "huge": 2**60 + 1, "list": ["a"], "flag": 0.5, "empty": {}},
        {"mixed": "a", "wide": 1.5, "huge": 0.5, "list": "ab", "flag": True, "text": "mine"},
        {"late": 10**30, "\ud800": "\udc00", "sentences": [1, "a"]},
        {},
    ]
    arcspan.write(with_records(records), path)
    back = [document.record for document in arcspan.read(path)]
    assert back == records
    assert back[1]["flag"] is True
    assert pq.read_table(path)["wide"].to_pylist() == [1, 1.5, None, None]


def test_a_lone_surrogate_is_replaced_without_moving_offsets(path):
    arcspan.write(Document("a\ud800b", segmentation="none"), path)
    assert [document.text for document in arcspan.read(path)] == ["a\ufffdb"]


def test_a_table_of_records_keeps_its_values(path, tmp_path, written):
    moment = datetime.datetime(2020, 1, 2, 3, 4, 5)
    others = {"at": moment, "price": Decimal("1.50"), "raw": b"\xff", "kind": "a"}
    columns = {name: pa.array([value] * 2) for name, value in others.items()}
    columns["at"] = columns["at"].cast(pa.timestamp("ns"))
    columns["kind"] = columns["kind"].dictionary_encode()
    pq.write_table(pa.table({"id": [7, None], "body": ["Rain.", "Fog."]} | columns), path)
    documents = list(arcspan.read(path, text_field="body"))
    found = [(each.id, each.text, each.record) for each in documents]
    assert found == [("7", "Rain.", others), ("2", "Fog.", others)]
    arcspan.write(documents, tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet", columns=list(others)).to_pylist() == [others] * 2
    assert '"at":"2020-01-02T03:04:05"' in written(documents, "jsonl")


@pytest.mark.parametrize("part", [1, 100_000])
def test_columns_keep_their_types(part, path, written, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_COST", 100_000 // part)
    columns = {
        "small": pa.array([1, None], pa.int16()),
        "huge": pa.array([2**64 - 1, 0], pa.uint64()),
        "none": pa.array([None, None], pa.string()),
        "vector": pa.array([[0.1], []], pa.list_(pa.float32())),
        "price": pa.array([Decimal("1.50"), None], pa.decimal128(12, 2)),
        "pairs": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        "inner": pa.array([{"day": 3}, None], pa.struct({"day": pa.date32()})),
        "zoned": pa.array([1, 2], pa.timestamp("ms", "UTC")),
    }
    fine = {
        "took": pa.array([1001, None], pa.duration("ns")),
        "times": pa.array([[{"at": 2001}], []], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
    }
    pq.write_table(pa.table({"text": [b"Rain.", "Café.".encode()]} | columns | fine), path)
    for _ in range(2):  # as records, and then as saved documents
        arcspan.write(documents := list(arcspan.read(path)), path)
        assert pq.read_table(path, columns=list(columns)) == pa.table(columns)
        assert pq.read_table(path)["record"].null_count == 2
    assert [each.text for each in documents] == ["Rain.", "Café."]
    assert '"times":[{"at":"1970-01-01T00:00:00.000002"}]' in written(documents, "jsonl")
    documents[0].record["small"] = "changed"
    arcspan.write(documents[0], path)
    assert pq.read_table(path)["small"].to_pylist() == ["changed"]


def test_a_value_that_python_cannot_hold_costs_only_its_row(path):
    texts = pa.array([b"Rain.", b"caf\xe9", b"Fog.", b"Snow."]).view(pa.string())
    pq.write_table(pa.table({"text": texts, "day": pa.array([0, 0, 2**30, 0], pa.date32())}), path)
    first, second = map(str, validate(path))
    assert first.endswith("row 2: a string is not valid UTF-8")
    assert "row 3: a value cannot be read" in second


def test_standard_input_and_output(path, monkeypatch, capsysbinary):
    documents = with_records([{"year": 1}])
    arcspan.write(documents, "-", "parquet")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(capsysbinary.readouterr().out)))
    assert list(arcspan.read("-", "parquet")) == documents


def test_faults_name_their_row_or_their_cause(path, saved):
    pq.write_table(pa.table({"text": ["Rain.", None, "Fog.", None]}), path)
    assert [str(fault).removeprefix(str(path)) for fault in validate(path)] == [
        f', row {row}: the "text" field is null, not a string' for row in (2, 4)
    ]
    with pytest.raises(DataError, match="its fields are: 'text'; --text-field"):
        list(arcspan.read(path, text_field="body"))
    for name, content, cause in [
        ("b.parquet", path.read_bytes()[:-9], "cannot be read as Parquet"),
        ("b.parquet", b"Rain.", "is not a Parquet file"),
        ("b.parquet", b"", "cannot be read as Parquet"),
        ("b.txt", path.read_bytes(), "use --from parquet"),
    ]:
        with pytest.raises(DataError, match=f"{name}: .*{cause}"):
            list(arcspan.read(saved(name, content)))


def test_a_tensor_is_carried_as_nested_lists(path, tmp_path):
    values = np.arange(12.0).reshape(2, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(values)
    pq.write_table(pa.table({"text": ["Rain.", "Fog."], "tensor": tensors}), path)
    for name in ("b.parquet", "b.jsonl"):
        arcspan.write(arcspan.read(path), tmp_path / name)
        assert [each.record["tensor"] for each in arcspan.read(tmp_path / name)] == values.tolist()
