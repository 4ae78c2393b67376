"""Takes nvcc's place: compiles a CUDA project for the CPU, against cuda_on_cpu.h."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main(arguments):
    output = arguments[arguments.index("-o") + 1]
    if "-c" not in arguments:
        return subprocess.call(["c++", *(k for k in arguments if k.endswith(".o")), "-o", output])
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(".", scratch, dirs_exist_ok=True, ignore=lambda *_: ["inputs"])
        for path in (each for each in Path(scratch).rglob("*") if each.suffix in (".cu", ".h")):
            text = re.sub(
                r"#include\s*[<\"](thrust/|cuda\.h|curand(_kernel)?\.h).*", "", path.read_text()
            )
            launch = r"for (Launch launch(\2); launch.next();) \1"
            path.write_text(re.sub(r"(\w+)<<<(.*?)>>>", launch, text))
        header = Path(__file__).with_name("cuda_on_cpu.h")
        flags = ["-std=c++17", "-O1", "-w", "-ffp-contract=off", "-I.", "-include", header]
        source = arguments[arguments.index("-c") + 1]
        return subprocess.call(
            ["c++", *flags, "-x", "c++", "-c", source, "-o", output], cwd=scratch
        )


if __name__ == "__main__":
    sys.exit(print("V13.0.0") if "--version" in sys.argv else main(sys.argv[1:]))
