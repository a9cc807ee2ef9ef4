import gzip
import math

import numpy as np
import pytest

from arcspan import DataError
from arcspan.families.lm.arpa import is_arpa, read_arpa, write_arpa
from arcspan.families.lm.vocabulary import END

# As other tools write them: a remark first, no <unk>, rows in any order, weights left out,
# "b a" pruned although "<s> b a" is kept, and n-grams that cross the edge of a line.
FOREIGN = """A remark.

\\data\\
ngram  1=4
ngram 2=5
ngram 3=1

\\1-grams:
-0.7 b  -0.2
-99\t<s>\t-0.5
-0.3\ta
-0.6\t</s>\t-3

\\2-grams:
-0.1\ta </s>\t-4
-0.4\t<s> b\t-0.05
-0.9\t<s> <s>
-0.8\t</s> a
-0.25\ta b

\\3-grams:
-0.02\t<s> b a

\\end\\
"""


def scores(path, text):
    words, trie = read_arpa(path)
    ids = np.array([END, *map(words.index, text.split())])
    return (trie.score(ids)[1:] / math.log(10)).tolist()


def test_another_tool_s_file_is_read_and_written_again(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(FOREIGN.replace("\n", "\r\n").encode()))
    write_arpa(*read_arpa(tmp_path / "a.gz"), tmp_path / "b")
    expected = [-0.4, -0.02, -0.1, -0.5 - 0.3, -0.25, -0.2 - 0.6, -0.4, -0.05 - 0.2 - 100]
    for path in tmp_path / "a.gz", tmp_path / "b":
        assert is_arpa(path)
        assert scores(path, "b a </s> a b </s> b <unk>") == pytest.approx(expected)


def test_unk_in_capitals_is_the_unknown_word(tmp_path):
    (tmp_path / "a").write_text(FOREIGN.replace(" b", " <UNK>").replace("\tb", "\t<UNK>"))
    assert read_arpa(tmp_path / "a")[0] == ["<unk>", "</s>", "a"]
    assert scores(tmp_path / "a", "<unk> a <unk> </s>") == pytest.approx([-0.4, -0.02, -0.25, -0.8])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "is not an ARPA file"),
        ("ngram  1=4", "ngrams", "line 4: expected ngram 1="),
        ("\\end\\", "", "cut short"),
        ("2=5", "2=4", r"line 19: expected \\3-grams:"),
        ("2=5", "2=99999999999", "line 21: expected 99,999,999,999 rows"),
        ("-0.3\ta", "x\ta", "line 11: expected 4 rows"),
        ("-0.3\ta", "nan\ta", "line 11: a number is not"),
        ("-0.3\ta", "0.3\ta", "line 11: a number is not"),
        ("-0.3\ta", "-0.3\tb", "line 11: the n-gram is listed twice"),
        ("\t</s>\t", "\tc\t", "lack </s>"),
        ("\ta b", "\ta c", "line 19: the word c is not among"),
        ("\ta b", "\t<s> b", "line 19: the n-gram is listed twice"),
        ("<s> b a", "b b a", "line 22: the n-gram's context is not listed"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    (tmp_path / "a").write_text(FOREIGN.replace(old, new))
    with pytest.raises(DataError, match=message):
        read_arpa(tmp_path / "a")
