"""Fuzzes `read_dataset`, guided by coverage: ``python tests/fuzz_readers.py -runs=100000``.

Any input must give samples with as many labels, or a ValueError that names the file. The options
are libFuzzer's. It needs ``pip install atheris``.
"""

import io
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np
import openpyxl

with atheris.instrument_imports(include=["cortex_sim"]):
    from cortex_sim.data.datasets import read_dataset

OPTIONS = [
    {},
    {"transpose": True},
    {"decimal": ","},
    {"label_column": 2},
    {"label_column": 0},
    {"text_column": "text"},
    {"length": 3},
    {"transpose": True, "label_column": 1, "decimal": "."},
]
ROWS = "".join(f"{k + 7},{'ab'[k % 2]},{k}.5,-2,3e{k % 3}\n" for k in range(12))
TEXTS = [
    "Title\n\nid,label,t0,t1,t2\n" + ROWS,
    "1;1.234,5;2,5;3\n2;4;NaN;?\n1;4,5;7\n",
    "time\ta\tb\n0\t1.5\t2\n1\t3\t4.5\n2\t3\t1\n",
    '\ufeffText,Label\r\n"a, ""b""\nc",1\r\ntrès bien,0\r\n',
    "good one\tpos\nbad one\tneg\n",
    "@timestamps true\n@classLabel true a b\n@data\n(0,1),(1,2):(0,3):a\n(0,1):(1,?):b\n",
    "@equalLength true\n@seriesLength 2\n@targetLabel true\n@data\n1,2:0.5\n",
    "@attribute p numeric\n@attribute q real\n@attribute k {a,'b c'}\n@data\n1,2,a\n?,4,'b c'\n",
    "@attribute r relational\n@attribute p real\n@end r\n@attribute k {a}\n@data\n'1,2\\n3,4',a\n",
]
SHEET = "xl/worksheets/sheet1.xml"


def workbook_parts():
    book = openpyxl.Workbook()
    for row in (["label", "t0", "t1"], ["a", 1.5, 2], ["b", True, "=B2"]):
        book.active.append(row)
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def seeds():
    yield from (text.encode() for text in TEXTS)
    yield PARTS[SHEET]
    np.save(array := io.BytesIO(), np.eye(3))
    np.savez(archive := io.BytesIO(), X=np.eye(2), y=["a", "b"])
    yield from (array.getvalue(), archive.getvalue())


def check(data):
    options, content = OPTIONS[sum(data[:1]) % len(OPTIONS)], data[1:]
    if content.startswith(b"<work"):  # packed here, or the checksum would stop every change
        with zipfile.ZipFile(FILE, "w") as archive:
            for name, part in (PARTS | {SHEET: content}).items():
                archive.writestr(name, part)
    else:
        FILE.write_bytes(content)
    try:
        X, y = read_dataset(FILE, **options)
    except ValueError as error:
        assert str(error).startswith(f"cannot read {FILE}: ")
        assert not any(each in str(error) for each in ("zip()", "iterable", "unpack (", "axis"))
    else:
        assert len(X) > 0 and (y is None or len(y) == len(X))
        assert isinstance(X[0], str) or not any(np.isinf(each).any() for each in X)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        FILE, PARTS, corpus = Path(folder, "data"), workbook_parts(), Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            for choice in range(len(OPTIONS)):
                (corpus / f"{number}-{choice}").write_bytes(bytes([choice]) + seed)
        atheris.Setup([sys.argv[0], str(corpus), "-seed=1", "-timeout=20", *sys.argv[1:]], check)
        atheris.Fuzz()
