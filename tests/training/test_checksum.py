"""The checksum of a run's data must stay as it is, or stored checkpoints could not be resumed.

The expected values are those of arcspan 0.1.0.
"""

from types import SimpleNamespace

from arcspan.formats import read_sentences
from arcspan.training.contract import Data, Treebank
from arcspan.training.run import _checksum


def test_of_treebanks(tmp_path):
    (tmp_path / "t.trees").write_text("(S (NN café) (VB it's))", "utf-8")
    (tmp_path / "t.conllu").write_text("1\tA\ta\tX\t_\t_\t0\troot\t_\t_\n\n")
    sentences = [*read_sentences(tmp_path / "t.trees"), *read_sentences(tmp_path / "t.conllu")]
    checksum = _checksum(None, Data([Treebank("t", sentences)], []))
    assert checksum == "d39bccf211ac0a00e35a7ad1a7a8b4b7fac66103a92a486e94aca1e391b56fff"


def test_of_files_and_folders(tmp_path):
    for name in ("a.txt", ".hidden", "a/b.txt", "a-b/.c/d.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    config = SimpleNamespace(train=[str(tmp_path)], dev=[str(tmp_path / "a.txt")])
    checksum = _checksum(config, None)
    assert checksum == "63fb923ac4da3c3948bcd69f7fc12e0e0b17f7d03f8117b6754dc207ef97e132"
