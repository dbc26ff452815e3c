"""python -m benchmarks.solvers [NAME...]: prints the speed table of docs/methods.md as Markdown."""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks.papers.common import choose, print_table
from benchmarks.solvers import dense, sparse

RACES = {
    "crc-rls": dense.crc_rls,
    "scan": dense.scan,
    "r-crc": dense.r_crc,
    "lasso": sparse.lasso,
    "lgsr": sparse.lgsr,
    "skglm": sparse.skglm,
}
HEADER = "Problem", "Peer", "Ours, ms", "Peer, ms", "Speed-up", "Ours", "Peer's"


def main() -> None:
    chosen, data = choose(argparse.ArgumentParser(description=__doc__), RACES)
    with threadpool_limits(1):
        rows = [row for name in chosen for row in RACES[name](data)]
    print_table("CPU time per query: one at a time / in batches of 32", HEADER, rows)


if __name__ == "__main__":
    main()
