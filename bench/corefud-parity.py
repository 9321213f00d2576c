"""Compares `sweep score --match head|partial` with the CorefUD scorer, on seeded perturbations of a key.

    python bench/corefud-parity.py SCORER_FOLDER KEY.conllu... [--seeds 3]

SCORER_FOLDER is a checkout of github.com/ufal/corefud-scorer. Needs udapi and scipy. Exits 1 on a difference.
"""

import argparse
import json
import logging
import random
import subprocess
import sys
import tempfile
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

SWEEP = Path(__file__).parent.parent / "dist/src/cli/main.js"
Document: Any = import_module("udapi.core.document").Document
MoveHead: Any = import_module("udapi.block.corefud.movehead").MoveHead


def crosses(words: list[Any], mention: Any) -> bool:
    """Brackets cannot tell two mentions of one entity that cross from two that nest."""
    ours, theirs = set(words), set(mention.words)
    return bool(ours & theirs) and not (ours < theirs or theirs < ours)


def perturb(document: Any, rng: random.Random) -> None:
    """Drops, resizes, doubles and relinks mentions, and moves their heads. No two mentions get the same words."""
    originals = [(one.entity.eid, list(one.words), one.head) for one in document.coref_mentions]
    entities: dict[str, Any] = {}
    for entity in list(document.coref_entities):
        for mention in list(entity.mentions):
            mention.words = []
    document.eid_to_entity.clear()
    seen = set()
    for name, original, head in originals:
        for _ in range(rng.choices([0, 1, 2], [1, 7, 2])[0]):
            words = original
            if rng.random() < 0.5:
                nodes = head.root.descendants_and_empty
                first, last = (nodes.index(word) + rng.randint(-2, 2) for word in (words[0], words[-1]))
                words = nodes[max(0, first) : max(0, last + 1)]
            owner = rng.choice(originals)[0] if rng.random() < 0.2 else name
            rivals = entities[owner].mentions if owner in entities else []
            if not words or tuple(words) in seen or any(crosses(words, rival) for rival in rivals):
                continue
            seen.add(tuple(words))
            if owner not in entities:
                entities[owner] = document.create_coref_entity(etype="x")
            kept = head in words and rng.random() < 0.85
            entities[owner].create_mention(head=head if kept else rng.choice(words), words=words)


def store(document: Any, path: Path) -> Path:
    document.meta["global.Entity"] = "eid-etype-head-other"
    document.store_conllu(str(path))
    return path


def largest_difference(key: Path, response: Path, match: str, singletons: str) -> float:
    evaluator = import_module("scorer.eval.evaluator")
    reader = import_module("scorer.corefud.reader").CorefUDReader(
        match={"partial": "partial-corefud"}.get(match, match),
        keep_singletons=singletons == "keep",
        keep_zeros=True,
        # The scorer divides by zero on an empty node without dependencies.
        zero_match_method="dependent" if has_dependencies(key) else "linear",
    )
    reader.get_coref_infos(str(key), str(response))
    flags = ["--match", match, "--singletons", singletons, "--json"]
    ours = json.loads(subprocess.check_output(["node", SWEEP, "score", key, response, *flags], stderr=subprocess.PIPE))
    metrics = {name: getattr(evaluator, name) for name in ("muc", "ceafm", "ceafe", "lea")}
    metrics |= {"bcub": evaluator.b_cubed, "blanc": [evaluator.blancc, evaluator.blancn]}
    return max(
        abs(100 * float(value) - float(ours[name][part]))
        for name, metric in metrics.items()
        for part, value in zip(
            ("recall", "precision", "f1"), evaluator.evaluate_documents(reader.doc_coref_infos, metric)
        )
    )


def has_dependencies(path: Path) -> bool:
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[:1].isdigit()]
    return all(row[8] != "_" for row in rows if "." in row[0])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("scorer")
    parser.add_argument("keys", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    sys.path.insert(0, args.scorer)
    logging.disable(logging.WARNING)
    differences = []
    with tempfile.TemporaryDirectory() as folder:
        for original, seed in product(args.keys, range(args.seeds)):
            key, document = original, Document()
            document.load_conllu(str(original))
            # Every other seed gives the key the heads of its tree, as a CorefUD release has them.
            if seed % 2 == 1:
                MoveHead().run(document)
                key = store(document, Path(folder, "key.conllu"))
            perturb(document, random.Random(seed))
            response = store(document, Path(folder, "response.conllu"))
            for match, singletons in product(("head", "partial"), ("keep", "drop")):
                differences.append(largest_difference(key, response, match, singletons))
                if differences[-1] > 1e-9:
                    print(f"{original.name}, seed {seed}, {match}, {singletons}: differs by {differences[-1]:.4f}")
    print(f"{len(differences)} comparisons, largest difference {max(differences):.1e}")
    sys.exit(max(differences) > 1e-9)


if __name__ == "__main__":
    main()
