"""The PyTorch side of bench/training.ts. It reads one command a line, and answers each with a line of JSON."""

import json
import resource
import sys
import time

import torch
from twin_batches import laid_out, make_batch
from twin_models import Twin

torch.set_num_threads(1)
torch.set_flush_denormal(True)
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True

request = json.loads(sys.argv[1])
device = torch.device("cuda" if request["gpu"] else "cpu")


def read_safetensors(path):
    data = bytearray(open(path, "rb").read())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    description = json.loads(header.pop("__metadata__")["sweep"])
    values = torch.frombuffer(data, dtype=torch.float32, offset=start)
    offsets = {name: slice(*(offset // 4 for offset in entry["data_offsets"])) for name, entry in header.items()}
    return description, {name: values[offsets[name]].view(entry["shape"]) for name, entry in header.items()}


job, arrays = read_safetensors(request["jobFile"])
settings = job["settings"]
weights, their_gradients = ({n[len(p) :]: a for n, a in arrays.items() if n.startswith(p)} for p in ["weights/", "gradients/"])
vectors = torch.nn.functional.pad(arrays["vectors"], (0, 0, 0, 1))
vector_rows = {word: row for row, word in enumerate(job["lexicon"]["vectorWords"])}
train, dev = ([make_batch(d, vector_rows, job["lexicon"]["genres"]) for d in job[split]] for split in ["train", "dev"])


def now():
    if request["gpu"]:
        torch.cuda.synchronize()
    return time.process_time() if request["cpuTime"] else time.perf_counter()


class Trainer:
    """Its documents are on the device from the start, and no step waits to read its loss."""

    def __init__(self, way, every_nth=1):
        self.model = Twin(settings, way, weights, vectors).to(device)
        self.learned = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimiser = torch.optim.Adam(self.learned, settings["learning_rate"], fused=True)
        self.batches, self.dev = (laid_out(split[::every_nth], way["buckets"], device) for split in [train, dev])

    def step(self, batch):
        self.optimiser.zero_grad()
        self.model.loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(self.learned, settings["clip_norm"], foreach=True)
        self.optimiser.step()

    def train(self):
        self.model.train()
        return timed(self.batches, self.step)

    def decode(self):
        self.model.eval()
        with torch.inference_mode():
            return timed(self.dev, lambda batch: self.model.decode(batch, job["tau"]))


def timed(batches, work):
    started, batches = now(), batches * request["passes"]
    for batch in batches:
        work(batch)
    return {"words": sum(len(batch["words"]) for batch in batches), "seconds": now() - started}


def tune():
    """Takes the fastest of the usual ways to batch an LSTM and to gather rows, with and without torch.compile."""
    tried = []

    def measure(way):
        trainer = Trainer(way, every_nth=6)
        tried.append((min(trainer.train()["seconds"] for _ in range(3)), way))

    def best():
        return min(tried, key=lambda entry: entry[0])

    for buckets in [0, 1, 2, 3] if request["gpu"] else [0, 2, 3, 5]:
        measure({"buckets": buckets, "gather": "bag", "compile": False})
    gathers = ["bag"] if settings["model"] == "tagger" else ["bag", "index_select"]
    for gather in gathers[1:]:
        measure({**best()[1], "gather": gather})
    eager, way = best()
    if not request["tryCompile"]:
        return {"way": way, "compiling": "was not tried"}
    try:
        for gather in gathers:
            measure({**way, "gather": gather, "compile": True})
    except torch._dynamo.exc.TorchDynamoException as error:
        return {"way": way, "compiling": f"failed: {str(error).splitlines()[0]}"}
    gain = eager / min(seconds for seconds, tried_way in tried if tried_way["compile"])
    # A smaller gain is within the noise, and the compiler would add its own memory to the twin's.
    return {"way": best()[1] if gain > 1.05 else way, "compiling": f"gives {gain:.2f} times the speed"}


def compare(way):
    """The largest differences from sweep's loss and gradient, relative to the loss and to the largest gradient.

    On the host and in double precision, so that the twin's own rounding is no part of them.
    """
    model = Twin(settings, {**way, "compile": False}, weights, vectors).double().eval()
    [batch] = laid_out(train[:1], way["buckets"], "cpu")
    loss = model.loss({key: part.double() if torch.is_tensor(part) and part.is_floating_point() else part for key, part in batch.items()})
    loss.backward()
    ours = model.gradients()
    difference = max((ours[name] - theirs).abs().max() for name, theirs in their_gradients.items())
    scale = max(theirs.abs().max() for theirs in their_gradients.values())
    return {"loss": abs(loss.item() / job["loss"] - 1), "gradient": (difference / scale).item()}


def operations_per_word(way):
    """Those of the matrix products in a training step, taking the backward pass as twice the forward one."""
    trainer, total = Trainer({**way, "compile": False}), 0

    def size(*names):
        return sum(weights[name].numel() for name in names if name in weights)

    for batch in trainer.batches:
        with torch.no_grad():
            trainer.model.loss(batch)
        total += len(batch["words"]) * size("forward/kernel", "backward/kernel", "spans/start", "spans/end", "spans/summary")
        total += len(batch["starts"]) * size("spans/hidden") + len(batch["tags"]) * size("tagger/decoder/kernel")
        total += getattr(trainer.model, "pair_count", 0) * size("pairs/product", "pairs/hidden")
    return 6 * total / sum(len(batch["words"]) for batch in train)


def peak_operations_per_second():
    side, times = 8192 if request["gpu"] else 1024, []
    matrix = torch.ones(side, side, device=device)
    for _ in range(20):
        started = now()
        matrix @ matrix
        times.append(now() - started)
    return 2 * side**3 / min(times)


def prepare():
    found = tune()
    found |= {"version": torch.__version__, "device": torch.cuda.get_device_name() if request["gpu"] else "one thread"}
    found |= {"operations": operations_per_word(found["way"]), "peak": peak_operations_per_second()}
    return found | compare(found["way"])


def memory():
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {"host": host, "card": torch.cuda.max_memory_reserved() if request["gpu"] else None}


if "way" in request:
    trainer = Trainer(request["way"])
    commands = {"train": trainer.train, "decode": trainer.decode, "memory": memory}
else:
    commands = {"prepare": prepare}
for line in sys.stdin:
    print(json.dumps(commands[line.strip()]()), flush=True)
