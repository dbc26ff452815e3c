"""Measures false names and misses on the part of the data that nothing was fitted on, as Markdown tables."""

import tempfile
from pathlib import Path

from benchmarks.openset import faces
from benchmarks.openset.camera import camera_table
from benchmarks.openset.galleries import classic_table, gallery_table
from benchmarks.openset.occlusion import occlusion_table
from benchmarks.openset.simulation import simulation_table

TABLES = {
    "galleries": gallery_table,
    "simulated": simulation_table,
    "camera": camera_table,
    "occlusion": occlusion_table,
    "classic": classic_table,
}


def main() -> None:
    parser = faces.parser(__doc__)
    parser.add_argument("--only", choices=TABLES, action="append", help="one table; may be repeated")
    arguments = parser.parse_args()
    for name in arguments.only or TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            for number, cells in enumerate(TABLES[name](arguments, Path(scratch))):
                print("|", " | ".join(map(str, cells)), "|", flush=True)
                if number == 0:
                    print("|---" * len(cells) + "|")
        print()


if __name__ == "__main__":
    main()
