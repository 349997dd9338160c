"""How many blocks of 16 products libstdmm scores in a second of CPU time, with one call for each.

It exits with 1 if a profile or a model is below a million. It needs make and a C compiler.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import stdmm
from stdmm_conformance.kit.folder import write_library

TARGET = 1_000_000
RUNS = 5  # The best counts, since a busy core is slower even in CPU time.
MODELS = ("nvidia-ampere", "nvidia-hopper", "amd-cdna3", "amd-rdna3", "amd-rdna4")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_library(Path(scratch), [stdmm.load_model(name) for name in MODELS])
        subprocess.run(["make", "-s", "libstdmm.a"], cwd=scratch, check=True)
        build = ["cc", "-O2", "-Iinclude", str(Path(__file__).resolve().with_suffix(".c"))]
        subprocess.run([*build, "libstdmm.a"], cwd=scratch, check=True)
        rates = {
            name: max(int(subprocess.check_output([f"{scratch}/a.out", name])) for _ in range(RUNS))
            for name in ("blocked", "exact", *MODELS)
        }
    for name, rate in rates.items():
        print(f"{name:15} {rate:>10,} blocks a second: {rate / TARGET:.1f} times the target")
    sys.exit(min(rates.values()) < TARGET)
