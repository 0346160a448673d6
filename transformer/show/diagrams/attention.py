"""Diagrams of attention: one head, many heads, the masks, cross-attention and the cache."""

from collections.abc import Sequence

import torch

from transformer.common.special import END, PAD
from transformer.model.masks import causal_mask, padding_mask
from transformer.show.diagrams.canvas import Box, Canvas
from transformer.show.diagrams.example import SOURCE, TARGET, WORDS

_MATRICES = {"query": "W^{Q}", "key": "W^{K}", "value": "W^{V}"}
_PLURALS = {"query": "queries", "key": "keys", "value": "values"}


def attention() -> Canvas:
    c = Canvas(
        690,
        "Attention on 'he ate an apple', from the bottom up. Three matrices turn the words' "
        "vectors into queries, keys and values. Queries times keys give a 4 by 4 table of scores, "
        "which is scaled, masked if need be, and turned into weights by a softmax along each row. "
        "The weights average the values into an output for each word. The row of 'ate' is shaded.",
    )

    def table(x: float, y: float, columns: int, name: str, role: str = "grey") -> Box:
        # The output of "ate" needs its own query, but the keys and values of all four words.
        used = [word == "ate" or role in ("key", "value") for word in WORDS]
        tints = [[0.5 if row else 0.05] * columns for row in used]
        labels = () if role in ("key", "value") else WORDS
        grid = c.grid(x, y, [[""] * columns] * 4, (15, 15), role, tints, labels)
        c.text(grid.right()[0] + 6, y, f"{name}\n4 × {columns}", "start")
        return grid

    c.line(table(170, 42, 4, "x").top(), (170, 88), (62, 88), (278, 88))
    made = []
    for x, role in zip([62, 170, 278], _MATRICES, strict=True):
        made.append(table(x, 182, 2, f"{_PLURALS[role]}\n{role[0].upper()}", role))
        c.chain(Box(x, 88, 0, 0), c.box(x, 119, 52, 26, _MATRICES[role], role, 0.3), made[-1])
    product = c.box(116, 252, 164, 36, "every query · every key\nQ K^{T}")
    c.chain(made[0], product)
    c.chain(made[1], product)
    steps = [product, table(116, 318, 4, "scores"), c.box(116, 376, 164, 24, "divide by √d_{k}")]
    steps.append(c.box(116, 414, 164, 24, "mask, if there is one", tint=0, dashed=True))
    steps.append(c.box(116, 452, 164, 24, "softmax along each row"))
    steps.append(table(116, 510, 4, "weights"))
    average = c.box(170, 578, 272, 36, "weighted average of the values\nweights @ V")
    c.chain(*steps, average, table(170, 646, 2, "output"))
    c.note(152, 295, "a column per key", "start")
    c.note(152, 487, "a row sums to 1", "start")
    c.note(260, 42, "Follow the\nrow of “ate”.", "start")
    c.arrow(made[2].top(), average.bottom(108), role="value", weight=2.4)
    return c


def split_heads() -> Canvas:
    c = Canvas(
        370,
        "Two tokens of width 4 are split into two heads. From shape (1, 2, 4), unflatten cuts each "
        "token's vector in two, giving (1, 2, 2, 2). Transpose then groups the halves by head: "
        "head 0 has the first half of each token, and head 1 the second.",
    )
    cell, pale, dark = (28, 24), [0.1, 0.1], [0.45, 0.45]
    c.grid(114, 40, [[0, 1, 2, 3], [4, 5, 6, 7]], cell, "query", [pale + dark] * 2, WORDS)
    for head, tint in enumerate([pale, dark]):
        halves = [[2 * head, 2 * head + 1], [2 * head + 4, 2 * head + 5]]
        c.note(80 + 68 * head, 212, f"head {head}")
        for token, half in enumerate(halves):
            labels = () if head else [WORDS[token]]
            c.grid(80 + 68 * head, 188 - 36 * token, [half], cell, "query", [tint], labels)
        x = 66 + 102 * head
        c.box(x - 10, 320, 96, 80, "", "grey", 0, dashed=True)
        c.text(x, 348, f"head {head}", look="bold")
        c.grid(x, 312, halves, cell, "query", [tint] * 2, WORDS)
    for y, call in [(72, ".unflatten(-1, (2, -1))"), (224, ".transpose(1, 2)")]:
        c.arrow((114, y + 4), (114, y + 52))
        c.text(124, y + 28, call, "start", "bold")
    c.text(222, 40, "(B, T, H × d)\n(1, 2, 4)\na vector per token", "start")
    c.text(222, 170, "(B, T, H, d)\n(1, 2, 2, 2)\neach cut in two", "start")
    c.text(222, 320, "(B, H, T, d)\n(1, 2, 2, 2)\ngrouped by head", "start")
    return c


def multi_head() -> Canvas:
    c = Canvas(
        400,
        "Multi-head attention. The same input, 512 wide, goes to each of 8 heads. A head has its "
        "own three matrices and its own attention, and gives an output 64 wide. The 8 outputs are "
        "joined side by side, and the matrix W O mixes them into one output, 512 wide.",
    )
    c.text(180, 14, " ".join(WORDS))
    c.line(c.box(180, 38, 208, 22, "x: 4 × 512").top(), (180, 66), (24, 66), (336, 66))
    joined = c.grid(180, 274, [range(8)], (26, 22))
    for x, head in [(56, 0), (166, 1), (304, 7)]:
        c.box(x, 152, 102, 144, "", "grey", 0, dashed=True)
        box = c.box(x, 168, 92, 28, "attention")
        for right, role in zip([-32, 0, 32], _MATRICES, strict=True):
            matrix = c.box(x + right, 104, 29, 26, _MATRICES[role], role, 0.3)
            c.arrow((x + right, 66), matrix.bottom())
            c.arrow(matrix.top(), box.bottom(right), role=role, weight=1.8)
        c.text(x, 212, f"head {head}", look="bold")
        c.note(x, 195, "4 × 64")
        c.arrow((x, 224), joined.bottom(26 * head - 91))
    c.text(235, 152, "…", look="bold")
    c.note(70, 274, "joined", "end")
    c.note(290, 274, "4 × 512", "start")
    c.chain(joined, c.box(180, 324, 52, 26, "W^{O}"), c.box(180, 374, 208, 22, "output: 4 × 512"))
    c.note(214, 324, "mixes the heads", "start")
    return c


def _mask(c: Canvas, x: float, y: float, mask: torch.Tensor, tokens: Sequence[str]) -> Box:
    """A square mask, with its queries to the left, its keys below and its legend above."""
    rows = mask.tolist()
    marks = [["✓" if seen else "×" for seen in row] for row in rows]
    tints = [[0.35 if seen else 0 for seen in row] for row in rows]
    grid = c.grid(x, y, marks, (47, 26), "blue", tints, tokens)
    c.grid(x, y - 83, [tokens], (47, 22), "key")
    c.text(grid.left()[0] - 5, y - 83, "key", "end", "bold")
    c.text(grid.left()[0] - 5, y + 76, "query", "end", "bold")
    c.note(180, y + 100, "✓ True: may attend\u2003× False: hidden")
    return grid


def padding() -> Canvas:
    c = Canvas(
        340,
        "The padding mask of 'he ate', which is filled up to five tokens. It is one row, True for "
        "the three real tokens and False for the two of padding. Every query uses that row, so "
        "the last two columns of the table are hidden.",
    )
    tokens = [*WORDS[:2], "</s>", "<pad>", "<pad>"]
    row = padding_mask(torch.tensor([[4, 5, END, PAD, PAD]]))[0, 0]
    given = c.grid(196, 22, [tokens], (47, 22), labels=["tokens"])
    tints = [[0.35 * seen for seen in row[0].tolist()]]
    mask = c.grid(196, 78, row.tolist(), (47, 22), "blue", tints, ["mask"])
    c.chain(given, mask, Box(196, 139, 0, 22))
    c.note(188, 50, "is it a real token?", "end")
    c.note(188, 108, "every query uses this row", "end")
    _mask(c, 196, 222, row.expand(5, 5), tokens)
    return c


def causal() -> Canvas:
    c = Canvas(
        226,
        "The causal mask for the start token and 'er aß einen Apfel'. Each query may attend to "
        "its own token and those before it, a triangle. The token that it must predict is the "
        "first one that is hidden from it.",
    )
    _mask(c, 172, 106, causal_mask(5), TARGET[:-1])
    c.text(296, 182, "predicts", "start", "bold")
    for index, token in enumerate(TARGET[1:]):
        c.text(296, 158 - 26 * index, token, "start")
    return c


def cross_attention() -> Canvas:
    c = Canvas(
        400,
        "Cross-attention. Keys and values come from the encoder's memory of five source tokens, "
        "and queries from the decoder's three target tokens. The weights are a table of 3 rows by "
        "5 columns. They average the values into one output for each target token.",
    )
    c.text(96, 14, " ".join(SOURCE))
    c.text(292, 14, " ".join(TARGET[:3]))
    memory = c.box(96, 46, 172, 36, "the encoder's memory\n5 × 512", "encoder", 0.35)
    states = c.box(292, 46, 116, 36, "the decoder's x\n3 × 512", "decoder", 0.35)
    weights = c.grid(164, 224, [[""] * 5] * 3, (40, 22))
    c.grid(164, 176, [SOURCE], (40, 22), "key")
    c.grid(288, 224, [[token] for token in TARGET[:3]], (40, 22), "query")
    average = c.box(138, 308, 252, 26, "weighted average of the values")
    for x, role, origin, end, count in [
        (36, "value", memory, 295, 5),
        (150, "key", memory, 165, 5),
        (288, "query", states, 191, 3),
    ]:
        matrix = c.box(x, 100, 52, 26, _MATRICES[role], role, 0.3)
        c.chain(origin, matrix)
        c.arrow(matrix.top(), (x, end), role=role, weight=2.4)
        c.text(x + 8, 136, f"{count} {_PLURALS[role]}", "start")
    c.note(172, 274, "weights, 3 × 5", "start")
    c.chain(weights, average)
    c.chain(average, c.box(164, 366, 200, 36, "an output per target token\n3 × 512", "decoder"))
    return c


def cache() -> Canvas:
    c = Canvas(
        356,
        "One step of decoding with a cache. Only the newest token, 'einen', is given a query, a "
        "key and a value. Its key and value join those kept from the three earlier steps, and its "
        "one query attends to all four.",
    )
    c.box(136, 203, 256, 114, "", "grey", 0.04, dashed=True, corner=8)
    c.text(16, 247, "the cache", "start", "bold")
    c.text(206, 16, TARGET[3], look="bold")
    c.note(178, 16, "only the newest token:", "end")
    c.line((206, 28), (206, 46), (120, 46), (308, 46))
    box = c.box(214, 292, 268, 26, "attention: 1 query, 4 keys")
    for x, role in [(120, "key"), (206, "value"), (308, "query")]:
        matrix = c.box(x, 84, 52, 26, _MATRICES[role], role, 0.3)
        new = c.box(x, 164, 64, 20, "new", role, 0.5, look="bold", corner=0)
        c.chain(Box(x, 46, 0, 0), matrix, new)
        c.note(x + 6, 122, role, "start")
        if role != "query":
            new = c.grid(x, 205, [["kept"]] * 3, (64, 20), role, [[0.1]] * 3)
        c.arrow(new.top(), (x, box.bottom()[1]), role=role, weight=2.4)
    for index, token in enumerate(TARGET[:4]):
        c.text(82, 225 - 20 * index, token, "end")
    c.chain(box, Box(214, 340, 0, 20))
    c.text(214, 340, "one output, on its way to predict “Apfel”")
    return c
