import pickle

import pytest
from formats.samples import CONLLU, MRG, sentence_of, sentences_of

import arcspan
from arcspan.document import Columns, Sentence
from arcspan.patterns import treefile
from arcspan.patterns.pattern import search_within

TREE = sentence_of(
    "( (S (NP-SBJ-1 (PRP$ Her) (NN cat)) (VP (VBD was) (VP (VBN fed) (NP (-NONE- *-1))"
    " (PRN (-LRB- -LRB-) (NP (CD 2) (, ,) (NN twice)) (-RRB- ])))) (. .)) )",
    "trees",
)
WORDS = sentences_of(CONLLU, "conllu")


def texts(pattern, source):
    return [match.text for match in arcspan.search(pattern, source)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("NP < NN", ["2 , twice"]),
        ("@NP < NN", ["Her cat", "2 , twice"]),
        ("@S|NP < PRP$", ["Her cat"]),
        ("PRP$ . NN", ["Her"]),
        ("PRP$ [. NN | , NN]", ["Her"]),
        ("PRP$ ?> VP", ["Her"]),
        ("PRP$ == __", ["Her"]),
        ("CD$ (NN < twice)", ["2"]),
        ("CD$NN", ["2"]),
        ("/SBJ/", ["Her cat"]),
        ("!@NP|PRN|S < /^V/ < VP", ["was fed *-1 ( 2 , twice ]"]),
        ("NP <: (-NONE- < /^\\*/)", ["*-1"]),
        ("@-NONE-", ["*-1"]),
        ("cat > NN , Her", ["cat"]),
        ("-LRB- < /^[(]$/", ["("]),
        ("__ < /^]$/", ["]"]),
        ("__ < -RSB-", ["]"]),
        ('"," > ","', [","]),
        ("CD < 2", ["2"]),
        ("/^VBD|P/", ["Her", "was", "( 2 , twice ]"]),
        ("/^VBD|(?:RP)/", ["Her", "was"]),
        ("/^($/", ["("]),
        ("PRP$#0%a ># @NP | $ NN", ["Her"]),
        ("/-(\\d)$/#1%i : (-NONE- < /-(\\d)$/#1%i)", ["Her cat", "*-1"]),
        ("@/^(.)P/#1%a < /^(.)/#1%a < CD", ["2 , twice"]),
        ("__#1%a < __#1%a !< VP", [",", "."]),
        ("VBD|/^VBN/", ["was", "fed"]),
        ("(NN < cat) | CD", ["cat", "2"]),
        ("NN < cat || CD", ["cat", "2"]),
        ("NN < twice | > /SBJ/ & < cat", ["cat", "twice"]),
        ("NN (< twice | < cat) !> NP", ["cat"]),
        ("NP <... { CD ; /,/ ; NN < twice }", ["2 , twice"]),
        ("NP <... { CD ; /,/ }", []),
        ("NP <, (CD $+ (__ $+ NN=last)) <- =last", ["2 , twice"]),
        ("VBN >+(VP) (S > _ROOT_)", ["fed"]),
        ("@NP=a < PRP$ : (@~a < CD)", ["Her cat"]),
        ("NN=a .. (NN == !=a)", ["cat"]),
        ("/(?i)^\\p{L}ER$/", ["Her"]),
    ],
)
def test_tregex(pattern, expected):
    assert texts(pattern, TREE) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("{$}", ["open", "hunt"]),
        ("{tag:/NN/}", ["café"]),
        ("{pos:/NN.*/;lemma!:owl}", ["café"]),
        ("{pos:NOUN}", ["café", "Owls"]),
        ("{pos:/NOUN|PROPN/}", ["café", "Owls"]),
        ("{pos:/.O.*/}", []),
        ("{word:n't}", ["n't"]),
        ('{word:"("}', ["("]),
        (" ( !{upos:/[A-P].*/} )", ["open", "hunt"]),
        ("[{lemma:do} | {idx:1}] < {$}", ["did", "Owls"]),
        ("{morphofeatures:{PronType:Art;Number!:Sing}}", ["The"]),
        ("{upos:NOUN;feats:{Number?:Plur}}", ["Owls"]),
        ("{feats:{Tense:__}}", ["did"]),
        ("{misc:{SpaceAfter:No}} >nsubj {}", ["open"]),
        ("(?i:{word:owls}) <% {}", ["Owls"]),
        ("{}=v >nsubj {} : {word:quietly} < {}=v", ["hunt"]),
        ("{} >punct {}=a >punct ({} !== {}=a)", ["quietly"]),
        ("{} >aux {} & >/adv.*/ {}", ["open"]),
        ("{}=a < ({} >/adv.*|aux/ !{}=a) <aux {}", ["did"]),
        ("{upos:__#0%u} == {pos:/NOUN|VERB/#0%u}", ["café", "open", "Owls", "hunt"]),
        ("{feats:{Tense?:__#0%t};lemma:/do|hunt/} !> {feats:{Tense:__#0%t}}", ["did", "hunt"]),
    ],
)
def test_semgrex(pattern, expected):
    assert texts(pattern, WORDS) == expected


def test_a_category_ends_where_it_does_in_tregex():
    tree = sentence_of("(S (A|B a) (A^S b) (A=2 c) (A_1 d) (AB e) (-A- f) (-A--TMP g))", "trees")
    assert (texts("@A", tree), texts("@-A-", tree)) == (list("abcd"), list("fg"))


@pytest.mark.parametrize("format", ["trees", "conllu", None])
def test_a_bracket_is_found_once_as_a_tag_and_once_as_a_word(format, tmp_path):
    text = r"(S (-LRB- -LRB-) (NN f-LRB-x=RRB=) (CD 1\/2) (-LRB- -LSB-) (-RRB- -RRB-))"
    (source := tmp_path / "a.trees").write_text(text)
    if format == "conllu":
        arcspan.write(arcspan.read(source), source := tmp_path / "a.conllu")
    elif format is None:
        source = sentence_of(text, "trees")
    for pattern, expected in {
        "-LRB-": 2,
        "-RRB-": 1,
        "/RB-/": 3,
        "-LRB- < -LRB-": 0,
        r"/^\($/ > -LRB-": 1,
        r"/^f\(x\)$/": 1,
        r"/^1\/2$/": 1,
        "-LSB-": 1,
        "/^-(.)SB-/#1%side > /^-(.)/#1%side": 1,
    }.items():
        assert arcspan.Pattern(pattern).count(source) == expected, pattern


def test_a_label_with_a_subtype_is_not_its_base():
    sentence = sentence_of(CONLLU.split("\n\n")[0].replace("\tdet\t", "\tnmod:poss\t"), "conllu")
    assert texts("{} >nmod {}", sentence) == []
    assert texts("{} >nmod:poss {}", sentence) == texts("{} >/nmod.*/ {}", sentence) == ["café"]


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("↑", "expected a node"),
        ("NP < ↑", "the pattern ends"),
        ("NP ↑VP", "expected a relation"),
        ("S < ↑(NP < DT", "is not closed"),
        ("S [< NP↑) ", "expected ']'"),
        ("NP < ↑/NN", "no closing /"),
        ("NP < /N(N↑/", "bad regular expression"),
        ("NP < ↑/(a{9999}){9999}/", "counted repeats"),
        ("NP < ↑,", "punctuation"),
        ("NP <↑0 DT", "counted from 1"),
        ("NP < =↑x", "no node before"),
        ("NP !< DT=↑x", "cannot be named"),
        ("/^NP-(.)/↑#2%i", "has no group 2"),
        ("NP <+(/(.)/↑#1%i) NN", "expected ')'"),
        ("NN < ↑/^.$/", "full stop"),
        ("NP < ↑/(a{9\\Q\\E99}){9\\Q\\E99}/", "counted repeats"),
        ("/\\Qa\\E[↑[:alpha:]]/", "POSIX"),
        ("/[↑[]/", "a bracket is written"),
        ("/[a↑&&]/", "&& without a class"),
        ("/(?:cat)↑{e<=1}/", "fuzzy"),
        ("/↑(?U)a/", "(?U)"),
        ("/↑\\b{g}/", "grapheme"),
        ("/(?x)[a↑ b]/", "a space in a class"),
        ("NP ↑% VP", "TGrep2"),
        ("NP < ↑{word:a}", "Semgrex node"),
        ("{word:/a/↑#1%a}", "has no group 1"),
        ("{↑sentiment:2}", "the attribute sentiment"),
        ("{word↑}", "expected ':'"),
        ("↑{word:a", "is not closed"),
        ("{lemma:be↑|do}", "regular expression"),
        ("{upos:X↑,lemma:a}", "separated by"),
        ("{} >obj↑|iobj {}", "regular expression"),
        ("{} >nsubj ↑NP", "expected a node"),
        ("{} .↑~r {}", "has a label to name"),
        ("{} .↑=r {}", "has a label to name"),
        ("{}=r >=↑r {}", "both a node and a relation"),
        ("{} >=r {}=↑r", "both a node and a relation"),
        ("{} !>=↑r {}", "negated relation cannot be named"),
        ("{} ↑@ {}", "alignments"),
        ("{}=a ↑:: uniq a", "uniq"),
        ("{} ↑1,2> {}", "distances"),
        ("{} ↑.* {}", "spaCy"),
    ],
)
def test_a_bad_pattern_gets_a_caret_at_the_place(marked, cause):
    with pytest.raises(arcspan.UsageError) as caught:
        arcspan.Pattern(marked.replace("↑", ""))
    message, shown, caret = str(caught.value).split("\n")
    assert cause in message
    assert (shown, caret) == ("  " + marked.replace("↑", ""), " " * (2 + marked.index("↑")) + "^")


def test_the_caret_counts_wide_characters_and_deep_nesting_is_refused():
    with pytest.raises(arcspan.UsageError, match=r"\n {9}\^$"):
        arcspan.Pattern("名詞 < )")
    for pattern in ("A < (" * 5000, "A " + "!" * 5000 + "< B", "[" * 5000 + "{}"):
        with pytest.raises(arcspan.UsageError, match="nested"):
            arcspan.Pattern(pattern)
    assert texts("NN=a" + " $ (__=a" * 49 + ")" * 49, TREE) == []


def test_a_match_knows_its_place(tmp_path):
    (path := tmp_path / "a.conllu").write_text(CONLLU, "utf-8")
    (document,) = arcspan.read(path)
    pattern = pickle.loads(pickle.dumps(arcspan.Pattern("{} <advmod ({}=verb ?>aux {}=aux)")))
    first, second = pickle.loads(pickle.dumps(list(pattern.search(path))))
    assert (pattern.language, pattern.names) == ("semgrex", ("verb", "aux"))
    assert (first.source, first.sentence_id, first.span) == (str(path), "s1", (3, 4))
    assert [document.text[m.start_char : m.end_char] for m in (first, second)] == ["n't", "quietly"]
    assert (first["aux"].text, second["verb"].lemma, second["aux"]) == ("did", "hunt", None)
    assert pattern.count([document, path, WORDS[0]]) == 5


def test_a_subtree_is_searched_as_a_tree_of_its_own():
    (outer,) = arcspan.search("PRN", TREE)
    (inner,) = arcspan.search("NP < (NN=tag < __=word) !>> VP", outer.node)
    assert (str(inner["tag"]), inner["word"]) == ("(NN twice)", TREE.words[8])
    assert texts("_ROOT_", inner["tag"]) == ["twice"]
    assert texts("{tag:NN}", outer.node) == ["twice"]
    assert arcspan.Pattern("{tag:NN}").count(outer.node) == 1


def test_input_without_the_trees_is_refused_or_passed_over(caplog):
    for pattern, source, cause in [
        ("NP", WORDS, "no sentence has a constituency tree"),
        ("{} > {}", TREE, "no sentence has a dependency tree"),
        ("NP", arcspan.Document("Owls hunt.", segmentation="none"), "until it is parsed"),
        ("NP", "Owls hunt.", "parse it first"),
        ("NP", [3], "cannot search int"),
    ]:
        with pytest.raises(arcspan.ArcspanError, match=cause):
            texts(pattern, source)
    assert texts("CD", [*WORDS, TREE]) == ["2"]
    assert "passed over 2 sentence(s)" in caplog.text


def test_ner_is_an_entitys_type_or_a_words_whole_tag():
    tagged, bare = Sentence(Columns.of("abcdef")), Sentence(Columns.of("g"))
    tagged.columns.ner = ["B-PER", "E-PER", "O", "S-ORG", "I-creative-work", None]
    for value, expected in [
        (":PER", "ab"),
        (":B-PER", "a"),
        (":I-PER", "b"),
        (":O", "cfg"),
        ("!:O", "abde"),
        (":/PER|ORG/", "abd"),
        (":/B-.*/", "ade"),
        (":/(?!PER).*/", "cdefg"),
        (":creative-work", "e"),
        (":work", ""),
    ]:
        assert "".join(texts(f"{{ner{value}}}", [tagged, bare])) == expected, value


def test_a_cycle_is_refused_only_where_it_matters():
    sentence = Sentence(Columns.of("abc"))
    sentence.columns.head = [2, 1, 9]
    assert texts("{} > {}", sentence) == ["a", "b"]
    with pytest.raises(arcspan.DataError, match="cycle"):
        texts("{} << {}", sentence)


def test_trees_ten_thousand_deep(tmp_path):
    depth = 10_000
    (path := tmp_path / "deep.trees").write_text("(S (A a) " * depth + "(B b)" + ")" * depth)
    for pattern in ("S << B", "A >+(S) _ROOT_", "S <+(S) B", "A .+(A) B", "S=s < (A >> =s)"):
        assert arcspan.Pattern(pattern).count(path) == depth
    assert arcspan.Pattern("S <<# (S < B)").count(path) == depth - 1
    assert arcspan.Pattern("S <<- b").count(arcspan.read(path)) == depth
    chain = Sentence(Columns.of(["a"] * depth))
    chain.columns.head = list(range(depth))
    for pattern in ("{} << {$}", "{} >> {}"):
        assert arcspan.Pattern(pattern).count(chain) == depth - 1


def test_long_cycles_and_wide_graphs():
    size = 3000
    ring, fan = (Sentence(Columns.of(["b"] + ["a"] * (size - 1))) for _ in range(2))
    ring.columns.deps = [f"{index or size}:x" for index in range(size)]
    fan.columns.deps = ["1:x|2:y"] * size
    for pattern, sentence, expected in [
        ("{} >> {word:b}", ring, size),
        ("{word:b}=b << =b", ring, 1),
        ("{} $++ {}", fan, size - 1),
        ("{}=a < ({} > =a)", fan, size),
    ]:
        assert arcspan.Pattern(pattern).count(sentence, enhanced=True) == expected
    with pytest.raises(arcspan.UsageError, match="100 at most"):
        arcspan.Pattern("{} 999999,999999>> {}").count(ring, enhanced=True)


def test_the_rules_make_a_missing_graph_and_leave_the_sentence_alone():
    sentence = Sentence(Columns.of(["She", "tried", "leaving"]))
    sentence.columns.head, sentence.columns.deprel = [2, 0, 2], ["nsubj", "root", "xcomp"]
    sentence.columns.upos = ["PRON", "VERB", "VERB"]
    (match,) = arcspan.search("{} >nsubj:xsubj {deprel:nsubj}=who", sentence, enhanced=True)
    assert (match.node, match["who"]) == (sentence.words[2], sentence.words[0])
    assert not any(sentence.columns.deps)
    (match,) = pickle.loads(pickle.dumps(list(arcspan.search("{} </x.*/=r {}", sentence))))
    assert (match.relations, match.named) == ({"r": "xcomp"}, {})
    sentence.columns.head[0] = 1
    with pytest.raises(arcspan.DataError, match="cannot enhance"):
        arcspan.Pattern("{} > {}").count(sentence, enhanced=True)


def test_long_patterns_do_not_multiply_the_work():
    """Trying each way would take some 60 choose 13 steps."""
    flat = sentence_of("(S " + "(A a) " * 60 + ")", "trees")
    for last, expected in (("B", 0), ("=first", 0), ("~first", 47)):
        pattern = arcspan.Pattern("A=first" + " .. (A" * 12 + f" .. {last}" + ")" * 12)
        assert pattern.count(flat) == expected


def test_a_search_can_be_given_a_time_limit():
    with pytest.raises(arcspan.UsageError, match="too long"):
        list(search_within(0, arcspan.Pattern("NP"), TREE))
    word = Sentence(Columns.of(["a" * 60 + "!"]))
    with pytest.raises(arcspan.UsageError, match="nested repeats"):
        list(search_within(5, arcspan.Pattern("{word:/(a|aa)+/}"), word))


PLAIN = "(ROOT (S (NP (NN é-LRB-)) (VP (VB b))))\n" * 4
ODD = [
    MRG,
    "# a (remark)\n",
    "( S (NP a b))\n",
    "(X)\n()\n",
    "(NN a)(NN b) (NP(NN c))\n",
    "(NP (CD 40\xa0000)\xa0(NN a))\n",
    "(NP\u3000(NN\xa0a) (NN b))\n",
    "(NP\n(NN a)\n(NN b))\n",
    "(NP (NN a)\n",
    "(NP\n (NN a)))\n",
    "(NP (NN a) (X))\n",
    "stray\n",
]


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("block", [50, 10_000])
@pytest.mark.parametrize("first", ["", "(NP\n(NN a))\n"])
def test_a_tree_file_is_read_as_the_ordinary_reader_reads_it(
    first, odd, block, tmp_path, monkeypatch
):
    monkeypatch.setattr(treefile, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr("arcspan.formats.encoding.BLOCK_BYTES", 32)
    (path := tmp_path / "a.trees").write_text(first + PLAIN + odd + PLAIN, "utf-8")

    def outcome(source):
        try:
            return [
                (
                    m.sentence_id,
                    m.sentence.line,
                    m.start_char,
                    m.end_char,
                    repr(m.node),
                    repr(m["up"]),
                )
                for m in arcspan.search("__ ?> __=up", source)
            ]
        except arcspan.DataError as error:
            return str(error)

    assert outcome(path) == outcome(arcspan.read(path))
