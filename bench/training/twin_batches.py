"""Turns each document into index tensors, once, before anything is timed."""

import torch
import torch.nn.functional as F
from twin_models import INSIDE, START


def layout(lengths, buckets):
    """Where each item goes for the LSTM, forwards and reversed. No buckets means one packed sequence."""
    firsts = [sum(lengths[:index]) for index in range(len(lengths))]
    order = sorted(range(len(lengths)), key=lambda sequence: -lengths[sequence])
    # Each bucket takes the sequences down to a share of its longest one's length.
    groups = [[]]
    for sequence in order:
        if groups[-1] and len(groups) < buckets and lengths[sequence] < lengths[groups[-1][0]] * (1 - 1.2 / buckets):
            groups.append([])
        groups[-1].append(sequence)
    parts, slots, slot = [], torch.zeros(2, sum(lengths), dtype=torch.long), 0
    for group in groups:
        items = []
        for step in range(lengths[group[0]]):
            for sequence in group:
                if step < lengths[sequence]:
                    items.append((firsts[sequence] + step, firsts[sequence] + lengths[sequence] - 1 - step))
                    slots[0, items[-1][0]] = slots[1, items[-1][1]] = slot + len(items) - 1
                elif buckets:
                    items.append((0, 0))
        slot += len(items)
        parts.append({"items": torch.tensor(items).T.contiguous(), "sequences": torch.tensor(group)})
    if not buckets:
        parts[0]["batch_sizes"] = torch.tensor([sum(length > step for length in lengths) for step in range(max(lengths))])
    return {"parts": parts, "slots": slots}


def characters(words):
    types, windows, owners = {}, [], []
    for word in dict.fromkeys(words):
        codes = [ord(character) for character in (word if len(word) <= 20 else word[:10] + word[-10:])]
        ids = [512] + [code if code < 256 else 256 + code % 256 for code in codes] + [513] * 4
        windows += [ids[first : first + 5] for first in range(len(codes))]
        owners += [len(types)] * len(codes)
        types[word] = len(types)
    columns = {"windows": windows, "type_of_window": owners, "type_of_word": [types[word] for word in words]}
    return {"types": len(types), **{name: torch.tensor(values) for name, values in columns.items()}}


def spans(document, lengths, firsts):
    starts, ends = torch.cat([torch.triu_indices(n, n) + first for n, first in zip(lengths, firsts)], 1)
    words, share = sum(lengths), 1 / (ends - starts + 1)
    entity_of = {tuple(span): entity for entity, cluster in enumerate(document["clusters"]) for span in cluster}
    entities = torch.tensor([entity_of.get(span, -1) for span in zip(starts.tolist(), ends.tolist())])
    columns = torch.stack([starts, words + ends, 2 * words + ends + 1, 2 * words + starts])
    return {
        "starts": starts,
        "ends": ends,
        "span_columns": columns,
        "span_rows": columns.T.contiguous(),
        "span_weights": torch.stack([torch.ones_like(share), torch.ones_like(share), share, -share], 1),
        "entities": entities,
        "labels": (entities >= 0).float(),
        "gold": (entities >= 0).nonzero()[:, 0],
    }


def tags(document):
    gold = torch.tensor([tag for sentence in document["tags"] for tag in sentence])
    previous = torch.tensor([tag for sentence in document["tags"] for tag in [START, *sentence[:-1]]])
    moves = (gold >= INSIDE).long()
    return {"tags": gold, "previous_tags": F.one_hot(previous, 5).float(), "pointers": moves.cumsum(0) - moves}


def make_batch(document, vector_rows, genres):
    words = [word for sentence in document["sentences"] for word in sentence]
    lengths = torch.tensor([len(sentence) for sentence in document["sentences"]])
    firsts = lengths.cumsum(0) - lengths
    speakers = document.get("speakers") or [""] * len(lengths)
    return {
        "words": torch.tensor([vector_rows.get(word, len(vector_rows)) for word in words]),
        "first_words": firsts,
        "last_words": firsts + lengths - 1,
        "sentence_of": torch.arange(len(lengths)).repeat_interleave(lengths),
        "speaker_of": torch.tensor([speakers.index(name) if name else -1 for name in speakers]).repeat_interleave(lengths),
        "genre": torch.tensor([genres.index(document["genre"]) + 1 if document.get("genre") in genres else 0]),
        "lengths": lengths.tolist(),
        "tag_lengths": [len(sentence) for sentence in document["tags"]],
        **characters(words),
        **spans(document, lengths.tolist(), firsts.tolist()),
        **tags(document),
    }


def moved(value, device):
    """PyTorch wants a packed sequence's sizes on the host."""
    if isinstance(value, dict):
        return {key: part if key == "batch_sizes" else moved(part, device) for key, part in value.items()}
    if isinstance(value, list):
        return [moved(part, device) for part in value]
    return value.to(device) if torch.is_tensor(value) else value


def laid_out(batches, buckets, device):
    layouts = [{"layout": layout(b["lengths"], buckets), "tag_layout": layout(b["tag_lengths"], buckets)} for b in batches]
    return moved([{**batch, **both} for batch, both in zip(batches, layouts)], device)
