import gzip
import io
import json
from pathlib import Path

import pytest
from families.composition.toy_trees import SENTIMENT, sentiment_trees
from PIL import Image
from toy_scenes import SETTINGS, members, png, scene, write_folder, write_tar

import arcspan

PICTURE = png(scene(0)[0])


def trained(folder, family, data, settings):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr("arcspan.drawing.plots.learning_curves", lambda history: b"")
        arcspan.train(family, train=data, output=folder / "model", settings=settings)
    return str(folder / "model")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    quick = SETTINGS | {"training": {"updates": 5}}
    return trained(folder, "scene", write_tar(folder / "train.tgz", members(2)), quick)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    (folder / "train.trees").write_text(sentiment_trees())
    return trained(folder, "sentiment", folder / "train.trees", SENTIMENT | {"training.updates": 2})


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def refused(result, status, cause):
    assert (result.status, result.out) == (status, ""), result
    assert result.err.count("\n") == 1 and cause in result.err, result


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def test_a_parser_is_refused(command):
    refused(command("predict", "en-fast", "-t", "Hi"), 2, "is a parser")


def test_typed_texts_come_first_and_then_each_line_of_each_file(command, texts):
    files = {"b.TXT": b"\xef\xbb\xbfGood.\r\n\r\nDull.", "sub/c.txt.gz": gzip.compress(b"Long.\n")}
    write_folder(Path("my texts"), files | {"empty.txt": b"", "photo.png": PICTURE})
    result = command("predict", texts, "my texts", "-", "-t", "Bad.", "-t", "", stdin="Café.\n")
    lines, model = ["Bad.", "", "Good.", "", "Dull.", "Long.", "Café."], arcspan.load(texts)
    found = records(result.out)
    assert [record["text"] for record in found] == lines
    assert [record["sentiment"] for record in found] == [model(x)["sentiment"] for x in lines]
    assert "passed over 1 file" in result.err


def test_standard_input_is_read_only_when_nothing_is_named(command, texts):
    assert len(records(command("predict", texts, stdin="Good.\nDull.\n").out)) == 2
    assert len(records(command("predict", texts, "-t", "Bad.", stdin="Good.\nDull.\n").out)) == 1
    assert command("predict", texts, stdin="") == (0, "", "")


def test_waiting_for_the_keyboard_is_explained(command, texts, monkeypatch):
    class Keyboard(io.TextIOWrapper):
        def isatty(self):
            return True

    monkeypatch.setattr(io, "TextIOWrapper", Keyboard)
    assert "Ctrl-D" in command("predict", texts, stdin="Good.\n").err
    assert not command("predict", texts, "-t", "Good.").err


def test_a_record_keeps_its_fields(command, texts):
    record = {"id": 7, "body": "Café.", "sentiment": "mine"}
    Path("records").write_bytes(json.dumps(record, ensure_ascii=False).encode("cp1252"))
    options = "--from jsonl --text-field body --encoding cp1252 -o out.jsonl.gz"
    assert command("predict", texts, "records", *options.split()) == (0, "", "")
    (found,) = records(gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode())
    assert list(found.items())[:3] == list(record.items()) and "predicted_sentiment" in found


def test_an_output_in_the_folder_of_inputs_is_not_read_by_the_next_run(command, texts):
    write_folder(Path("in"), {"a.txt": b"Good.\n"})
    for _ in range(2):
        assert command("predict", texts, "in", "-o", "in/out.jsonl").status == 0
        assert len(records(Path("in/out.jsonl").read_text())) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("in/a.txt -o in/a.txt", 2, "in/a.txt is an input"),
        ("in -o in/a.txt", 2, "in/a.txt is an input"),
        ("bad.jsonl -o bad.jsonl", 2, "bad.jsonl is an input"),
        ("in -o MODEL/model.json", 2, "model.json is an input"),
        ("in -o out.parquet", 2, "writes JSON Lines, not parquet"),
        ("in --overlays out", 2, "--overlays needs a scene model"),
        ("in --from xml", 2, "reads lines, jsonl, trees or conllu"),
        ("in --encoding klingon", 2, "klingon"),
        ("in missing.txt", 1, "missing.txt: no such file"),
        ("in bad.jsonl -o out.jsonl", 1, "bad.jsonl, line 2"),
        ("photo.png -o out.jsonl", 1, "photo.png"),
    ],
)
def test_a_refusal_of_texts_writes_nothing(command, texts, arguments, status, cause):
    files = {"in/a.txt": b"Good.\n", "bad.jsonl": b'{"text": "Good."}\n{"text": 1}\n'}
    files |= {"out.jsonl": b"earlier", "photo.png": PICTURE}
    before = files_in(write_folder(Path(), files))
    words = [word.replace("MODEL", texts) for word in arguments.split()]
    refused(command("predict", texts, *words), status, cause)
    assert files_in(".") == before
    assert all(Path(name).read_bytes() == content for name, content in files.items())


def test_pictures_come_from_files_folders_tars_and_standard_input(command, scenes):
    others = {"notes.txt": b"x", ".hidden.png": b"x", "labels/a.png": b"x"}
    write_folder(Path("my photos"), {"b.PNG": PICTURE, "sub/a.jpeg": PICTURE} | others)
    write_tar("set.tar.gz", members(1))
    Path("bare").write_bytes(PICTURE)
    inputs = "my photos", "set.tar.gz", "bare", "-"
    result = command("predict", scenes, *inputs, "--overlays", "out/new", stdin=PICTURE)
    found, expected = records(result.out), arcspan.load(scenes)(scene(0)[0])
    assert [record["picture"] for record in found] == [
        *("my photos/b.PNG", "my photos/sub/a.jpeg", "set.tar.gz/images/0.png"),
        *("bare", "standard input"),
    ]
    names = [f"{name}.overlay.png" for name in ("b", "sub/a", "images/0", "bare", "stdin")]
    assert [record["overlay"] for record in found] == [f"out/new/{name}" for name in names]
    assert files_in("out/new") == sorted(names)
    for record in found:
        assert record["classes"] == expected["classes"]
        assert len(record["merges"]) == len(expected["regions"]) - 1
        with Image.open(record["overlay"]) as overlay:
            assert overlay.height > 36


def test_overlays_may_lie_beside_their_pictures_run_after_run(command, scenes):
    write_folder(Path("photos"), {"a.png": PICTURE})
    arguments = "predict", scenes, "photos", "--overlays", "photos", "--threads", "1"
    assert command(*arguments) == command(*arguments)
    assert files_in("photos") == ["a.overlay.png", "a.png"]
    assert Path("photos/a.png").read_bytes() == PICTURE
    assert "overlay" not in records(command("predict", scenes, "photos").out)[0]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("p/a.png q/A.jpg --overlays out", 2, "would collide"),
        ("p/a.png p/a.overlay.png --overlays p", 2, "p/a.overlay.png is an input"),
        ("p --overlays q -o q/a.overlay.png", 2, "both the output and an overlay"),
        ("p --overlays q/A.jpg", 2, "needs the name of a folder"),
        ("p -o p/a.png", 2, "p/a.png is an input"),
        ("p -t owls", 2, "reads pictures"),
        ("p --from lines", 2, "reads pictures"),
        ("p --beam 2", 2, "a beam needs"),
        ("p missing.png --overlays out", 1, "missing.png: no such file"),
        ("p texts --overlays out", 1, "texts: holds no pictures"),
        ("p texts/a.txt -o out", 1, "texts/a.txt: not a picture"),
        ("p cut.png -o out", 1, "cut.png: the picture is damaged"),
    ],
)
def test_a_refusal_of_pictures_writes_nothing(command, scenes, arguments, status, cause):
    files = dict.fromkeys(["p/a.png", "p/a.overlay.png", "q/A.jpg"], PICTURE)
    files |= {"texts/a.txt": b"Hi", "cut.png": PICTURE[:400]}
    before = files_in(write_folder(Path(), files))
    refused(command("predict", scenes, *arguments.split()), status, cause)
    assert files_in(".") == before
    assert all(Path(name).read_bytes() == content for name, content in files.items())


def test_a_table_is_read_as_records_and_spared_as_an_output(command, texts):
    Path("a.csv").write_text("ID;Text\nr1;good, good\n")
    for _ in range(2):
        assert command("predict", texts, "a.csv", "-o", "out.jsonl").status == 0
    (record,) = records(Path("out.jsonl").read_text())
    assert (record["id"], record["Text"], "sentiment" in record) == ("r1", "good, good", True)
    refused(command("predict", texts, "a.csv", "-o", "a.jsonl"), 2, "holds raw text")
    refused(command("predict", texts, "a.csv", "-o", "out.csv"), 2, "end its name with .jsonl")


def test_an_overlay_replaces_no_picture_of_the_users(command, scenes):
    write_folder(Path("p"), {"a.png": PICTURE, "a.overlay.png": PICTURE})
    refused(command("predict", scenes, "p", "--overlays", "p"), 2, "was not written by arcspan")
    assert command("predict", scenes, "p", "--overlays", "p", "--overwrite").status == 0
