import numba
from hypothesis import given
from hypothesis import strategies as st

from arcspan.families.lm import vocabulary
from arcspan.families.lm.text import split, token_chunks
from arcspan.families.lm.vocabulary import WordIndex

WORDS = ["<unk>", "</s>", "a", "aa", "a😀", "😀", "\0"]
PARTS = ["a", "😀", "\0", "<s>", "</s>", "<", "s>", " ", "\n", "\t", "\xa0", "\u3000", "\x1c"]


@given(st.lists(st.lists(st.sampled_from(PARTS)).map("".join)))
def test_tokens_are_python_s_however_the_text_is_cut(chunks):
    text = "".join(chunks)
    expected = []
    for line in text.removesuffix("\n").split("\n") if text else []:
        expected += [word for word in line.split() if word not in ("<s>", "</s>")] + ["</s>"]
    cut = list(token_chunks(chunks))
    assert all(map(split, cut))
    assert [token for chunk in cut for token in split(chunk)] == expected
    numbers = [WORDS.index(word) if word in WORDS else -1 for word in expected]
    assert [number for chunk in cut for number in WordIndex(WORDS)(chunk)] == numbers


def test_numba_still_leaves_reference_counting_out_of_the_look_up():
    """`_nrt` is a private option. Cached code has no text to inspect, so this compiles again."""
    WordIndex(WORDS)("a")
    kernel = vocabulary._find
    again = numba.jit(kernel.signatures[0], **kernel.targetoptions)(kernel.py_func)
    assert "NRT_incref" not in again.inspect_llvm(again.signatures[0])
