"""The span scorer, the tagger and the multitask span model in PyTorch, on the weights of their TypeScript twins."""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import PackedSequence

OPEN, CLOSE, INSIDE, OUTSIDE, START = range(5)
MAX_DEPTH = 12


def bins(distance):
    return torch.where(distance <= 4, distance, (distance.clamp(min=1).log2().long() + 3).clamp(max=9))


def make_lstm(weights, names):
    """With two names it runs both ways, which is one call to cuDNN."""
    hidden = len(weights[f"{names[0]}/bias"]) // 4
    lstm = nn.LSTM(len(weights[f"{names[0]}/kernel"]) - hidden, hidden, bidirectional=len(names) == 2)
    for name, (from_input, from_state, bias, second_bias) in zip(names, lstm.all_weights):
        kernel = weights.pop(f"{name}/kernel")
        from_input.data, from_state.data = kernel[:-hidden].T.contiguous(), kernel[-hidden:].T.contiguous()
        bias.data = weights.pop(f"{name}/bias")
        second_bias.requires_grad_(False).zero_()
    return lstm


def run_lstm(lstm, x, layout, direction=0, h0=None):
    """Runs packed, or in buckets of like length, where the fused oneDNN kernel can be used."""
    outputs = []
    for part in layout["parts"]:
        inputs = x.index_select(0, part["items"][direction])
        start = None if h0 is None else h0.index_select(0, part["sequences"])[None]
        state = None if h0 is None else (start, torch.zeros_like(start))
        if "batch_sizes" in part:
            outputs.append(lstm(PackedSequence(inputs, part["batch_sizes"]), state)[0].data)
        else:
            outputs.append(lstm(inputs.view(-1, len(part["sequences"]), x.shape[1]), state)[0].flatten(0, 1))
    return torch.cat(outputs).index_select(0, layout["slots"][direction])


class Twin(nn.Module):
    """`way` says how to batch the LSTM, how to gather rows, and whether to compile what lies around the LSTM."""

    def __init__(self, settings, way, weights, vectors):
        super().__init__()
        self.settings, self.way = settings, way
        weights = {name: tensor.clone() for name, tensor in weights.items()}
        groups = ["forward", "backward"] if way["buckets"] else ["forward+backward"]
        groups += ["tagger/decoder"] * (settings["model"] == "tagger")
        self.lstms = nn.ModuleDict({f"{group}/": make_lstm(weights, group.split("+")) for group in groups})
        self.w = nn.ParameterDict({name: nn.Parameter(tensor) for name, tensor in weights.items()})
        widths = torch.tensor([3, 4, 5]).repeat_interleave(settings["char_filters"])
        self.register_buffer("reach", (torch.arange(40)[:, None] < 8 * widths).float())
        self.register_buffer("vectors", vectors * settings["vector_scale"])
        for name in ["embed", "span_logits", "pair_scores", "ranking_loss", "tag_loss"] if way["compile"] else []:
            setattr(self, name, torch.compile(getattr(self, name), dynamic=True))

    def gradients(self):
        found = {name: weight.grad for name, weight in self.w.items()}
        for group, lstm in self.lstms.items():
            for name, (from_input, from_state, bias, _) in zip(group[:-1].split("+"), lstm.all_weights):
                found[f"{name}/kernel"] = torch.cat([from_input.grad.T, from_state.grad.T])
                found[f"{name}/bias"] = bias.grad
        return found

    def embed(self, batch):
        w = self.w
        windows = F.embedding(batch["windows"], w["characters/embeddings"]).flatten(1)
        filtered = torch.addmm(w["characters/bias"], windows, w["characters/filters"] * self.reach).relu_()
        index = batch["type_of_window"][:, None].expand_as(filtered)
        pooled = filtered.new_zeros(batch["types"], filtered.shape[1]).scatter_reduce(0, index, filtered, "amax")
        x = torch.cat([self.vectors.index_select(0, batch["words"]), pooled.index_select(0, batch["type_of_word"])], 1)
        return F.dropout(x, self.settings["input_dropout"], self.training)

    def encode(self, batch):
        x, layout = self.embed(batch), batch["layout"]
        if self.way["buckets"]:
            h = torch.cat([run_lstm(self.lstms[name], x, layout, at) for at, name in enumerate(["forward/", "backward/"])], 1)
        else:
            h = run_lstm(self.lstms["forward+backward/"], x, layout)
        return x, F.dropout(h, self.settings["dropout"], self.training)

    def head(self, name, z):
        w = self.w
        hidden = torch.addmm(w[f"{name}/hidden_bias"], z.relu_(), w[f"{name}/hidden"]).relu_()
        return torch.mv(hidden, w[f"{name}/output"][:, 0]) + w[f"{name}/output_bias"]

    def span_logits(self, batch, x, h):
        w = self.w
        sums = F.pad((x @ w["spans/summary"]).cumsum(0), (0, 0, 1, 0))
        table = torch.cat([torch.addmm(w["spans/bias"], h, w["spans/start"]), h @ w["spans/end"], sums])
        if self.way["gather"] == "bag":
            z = F.embedding_bag(batch["span_rows"], table, per_sample_weights=batch["span_weights"], mode="sum")
        else:
            start, end, last, first = (table.index_select(0, rows) for rows in batch["span_columns"])
            z = torch.addcmul(start + end, last - first, batch["span_weights"][:, 2:3])
        return self.head("spans", z)

    def candidates(self, batch, logits, tau):
        passing = (logits > math.log(tau / (1 - tau))).nonzero()[:, 0]
        cap = math.ceil(self.settings["candidates_per_word"] * len(batch["words"]))
        return passing[logits[passing].topk(cap).indices].sort().values if len(passing) > cap else passing

    def pairs(self, chosen):
        """Each candidate's antecedents, nearest first, and the row and column of those that exist."""
        distances = torch.arange(1, self.settings["antecedents"] + 1, device=chosen.device)
        grid = torch.arange(len(chosen), device=chosen.device)[:, None] - distances
        i, column = (index.contiguous() for index in (grid >= 0).nonzero(as_tuple=True))
        self.pair_count = len(i)
        return grid, i, column

    def pair_scores(self, batch, x, h, chosen, logits, grid, i, column):
        """[candidates, 1 + antecedents], with the dummy first."""
        w, count = self.w, len(chosen)
        starts, ends = batch["starts"][chosen], batch["ends"][chosen]
        positions = torch.arange(len(x), device=x.device)
        outside = (positions < starts[:, None]) | (positions > ends[:, None])
        attention = (h @ w["candidates/attention"]).T.expand(count, -1).masked_fill(outside, -math.inf).softmax(1)
        spans = torch.cat([h[starts], h[ends], attention @ x, w["candidates/widths"][bins(ends - starts)]], 1)
        g = torch.addmm(w["pairs/projection_bias"], spans, w["pairs/projection"])
        g = F.dropout(g, self.settings["dropout"], self.training)
        j = i - column - 1
        sentence, speaker = batch["sentence_of"][starts], batch["speaker_of"][starts]
        apart = torch.where(starts[i] <= ends[j], 10, bins(sentence[i] - sentence[j]))
        speakers = torch.where((speaker[i] < 0) | (speaker[j] < 0), 2, (speaker[i] == speaker[j]).long())
        distance, sentences, voices, genres = (
            w[f"pairs/{name}_embeddings"] @ w[f"pairs/{name}"] for name in ["distance", "sentence_distance", "speaker", "genre"]
        )
        features = (distance[:, None, None] + sentences[:, None] + voices).flatten(0, 2)
        anaphors = torch.addmm(w["pairs/bias"] + genres[batch["genre"]], g, w["pairs/anaphor"])
        z = anaphors.index_select(0, i) + (g @ w["pairs/antecedent"]).index_select(0, j)
        z = z + features.index_select(0, (bins(i - j) * 11 + apart) * 3 + speakers)
        z = torch.addmm(z, g.index_select(0, i) * g.index_select(0, j), w["pairs/product"])
        mention = w["multitask/v"] * logits[chosen].sigmoid()
        scores = x.new_full(grid.shape, -math.inf).index_put((i, column), self.head("pairs", z) + mention[i] + mention[j])
        return F.pad(scores, (1, 0))

    def ranking_loss(self, scores, entity, grid):
        right = (grid >= 0) & (entity[:, None] >= 0) & (entity[grid.clamp(min=0)] == entity[:, None])
        right = torch.cat([~right.any(1, keepdim=True), right], 1)
        return (scores.logsumexp(1) - scores.masked_fill(~right, -math.inf).logsumexp(1)).sum()

    def tag_terms(self, batch, h):
        half = h.shape[1] // 2
        start = torch.cat([h[batch["last_words"], :half], h[batch["first_words"], half:]], 1)
        return start, torch.addmm(self.w["tagger/bias"], h, self.w["tagger/from_word"])

    def tag_loss(self, batch, word_terms, d):
        outputs = torch.addmm(word_terms.index_select(0, batch["pointers"]), d, self.w["tagger/from_decoder"]).relu_()
        return F.cross_entropy(outputs, batch["tags"], reduction="sum")

    def loss(self, batch):
        x, h = self.encode(batch)
        if self.settings["model"] == "tagger":
            start, word_terms = self.tag_terms(batch, h)
            d = run_lstm(self.lstms["tagger/decoder/"], batch["previous_tags"], batch["tag_layout"], h0=start)
            return self.tag_loss(batch, word_terms, d) / len(x)
        logits = self.span_logits(batch, x, h)
        mention_loss = F.binary_cross_entropy_with_logits(logits, batch["labels"], reduction="sum") / len(x)
        if not self.settings["resolver"]:
            return mention_loss
        chosen = torch.cat([self.candidates(batch, logits.detach(), self.settings["train_tau"]), batch["gold"]]).unique()
        pairs = self.pairs(chosen)
        scores = self.pair_scores(batch, x, h, chosen, logits, *pairs)
        ranking_loss = self.ranking_loss(scores, batch["entities"][chosen], pairs[0]) / len(x)
        log_variances = self.w["multitask/log_variances"]
        return (torch.stack([mention_loss, ranking_loss]) * (-log_variances).exp() + log_variances / 2).sum()

    def decode(self, batch, tau):
        """Stops at indices, where sweep goes on to build spans and chains."""
        x, h = self.encode(batch)
        if self.settings["model"] == "tagger":
            return self.greedy_tags(batch, h)
        logits = self.span_logits(batch, x, h)
        chosen = self.candidates(batch, logits, tau)
        if not self.settings["resolver"] or len(chosen) < 2:
            return chosen.tolist()
        return self.pair_scores(batch, x, h, chosen, logits, *self.pairs(chosen)).argmax(1).tolist()

    def greedy_tags(self, batch, h):
        lstm = self.lstms["tagger/decoder/"]
        d, word_terms = self.tag_terms(batch, h)
        c, word, last = torch.zeros_like(d), batch["first_words"], batch["last_words"]
        depth, previous = torch.zeros_like(word), torch.full_like(word, START)
        one_hot, depth_change, steps = torch.eye(5, device=h.device), word.new_tensor([1, -1, 0, 0]), []
        while len(word):
            d, c = torch.lstm_cell(one_hot[previous], (d, c), *lstm.parameters())
            outputs = torch.addmm(word_terms[word], d, self.w["tagger/from_decoder"]).relu_()
            closed, nested = previous == CLOSE, depth > 0
            inside = closed | nested
            allowed = torch.stack([~closed & (depth < MAX_DEPTH), nested, inside & ((word < last) | ~nested), ~inside], 1)
            previous = outputs.masked_fill_(~allowed, -1).argmax(1)
            steps.append(previous)
            word, depth = word + (previous >= INSIDE), depth + depth_change[previous]
            going = word <= last
            if not going.all():
                d, c, word, last, depth, previous = (t[going] for t in (d, c, word, last, depth, previous))
        return torch.cat(steps).tolist()
