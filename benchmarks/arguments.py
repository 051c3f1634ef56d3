"""The arguments that the benchmark scripts have in common."""

import argparse
from pathlib import Path

from inputs import FOLDER


def common_parser(description, only=""):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="?", default=only, help="a pattern of the rows' names")
    parser.add_argument("--seed", type=int, default=0, help="other than 0 also varies the shapes")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=FOLDER)
    return parser
