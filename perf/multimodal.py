"""All of MedXpertQA MM in two turns, with stand-in images of the real formats and sizes.

python perf/multimodal.py IMAGES.csv    # columns: file, format, mode, width, height, filesize
"""

import csv
import json
import shutil
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

from measuring import MEDBENCH, measure, server

import medbench_utils as mb
from medbench_utils import workspace


def make_stand_in(row, folder):
    from PIL import Image

    path = folder / row["file"]
    Image.new(row["mode"], (int(row["width"]), int(row["height"]))).save(path, row["format"])
    # Readers stop at the image's end, so padding gives the real size on the wire.
    with path.open("ab") as file:
        file.write(bytes(max(0, int(row["filesize"]) - path.stat().st_size)))


def main(scratch):
    mb.load_benchmark("medxpertqa-mm")
    data, runs = scratch / "data/medxpertqa", scratch / "runs"
    (data / "images").mkdir(parents=True)
    shutil.copytree(workspace.data_dir() / "medxpertqa/MM", data / "MM")
    with Path(sys.argv[1]).open(encoding="utf-8") as file, get_context("spawn").Pool() as pool:
        pool.starmap(make_stand_in, [(row, data / "images") for row in csv.DictReader(file)])
    with server() as url:
        command = [*MEDBENCH, "run", "medxpertqa-mm", "--model", "openai:scripted", "--json"]
        command += ["--base-url", url, "--concurrency", 64]
        cost = measure(command, MEDBENCH_DATA_DIR=data.parent, MEDBENCH_RUNS_DIR=runs)
    score = json.loads(cost.output)
    assert score["statuses"]["answered"] == 2000
    run = mb.find_run(runs / score["run"])
    replies = sum(len(call.reply.text.encode()) for r in run.records() for call in r.calls)
    images, stored = (
        sum(p.stat().st_size for p in f.iterdir()) for f in (data / "images", run.path)
    )
    print(f"{images / 1e6:.0f} MB of images: {cost}")
    print(f"run folder {stored / 1e6:.1f} MB, {stored / replies:.2f}x its reply text")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
