"""Regenerate the demo set: python -m tools.demo_set [--out DIR]."""

import argparse
from pathlib import Path

from tools.demo_set.build import write

parser = argparse.ArgumentParser(prog="python -m tools.demo_set", description=__doc__)
parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "data" / "demo")
write(parser.parse_args().out)
