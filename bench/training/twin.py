"""The PyTorch side of bench/training.mjs. It reads one command a line, and answers each with a line of JSON."""

import json
import resource
import sys
import time

import torch

from twin_batches import lay_out, make_batch
from twin_models import Twin

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def read_safetensors(path):
    data = bytearray(open(path, "rb").read())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    description = json.loads(header.pop("__metadata__")["sweep"])
    values = torch.frombuffer(data, dtype=torch.float32, offset=start)
    offsets = {name: slice(*(offset // 4 for offset in entry["data_offsets"])) for name, entry in header.items()}
    return description, {name: values[offsets[name]].view(entry["shape"]) for name, entry in header.items()}


job, arrays = read_safetensors(sys.argv[1])
settings = {**job["settings"], "gather": "bag"}
weights, their_gradients = ({n[len(p) :]: a for n, a in arrays.items() if n.startswith(p)} for p in ["weights/", "gradients/"])
vectors = torch.nn.functional.pad(arrays["vectors"], (0, 0, 0, 1))
vector_rows = {word: row for row, word in enumerate(job["lexicon"]["vectorWords"])}
train, dev = ([make_batch(d, vector_rows, job["lexicon"]["genres"]) for d in job[split]] for split in ["train", "dev"])


def new_trainer():
    model = Twin(settings, weights, vectors)
    learned = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(learned, settings["learning_rate"], fused=True)

    def step(batch):
        optimiser.zero_grad()
        loss = model.train().loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, settings["clip_norm"], foreach=True)
        optimiser.step()
        return loss.item()

    return model, step


def words_per_second(batches, work):
    started = time.perf_counter()
    for batch in batches:
        work(batch)
    return sum(len(batch["words"]) for batch in batches) / (time.perf_counter() - started)


def tune():
    """Takes the fastest of the usual ways to batch an LSTM and to gather rows."""
    sample, speeds = train[::6], {}

    def measure(buckets, gather):
        settings["gather"] = gather
        lay_out(sample, buckets)
        speeds[buckets, gather] = max(words_per_second(sample, new_trainer()[1]) for _ in range(2))

    for buckets in [0, 2, 3, 5]:
        measure(buckets, "bag")
    measure(max(speeds, key=speeds.get)[0], "index_select")
    buckets, settings["gather"] = max(speeds, key=speeds.get)
    lay_out(train + dev, buckets)
    return {"lstm": f"{buckets} buckets" if buckets else "packed", "gather": settings["gather"]}


def compare():
    """The largest differences from sweep's loss and gradient, relative to the loss and to the largest gradient.

    In double precision, so that the twin's own rounding is no part of them.
    """
    torch.set_default_dtype(torch.float64)
    model = Twin(settings, weights, vectors.double()).double().eval()
    batch = {key: part.double() if torch.is_tensor(part) and part.is_floating_point() else part for key, part in train[0].items()}
    loss = model.loss(batch)
    torch.set_default_dtype(torch.float32)
    loss.backward()
    ours = model.gradients()
    difference = max((ours[name] - theirs).abs().max() for name, theirs in their_gradients.items())
    scale = max(theirs.abs().max() for theirs in their_gradients.values())
    return {"loss": abs(loss.item() / job["loss"] - 1), "gradient": (difference / scale).item()}


def operations_per_word():
    """Those of the matrix products in a training step, taking the backward pass as twice the forward one."""
    model, total = Twin(settings, weights, vectors), 0
    size = lambda *names: sum(weights[name].numel() for name in names if name in weights)
    for batch in train:
        with torch.no_grad():
            model.loss(batch)
        total += len(batch["words"]) * size("forward/kernel", "backward/kernel", "spans/start", "spans/end", "spans/summary")
        total += len(batch["starts"]) * size("spans/hidden") + len(batch["tags"]) * size("tagger/decoder/kernel")
        total += getattr(model, "pairs", 0) * size("pairs/product", "pairs/hidden")
    return 6 * total / sum(len(batch["words"]) for batch in train)


def peak_operations_per_second():
    matrix, times = torch.ones(1024, 1024), []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * 1024**3 / min(times)


def prepare():
    found = {**tune(), **compare(), "version": torch.__version__}
    return {**found, "operations": operations_per_word(), "peak": peak_operations_per_second()}


model, step = new_trainer()


def decode():
    with torch.inference_mode():
        return words_per_second(dev, lambda batch: model.eval().decode(batch, job["tau"]))


COMMANDS = {
    "prepare": prepare,
    "train": lambda: words_per_second(train, step),
    "decode": decode,
    "memory": lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
}
for line in sys.stdin:
    print(json.dumps(COMMANDS[line.strip()]()), flush=True)
