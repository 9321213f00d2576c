"""Converts the curves of Zhang and Duh (2024) into tables for `curves.ts`.

Usage: python nmt_tables.py hpo_nmt/lc_datasets/nmtlc.pkl FOLDER
"""

import gzip
import json
import math
import pickle
import sys
from collections import defaultdict
from pathlib import Path

source, folder = map(Path, sys.argv[1:])
tasks = defaultdict(list)
for run in pickle.loads(source.read_bytes()):
    tasks[f"{run['task']}-{run['src']}-{run['trg']}"].append(run)
for task, runs in tasks.items():
    values = {name: [run["hyperparams"][name] for run in runs] for name in runs[0]["hyperparams"]}
    ranges = {name: [min(column), max(column)] for name, column in values.items() if len(set(column)) > 1}
    table = {
        "parameters": ranges,
        "configurations": [[run["hyperparams"][name] for name in ranges] for run in runs],
        "curves": [[loss if math.isfinite(loss) else None for loss in run["perplexity_curve"]] for run in runs],
    }
    (folder / f"{task}.json.gz").write_bytes(gzip.compress(json.dumps(table).encode()))
