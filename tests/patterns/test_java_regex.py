"""Regular expressions against fixed answers of Java, and random ones if it is installed."""

import random
import shutil
import subprocess

import pytest

from arcspan.patterns.java_regex import BadExpression, compile_java

CHARACTERS = [*map(chr, range(32, 127)), "\t", "\x0b", "\x1b"]
MEMBERS = r"""a b o Z a-z A-Z - -- ^ & && && || ~~ [ [^ ] [^o] [a-c] \w \d \S \- \] : \h \H
    \p{Upper} \P{Lower} \p{Punct} \p{IsLu} \Q-]\E \x41 \x{62} \0141 \e""".split()  # noqa: SIM905
JAVA = """
public class Find {
    public static void main(String[] characters) {
        new java.util.Scanner(System.in).useDelimiter("\\n").forEachRemaining(line -> {
            var answers = new StringBuilder();
            try {
                var pattern = java.util.regex.Pattern.compile(line);
                for (var text : characters) answers.append(pattern.matcher(text).find() ? 1 : 0);
            } catch (RuntimeException error) {
                answers.append("error");
            }
            System.out.println(answers);
        });
    }
}
"""


@pytest.mark.parametrize(
    ("expression", "found", "not_found"),
    [
        ("^[a-z&&[^o]]+$", "cat", "dog"),
        ("^[a-c[x-z]]+$", "ax", "a]"),
        ("[^a[b]]", "c", "ab"),
        ("[+--]", ",", "a"),
        ("^[a||b~~c]+$", "a|~", "d"),
        ("[]a]", "]", "b"),
        (r"\p{Punct}", "$", "«"),
        (r"\p{Upper}", "E", "É"),
        (r"\P{Alpha}", "é", "e"),
        (r"^\Q*T*\E-1", "*T*-1", "T-1"),
        (r"a\Q.", "a.", "ab"),
        (r"\h", "\xa0", "h"),
        (r"\v", "\x85", "v"),
        (r"a\Z", "a\n", "ab"),
        (r"a\z", "a", "a\n"),
        (r"(?<x>.)\k<x>", "aa", "ab"),
        (r"\ud83d\ude00", "😀", "a"),
        (r"\x{1F600}\0101\cA", "😀A\x01", "A"),
        ("(?i)ss", "SS", "ß"),
        ("a(?i)b", "aB", "AB"),
    ],
)
def test_an_expression_means_what_it_does_in_java(expression, found, not_found):
    compiled = compile_java(expression).compiled
    assert compiled.search(found) and not compiled.search(not_found)


def test_words_and_case_know_unicode():
    assert compile_java(r"(?i)é\w\b").compiled.match("Éж")


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a Java development kit")
def test_random_classes_against_java(tmp_path):
    rng = random.Random(0)
    classes = [
        rng.choice(["[", "[^", "(?i)["]) + "".join(rng.choices(MEMBERS, k=rng.randint(1, 4))) + "]"
        for _ in range(600)
    ]
    (program := tmp_path / "Find.java").write_text(JAVA)
    printed = subprocess.check_output(
        ["java", program, *CHARACTERS], input="\n".join(classes), text=True, timeout=120
    )
    compared = 0
    for expression, expected in zip(classes, printed.split(), strict=True):
        try:
            compiled = compile_java(expression).compiled
        except BadExpression:
            assert expected == "error" or "&&" in expression, expression
            continue
        found = "".join(str(int(bool(compiled.search(text)))) for text in CHARACTERS)
        assert expected in (found, "error"), expression
        compared += found == expected
    assert compared > 400
