import email.policy
import re
from email.message import EmailMessage

import conllu
import pytest
from formats.samples import AWKWARD_SPACES, CONLLU, TEXT, validator_faults

import arcspan
from arcspan.formats import limits

PLAIN = {"tokenizer": "normalized_spaces", "tagger": "", "parser": ""}
ALL = {"tokenizer": "", "tagger": "", "parser": ""}


@pytest.fixture
def process(client):
    def send(**fields):
        response = client.post("/process", data=fields)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    return send


def columns(text, numbers):
    rows = (line.split("\t") for line in text.splitlines() if line[:1].isdigit())
    return [[row[number] for number in numbers] for row in rows]


def test_enhanced_takes_the_parser_s_tree_or_the_given_one(client, models, process):
    expected = models["en-fast"](TEXT, enhanced=True).to_conllu()
    plain = process(data=TEXT, enhanced="false", **PLAIN)
    assert process(data=TEXT, enhanced="true", **PLAIN) == expected != plain
    assert process(data=plain, enhanced="") == expected
    response = client.post("/process", data={"data": TEXT, "tokenizer": "", "enhanced": ""})
    assert (response.status_code, "has no head" in response.text) == (400, True)


def test_models(client):
    stages = ["tokenizer", "tagger", "parser"]
    expected = {"models": {"en-fast": stages, "en-greedy": stages}, "default_model": "en-fast"}
    assert client.get("/models").json() == client.post("/models").json() == expected


def test_every_way_of_sending_gives_the_parse_of_the_library(client, models, tmp_path):
    arcspan.write(models["en-fast"](TEXT), tmp_path / "a.conllu", spaces=True)
    fields = {"data": TEXT, "model": "", "input": "text", **ALL}
    for response in (
        client.get("/process", params=fields),
        client.post("/process", params=fields),
        client.post("/process", data=fields),
        client.post("/process", params=ALL, data={"data": TEXT}),
        client.post("/process", files={name: (None, value) for name, value in fields.items()}),
        client.post("/process", data=ALL, files={"data": ("a.txt", TEXT.encode())}),
    ):
        answer = response.json()
        assert list(answer) == ["model", "acknowledgements", "result"]
        assert (answer["model"], type(answer["acknowledgements"])) == ("en-fast", list)
        assert answer["result"] == (tmp_path / "a.conllu").read_text("utf-8")


@pytest.mark.parametrize("model", ["en-fast", "en-greedy"])
def test_a_stage_that_is_off_leaves_its_columns(process, model):
    given = CONLLU.replace(
        "café\tNOUN\tNN\tNumber=Sing\t5\tnsubj\t_", "_\tODD\t_\tA=B\t1\tmine\t1:a"
    )
    tags, arcs, rest = (2, 3, 4, 5), (6, 7, 8), (0, 1, 9)
    assert process(data=given, model=model) == process(data=given.replace("\n", "\r\n")) == given
    tagged, parsed = (process(data=given, model=model, **{x: ""}) for x in ("tagger", "parser"))
    assert columns(tagged, arcs + rest) == columns(given, arcs + rest)
    assert columns(tagged, tags)[1][:3] == ["café", "NOUN", "NN"]
    assert "A=B" not in tagged
    assert columns(parsed, tags + rest) == columns(given, tags + rest)
    assert columns(parsed, arcs)[1][1:] not in (["mine", "_"], ["mine", "1:a"], ["_", "_"])
    assert "constituency" not in tagged and "# sent_id = s2" in parsed


def test_the_tokenizer_and_its_options(process):
    text = "Owls hunt.  Mice hide.\nthe 😀 end"
    plain = process(data=text, tokenizer="")
    assert {field for row in columns(plain, range(2, 9)) for field in row} == {"_"}
    assert "constituency" not in plain and "TokenRange" not in plain
    sentences = conllu.parse(process(data=text, tokenizer="presegmented;ranges"))
    assert [each.metadata["text"] for each in sentences] == ["Owls hunt. Mice hide.", "the 😀 end"]
    for word in (word for sentence in sentences for word in sentence):
        assert text[slice(*map(int, word["misc"]["TokenRange"].split(":")))] == word["form"]
    assert process(data=text, tokenizer="", output="plaintext") == text
    assert process(data="", **ALL) == process(data="", parser="") == ""


def test_what_udpipe_also_takes(client, process):
    assert process(data=CONLLU, tagger="none", parser="none") == CONLLU
    assert client.post("/process", data={"data": "", "model": "en"}).json()["model"] == "en-fast"
    assert client.post("/process", data={"data": "", "model": "en-f"}).status_code == 400


@pytest.mark.parametrize("model", ["english", "eng", "english-ewt", "english-ewt-ud-2.15-241121"])
def test_udpipe_s_names_for_a_model(client, model):
    sent = {name: (None, value) for name, value in {"model": model, **ALL}.items()}
    answer = client.post("/process", files={"data": ("input.txt", b"Owls hunt."), **sent}).json()
    assert answer["model"] == "en-fast" and "\tnsubj\t" in answer["result"]


@pytest.mark.parametrize("options", ["", "presegmented;ranges;", "normalized_spaces"])
def test_the_generic_tokenizer_is_the_model_s(process, options):
    expected = process(data=TEXT, tokenizer=options, tagger="")
    assert process(data=TEXT, input=f"generic_tokenizer={options}", tagger="true") == expected
    assert ("SpacesAfter" in expected) == (options != "normalized_spaces")


def test_spaces_are_spelt_as_udpipe_spells_them(process):
    result = process(data=" \n Owls\thunt.  Mice hide.\r\n\r\nThe end", tokenizer="")
    assert [misc for (misc,) in columns(result, [9])] == [
        *(r"SpacesBefore=\s\n\s|SpacesAfter=\t", "SpaceAfter=No", r"SpacesAfter=\s\s", "_"),
        *("SpaceAfter=No", r"SpacesAfter=\r\n\r\n", "_", "SpaceAfter=No"),
    ]


@pytest.mark.parametrize("options", ["", "presegmented"])
def test_any_text_is_rebuilt_from_valid_conllu(process, options, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 60)
    for text in AWKWARD_SPACES:
        result = process(data=text, **{**ALL, "tokenizer": options})
        assert process(data=result, output="plaintext") == text
        assert validator_faults(result, tmp_path) == ""


def test_udpipe_s_own_escapes_rebuild_a_text(process, tmp_path):
    text = "\xa0It\xa0didn't\xa0weigh 12\u202fkg.\xa0 \xa0\r\n\r\nA \\u00A0|b\u3000\tend\xa0"
    letters = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}
    result, rebuilt, covered = process(data=text, **ALL), "", 0
    for id, form, misc in columns(result, (0, 1, 9)):
        if covered:
            covered -= 1
            continue
        covered = int(id.split("-")[-1]) - int(id.split("-")[0]) + ("-" in id)
        stated = {
            key: re.sub(r"\\([strnp\\])", lambda found: letters[found[1]], value)
            for key, _, value in (item.partition("=") for item in misc.split("|"))
        }
        rebuilt += stated.get("SpacesBefore", "") + stated.get("SpacesInToken", form)
        rebuilt += stated.get("SpacesAfter", " " * ("SpaceAfter" not in stated))
    assert rebuilt == process(data=result, output="plaintext") == text
    assert validator_faults(result, tmp_path) == ""
    assert validator_faults(process(data="A\xa0\xa0\xa0b\xa0\x0c.", **ALL), tmp_path) == ""


def test_version_1_of_conllu(client, process):
    rows = "1\tNew York\tNew York\t_\t_\t_\t0\troot\t0:root|1.1:dep\t_\n1.1" + "\t_" * 9 + "\n\n"
    old = "1\tNew_York\tNew_York\t_\t_\t_\t0\troot\t0:root\t_\n\n"
    assert process(data=rows, output="conllu=v1") == process(data=old, input="conllu=v1") == old
    assert process(data=rows, input="conllu=v2", output="conllu=v2") == rows
    refused = client.post("/process", data={"data": rows, "input": "conllu=v1"})
    assert refused.status_code == 400 and "line 1: not CoNLL-U: version 1" in refused.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_no_part_of_a_word(client, process, encoding):
    response = client.post("/process", data=ALL, files={"data": ("a.txt", TEXT.encode(encoding))})
    assert response.json()["result"] == process(data=TEXT, **ALL)


def test_ranked_repeats_of_a_sentence_all_come_back(process, models, tmp_path):
    arcspan.write(models["en-fast"]("Owls hunt mice.", best=2), tmp_path / "a.conllu")
    given = (tmp_path / "a.conllu").read_text("utf-8")
    for stage in ("tagger", "parser"):
        result = process(data=given, **{stage: ""})
        assert columns(result, (0, 1)) == columns(given, (0, 1)) and "# rank = 2" in result


def test_formats(process):
    horizontal, vertical = "New\xa0York sleeps\nOwls hunt\n", "New York\nsleeps\n\nOwls\nhunt\n\n"
    assert process(data=horizontal, input="horizontal", output="vertical") == vertical
    noisy = "\n" + vertical.replace("\n\nOwls", "\tVBZ\n \n\n\nOwls")
    assert process(data=noisy, input="vertical", output="horizontal") == horizontal
    spaced = process(data=noisy, input="vertical", output="horizontal=paragraphs")
    assert spaced == horizontal.replace("\nOwls", "\n\nOwls")
    parsed = conllu.parse(process(data=horizontal, input="horizontal", parser=""))
    assert [(word["upos"], word["head"]) for word in parsed[1]] == [("_", 2), ("_", 0)]
    assert process(data=CONLLU, output="horizontal").startswith("The café did n't open .\n")
    assert process(data=CONLLU, output="plaintext=normalized_spaces") == TEXT
    broken = CONLLU.replace("det\t_\t_", "det\t_\tSpacesAfter=\\n\\s")
    assert (
        process(data=broken, output="plaintext") == "The\n café didn't open. Owls hunt (quietly) "
    )


def test_a_field_may_be_larger_than_a_megabyte(client):
    data = f"# note = {'é' * 600_000}\n{CONLLU}"
    assert client.post("/process", files={"data": (None, data)}).json()["result"] == data
    upload = {"data": ("a.conllu", data.encode())}
    assert client.post("/process", files=upload).json()["result"] == data
    data = data.replace("é", "ab")
    assert client.post("/process", data={"data": data}).json()["result"] == data


def test_a_url_encoded_form_may_hold_raw_utf_8(client):
    """`curl --data` sends text unescaped."""
    body = "tokenizer=&output=plaintext&data=The café".encode()
    headers = {"content-type": "application/x-www-form-urlencoded"}
    assert client.post("/process", content=body, headers=headers).json()["result"] == "The café"


def test_a_form_as_the_email_library_writes_it(client):
    """UDPipe's own client makes its form this way: a quoted boundary, more headers, and CRLF."""
    message = EmailMessage(email.policy.HTTP)
    message.add_attachment(CONLLU, cte="8bit")
    message.get_payload()[0].replace_header("Content-Disposition", 'form-data; name="data"')
    message.set_type("multipart/form-data")
    body = message.as_bytes().partition(b"\r\n\r\n")[2]
    headers = {"content-type": message["Content-Type"]}
    assert client.post("/process", content=body, headers=headers).json()["result"] == CONLLU


def multipart(body):
    return {"content": body, "headers": {"content-type": "multipart/form-data; boundary=b"}}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"data": ALL}, "'data' is missing"),
        ({"data": {"data": "Owls hunt."}}, "add the field 'tokenizer'"),
        ({"data": {"data": CONLLU.replace("\t5\taux", "\tx\taux")}}, "line 7"),
        ({"data": {"data": "", "input": "xml"}}, "unknown input format"),
        ({"data": {"data": "", "output": "matxin"}}, "unknown output format"),
        ({"data": {"data": "", "model": "src/arcspan/pretrained/en-fast"}}, "there is no model"),
        ({"data": {"data": "", "output": "conllu=v3"}}, "no option 'v3'; choose from v1, v2"),
        ({"data": {"data": "", "input": "vertical=paragraphs"}}, "no option 'paragraphs'"),
        ({"data": {"data": "", "tokenizer": "joint_with_parsing"}}, "'joint_with_parsing'"),
        ({"data": {"data": "", "tokenizer": "ranges=0"}}, "no option 'ranges=0'"),
        ({"data": {"data": "", "tagger": "false"}}, "the tagger has no option 'false'"),
        ({"data": {"data": "", "parser": "beam_search=5"}}, "no option 'beam_search=5'"),
        ({"content": b"data=%FF"}, "UTF-8"),
        ({"files": {"data": (None, b"caf\xe9")}}, "UTF-8"),
        ({"files": {"data": ("a.txt", b"caf\xe9")}}, "UTF-8"),
        ({"files": [("data", ("a.txt", b""))] * 500}, "too many fields"),
        (multipart(b"--b\r\nContent-Disposition: form-data\r\n\r\n\r\n--b--"), "cannot be read"),
        ({"content": b"a=1&" * 500}, "cannot be read"),
        ({"json": {"data": ""}}, "must be a form"),
        (multipart(b"nonsense"), "cannot be read"),
        (
            multipart(b'--b\r\nContent-Disposition: form-data; name="data"\r\n\r\ncut'),
            "ends before",
        ),
    ],
)
def test_errors_are_plain_text(client, sent, cause):
    response = client.post("/process", **sent)
    assert response.status_code == 400 and cause in response.text
    assert response.headers["content-type"].startswith("text/plain")
