"""python -m benchmarks.papers [EXPERIMENT...]: prints the tables of docs/papers.md as Markdown."""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks.papers import crc, lgsr
from benchmarks.papers.common import choose

EXPERIMENTS = {
    "table6": crc.table_6,
    "table10": crc.table_10,
    "table11": crc.table_11,
    "table12": crc.table_12,
    "figure6": crc.figure_6,
    "validation": crc.validation,
    "lgsr-figure2": lgsr.figure_2,
    "lgsr-table1": lgsr.table_1,
    "lgsr-table2": lgsr.table_2,
}


def main() -> None:
    chosen, data = choose(argparse.ArgumentParser(description=__doc__), EXPERIMENTS)
    with threadpool_limits(1):
        for name in chosen:
            EXPERIMENTS[name](data)


if __name__ == "__main__":
    main()
