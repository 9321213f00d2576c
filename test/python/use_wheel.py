"""What wheel.sh does with the installed wheel, in an empty folder."""

import json
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import nbformat
from nbclient import NotebookClient

assert not any(map(shutil.which, ["node", "npm", "cc", "gcc"]))
package = Path(str(files("sweeprun")))
assert (package / "py.typed").exists()
assert not list(package.rglob("@tensorflow"))


def sweep(*args):
    return subprocess.run(["sweep", *args], check=True, stdout=subprocess.PIPE, text=True).stdout


Path("train.py").write_text("import sys\nprint('{\"loss\": %s}' % sys.argv[1].split('=')[1])\n")
Path("toy.yaml").write_text("program: train.py\nmetric: loss\nparameters: {x: [2, 1]}\n")
assert "2 of 2 completed (0 reused, 2 new)" in sweep("run", "toy.yaml")
assert json.loads(sweep("best", "--json"))[0]["params"] == {"x": 1}
assert Path(sweep("report").strip()).exists()

FUNCTION = """
def train(config):
    for epoch in (1, 2, 3):
        yield {"loss": (config["x"] - target) ** 2 + 1 / epoch}
"""
RUN = 'results = sweeprun.run(train, metric="loss", parameters={"x": %s}, workers=1)\n'
CELLS = {
    "start": "import sweeprun\ntarget = 2" + FUNCTION,
    "first": RUN % [1, 2] + "results.best.params, len(results.trials), len(results.curves)",
    "moved": "\n\n" + FUNCTION + RUN % [1, 2, 3],
    "edited": "target = 1\n" + RUN % [1, 2] + "results.best.params",
    "report": "results",
    "broken": "def broken(config):\n    return 1 / config['x']\nsweeprun.run(broken, parameters={'x': 0}, retries=0)",
}
notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS.values()])
NotebookClient(notebook, timeout=300, kernel_name="python3", allow_errors=True).execute()
shown = {name: json.dumps(cell.outputs) for name, cell in zip(CELLS, notebook.cells)}
for name, *texts in [
    ("first", "2 of 2 completed (0 reused, 2 new)", "({'x': 2}, 2, 6)"),
    ("moved", "3 of 3 completed (2 reused, 1 new)"),
    ("edited", "(0 reused, 2 new)", "{'x': 1}"),
    ("report", "<iframe", "&lt;table"),
    ("broken", "TrialError", "return 1 / config['x']", "ZeroDivisionError"),
]:
    assert all(text in shown[name] for text in texts), f"{name}: {shown[name][:3000]}"
