"""Time Treefold beside its peers, in one run, and print Markdown tables."""

import argparse
import os
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks import suites


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python3 run.py bench", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds seeds/ and real/")
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(names)}")
    arguments = parser.parse_args()
    os.environ.update(DO_NOT_TRACK="1", AWS_EC2_METADATA_DISABLED="true")
    # Servers and peers print too, so only the tables keep the standard output.
    tables = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for name in arguments.suites or names:
        print(
            f"\n### {name}\n\n| Work | Treefold | Peer | Its figure | Ratio | Notes |\n{'| --- ' * 6}|",
            file=tables,
        )
        for line in import_module(f"{suites.__name__}.{name}").run(arguments.data):
            print(line, file=tables)


if __name__ == "__main__":
    main()
