"""How often `cost --build` takes a layout's luck for a change, and whether it still finds a real one."""

import os
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import spectrebench as sb

RUNS, SECONDS = int(sys.argv[1]) if sys.argv[1:] else 20, 5
# A tight loop of indirect calls, which layout sways. MOVED puts unused bytes between the two functions.
SWAYED = """
static long up(long x) { return x + 3; }
#ifdef MOVED
void unused(void) { __asm__(".skip 15"); }
#endif
long (*volatile step)(long) = up;
long hot(long n) { long x = 0; while (n--) x = step(x); return x; }
long (*volatile entry)(long) = hot;
int main(void) { return entry(5000000) == 1; }
"""
# A chain of multiplications, which it does not. STEPS sets the work.
STEADY = """
#ifndef STEPS
#define STEPS 7000000
#endif
int main(void) { volatile double seed = 1; double x = seed; for (long n = STEPS; n; n--) x *= 1.0000001; return x < 0; }
"""


def verdicts(source, flags, runs):
    Path("bench.c").write_text(source)
    build = "cc -O2 -fno-toplevel-reorder -c bench.c && cc bench.o -o bench"
    results = [sb.cost("./bench", build=build, flags={"other": flags}, seconds=SECONDS) for _ in range(runs)]
    return Counter(result.summary["verdict"].item() for result in results)


def main():
    warnings.simplefilter("ignore", sb.SpectrebenchWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        moved = verdicts(SWAYED, "-DMOVED", RUNS)
        print(f"Only the layout differs: {dict(moved)}. The goal is a change in at most 1 run of 20.")
        slower = verdicts(STEADY, "-DSTEPS=10000000", RUNS // 4)
        print(f"A known loss of 30%: {dict(slower)}. The goal is slower in every run.")
    sys.exit(20 * (moved["slower"] + moved["faster"]) > RUNS or set(slower) != {"slower"})


if __name__ == "__main__":
    main()
