"""Bugs, each as the piece that is checked, an edit of the solutions, and words of its diagnosis."""

# ruff: noqa: E501  (a bug to a line)

NORM = "centred / (variance + 1e-5).sqrt() * gain + bias"
WRAP = "self.norm(x + self.dropout(sublayer(x)))"
SPLIT = "x.reshape(batch, length, n_heads, -1).transpose(1, 2)"
FILL = "scores = scores.masked_fill(~mask, -math.inf)"
ENCODER = "nn.ModuleList([EncoderLayer(*sizes) for _ in range(n_layers)])"
MARK = (
    "x = self.dropout(x + positional_encoding(x.shape[1], x.shape[2]))\n        for layer in self"
)
MEAN = "losses[target != PAD].mean()"
RATE = 'optimizer.param_groups[0]["lr"] = warmup_rate(step, d_model, warmup)'
ADAM = "optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), eps=1e-9)"
CAUSAL = "positions[None, :] <= positions[:, None]"
TABLE = "torch.randn(vocab_size, d_model) / math.sqrt(d_model)"

BUGS = {
    "softmax": [
        (" - x.amax(dim=-1, keepdim=True)", "", "overflows"),
        ("x.amax(dim=-1, keepdim=True)", "x.max()", "One maximum"),
        ("powers.sum(dim=-1, keepdim=True)", "powers.sum()", "whole tensor"),
        ("powers.sum(dim=-1, keepdim=True)", "powers.sum(dim=-1)", "keepdim"),
        ("powers.sum(dim=-1, keepdim=True)", "powers.sum(dim=0)", "first axis"),
        ("powers = (x - x.amax(dim=-1, keepdim=True))", "powers = x.sub_(x.amax(-1, True))", "changed"),
    ],
    "attention": [
        (" / math.sqrt(key.shape[-1])", "", "not scaled"),
        ("math.sqrt(key.shape[-1])", "key.shape[-1]", "no square root"),
        ("math.sqrt(key.shape[-1])", "math.sqrt(value.shape[-1])", "sqrt(d_v)"),
        ("~mask, -math.inf", "mask, -math.inf", "inverted"),
        ("~mask, -math.inf", "~mask, 0", "set to 0"),
        ("~mask, -math.inf", "~mask, -100", "not low enough"),
        (FILL, FILL.removeprefix("scores = "), "ignored"),
        ("softmax(scores) @ value", "scores.softmax(-2) @ value", "over the queries"),
        ("key.mT", "key.T", "raised RuntimeError (in attention"),
    ],
    "split_heads": [
        (SPLIT, "x.reshape(batch, n_heads, length, -1)", "reshape alone"),
        (SPLIT, "x.reshape(batch, length, n_heads, -1)", "still comes before"),
        (SPLIT, "x.reshape(batch, length, -1, n_heads).permute(0, 3, 1, 2)", "dealt out"),
    ],
    "join_heads": [
        ("x.transpose(1, 2).reshape", "x.reshape", "reshape alone"),
        ("x.transpose(1, 2).reshape", "x.transpose(1, 2).view", "reshape can"),
    ],
    "multi_head": [
        ("self.n_heads = n_heads", "self.n_heads = 8", "wrong number of heads: 8"),
        ("self.n_heads = n_heads", "self.n_heads = 2", "wrong number of heads: 2"),
        ("self.w_v(context)", "self.w_k(context)", "made with w_k"),
        ("return self.w_o(join", "return (join", "never go through w_o"),
        ("attention(query, key, value, mask)))", "attention(query, key, value)))", "not passed"),
        ("w_q = nn.Linear(d_model, d_model, bias=False)", "w_q = nn.Linear(d_model, d_model)", "bias=False"),
        ("self.w_o = ", "self.out = ", "no weight named w_o.weight. It has out.weight"),
        ("self.w_k = nn.Linear(d_model, d_model, bias=False)", "self.w_k = self.w_q", "two places"),
        ("super().__init__()\n        self.n_heads", "self.n_heads", "super().__init__()"),
    ],
    "padding_mask": [
        ("(ids != PAD)", "(ids == PAD)", "inverted"),
        ("[:, None, None, :]", "[:, None, :]", "two axes"),
        ("(ids != PAD)", "(ids > END)", "start or end token"),
    ],
    "causal_mask": [
        (CAUSAL, CAUSAL.replace("<=", "<"), "diagonal is hidden"),
        (CAUSAL, CAUSAL.replace("<=", ">="), "transposed"),
        (CAUSAL, CAUSAL.replace("<=", ">"), "inverted"),
        (CAUSAL, f"{CAUSAL} + 1", "off by one"),
        (CAUSAL, "torch.ones(length, length).tril()", "1.0 and 0.0"),
        (CAUSAL, f"({CAUSAL}).triu(-64)", "none of the usual"),
    ],
    "feed_forward": [
        ("torch.relu(self.w_1(x))", "self.w_1(x)", "no ReLU"),
        ("torch.relu(self.w_1(x)))", "torch.relu(self.w_1(x))).relu()", "after the second"),
        ("torch.relu(", "nn.functional.gelu(", "GELU"),
        ("nn.Linear(d_model, d_ff)", "nn.Linear(d_model, 4 * d_model)", "has shape (32, 8)"),
    ],
    "layer_norm": [
        ("(centred**2).mean(dim=-1, keepdim=True)", "x.var(-1, keepdim=True)", "d_model - 1"),
        ("(variance + 1e-5).sqrt()", "(variance.sqrt() + 1e-5)", "outside the square root"),
        ("(variance + 1e-5).sqrt()", "(x.std(-1, keepdim=True) + 1e-6)", "Epsilon is 1e-06"),
        ("(variance + 1e-5).sqrt()", "variance.sqrt()", "no epsilon"),
        ("(variance + 1e-5).sqrt()", "(variance + 1e-5)", "no square root"),
        ("x - x.mean(dim=-1, keepdim=True)", "x", "RMSNorm"),
        (NORM, "nn.functional.layer_norm(x, x.shape[1:]) * gain + bias", "whole sentence"),
        (" * gain + bias", " * gain", "bias is not added"),
        ("(variance + 1e-5)", "(variance.detach() + 1e-5)", "gradient"),
    ],
    "norm": [
        ("nn.Parameter(torch.ones(d_model))", "torch.ones(d_model)", "plain tensor"),
        ("torch.ones(d_model)", "torch.randn(d_model)", "gain of ones"),
    ],
    "residual": [
        (WRAP, "x + self.dropout(sublayer(self.norm(x)))", "pre-norm"),
        (WRAP, "self.norm(self.dropout(sublayer(x)))", "no path around"),
        (WRAP, "self.norm(x + sublayer(x))", "no dropout"),
        (WRAP, "self.norm(self.dropout(x + sublayer(x)))", "wrong place"),
        (WRAP, "self.norm(x + nn.Dropout(0.3)(sublayer(x)))", "left on after eval"),
        ("nn.Dropout(dropout)\n\n    def forward", "nn.Dropout(0.1)\n\n    def forward", "about 0.1"),
    ],
    "embeddings": [
        (" * math.sqrt(self.table.shape[1])", "", "not multiplied"),
        ("x @ self.table.mT", "softmax(x @ self.table.mT)", "probabilities"),
        (TABLE, "torch.randn(vocab_size, d_model)", "length of about"),
        (f"nn.Parameter({TABLE})", "nn.Parameter(torch.randn(vocab_size, d_model)) / 3", "plain tensor"),
    ],
    "positions": [
        ("torch.arange(length)[:, None] / 1", "torch.arange(1, length + 1)[:, None] / 1", "from 1"),
        ("10000 **", "1000 **", "base is 1000"),
        ("torch.arange(0, d_model, 2)", "torch.arange(d_model // 2)", "too slowly"),
        ("torch.arange(0, d_model, 2)", "2 * torch.arange(0, d_model, 2)", "too fast"),
        ("    return table\n", "    return torch.cat([angles.sin(), angles.cos()], 1)\n", "halves"),
        ("[:, None] / 10000", "[:, None] % 512 / 10000", "none of the usual"),
    ],
    "encoder_layer": [
        ("self.self_attention(y, y, mask)", "self.self_attention(y, y, None)", "not given its mask"),
        ("self.around_feed_forward(x, self", "self.around_self(x, self", "wrapper of its own"),
        ("around_self = Residual(d_model, dropout)", "around_self = Residual(d_model, 0)", "self_attention has no dropout"),
    ],
    "decoder_layer": [
        ("cross_attention(y, states, source_mask)", "cross_attention(y, states, None)", "padding"),
        ("cross_attention(y, states, source_mask)", "cross_attention(y, y, None)", "never reads"),
        ("self.cross_attention(y, states", "self.self_attention(y, states", "weights of self_"),
    ],
    "model": [
        (ENCODER, "[EncoderLayer(*sizes) for _ in range(n_layers)]", "plain list"),
        (ENCODER, "nn.ModuleList([EncoderLayer(*sizes)] * n_layers)", "two places"),
        ("layer(x, memory, mask)", "layer(x, memory, None)", "no causal mask"),
        ("layer(x, memory, mask)", "layer(x, memory, None)", "differs is decoder.0.self."),
        ("x = layer(x, mask)", "x = layer(x, None)", "differs is encoder.0.self."),
        (f"{MARK}.decoder", "x = self.dropout(x)\n        for layer in self.decoder", "to the target"),
        (f"{MARK}.encoder", f"{MARK.replace('self.dropout', '')}.encoder", "source has no dropout"),
        ("sizes = d_model, n_heads, d_ff, dropout", "sizes = d_model, n_heads, d_ff, 0", "to the layers"),
        ("return self.embeddings.logits(x)", "return softmax(self.embeddings.logits(x))", "follows the last"),
    ],
    "shift": [
        ("target[:, :-1], target[:, 1:]", "target[:, 1:], target[:, :-1]", "swapped"),
        ("target[:, :-1], target[:, 1:]", "target, target", "Nothing is shifted"),
        ("target[:, :-1], target[:, 1:]", "target[:-1], target[1:]", "shape"),
    ],
    "loss": [
        (MEAN, "losses.mean()", "Padding is counted"),
        (MEAN, "(losses * (target != PAD)).mean()", "still counted"),
        (MEAN, "losses[target != PAD].sum()", "summed"),
        (MEAN, f"{MEAN}.item()", "not a tensor"),
        (MEAN, f"{MEAN}.detach()", "gradient"),
        ("log_probs.mean(dim=-1)", "log_probs.sum(dim=-1)", "not divided by V"),
        ("log_probs.mean(dim=-1)", "(log_probs.sum(-1) - right) / (logits.shape[-1] - 1)", "V - 1"),
        ("logits.log_softmax(dim=-1)", "softmax(logits).log()", "underflows"),
        ("logits.log_softmax(dim=-1)", "softmax(logits).log_softmax(-1)", "twice"),
    ],
    "rate": [
        ("min(step**-0.5", "max(step**-0.5", "larger"),
        ("warmup**-1.5", "warmup**-0.5", "exponent of warmup"),
        ("warmup**-1.5", "4000**-1.5", "always 4000"),
        ("d_model**-0.5 * min", "min", "d_model is missing"),
    ],
    "train": [
        ("optimizer.zero_grad()", "pass", "never cleared"),
        ("loss.backward()", "loss.backward(); optimizer.zero_grad()", "never change"),
        (RATE, "pass", "never set"),
        (f"{RATE}\n        optimizer.step()", f"optimizer.step(); {RATE}", "one step late"),
        ("optimizer.zero_grad()", f"{ADAM}; optimizer.zero_grad()", "new optimiser"),
        (", betas=(0.9, 0.98)", "", "default betas"),
        ("batches, start=1", "batches", "counted from 0"),
        ("    model.train()\n", "", "training mode"),
        ("given, wanted = shift(target)", "given, wanted = target, target", "not shifted"),
        ("append(loss.item())", "append(loss)", ".item()"),
        ("    return losses\n", "", "list of losses"),
        ("enumerate(batches,", "enumerate(__import__('itertools').cycle(batches),", "was stopped"),
    ],
    "greedy": [
        ("model.eval()\n    ids", "ids", "Dropout is left on"),
        ("for _ in range(max_length):", "while True:", "was stopped"),
        ("range(max_length)", "range(max_length + 1)", "one token more"),
        ("return ids[1:]", "return ids", "start token is left"),
        ("[0, -1].argmax()", "[0, 0].argmax()", "first position"),
        ("torch.tensor([ids]), memory)[0, -1].arg", "torch.tensor([ids[-1:]]), memory)[0, -1].arg", "only the newest"),
        ("if token == END:\n                break", "pass", "does not stop"),
    ],
    "pretrained": [
        ("n_heads=4, n_layers=4", "n_heads=8, n_layers=4", "wrong number of heads: 8"),
        ("n_heads=4, n_layers=4", "n_heads=8, n_layers=4", "differs is encoder.0.self."),
        ("n_heads=4, n_layers=4", "n_heads=4, n_layers=3", "no weight named encoder.3."),
        ("    load_weights(model)\n", "", "Call load_weights"),
        ("layer(x, memory, mask)", "layer(x, memory, None)", "no causal mask"),
        ("cross_attention(y, states, source_mask)", "cross_attention(y, states, None)", "decoder.0.cross."),
        ("(centred**2).mean(dim=-1, keepdim=True)", "x.var(-1, keepdim=True)", "d_model - 1"),
    ],
    "reverser": [("range(500)", "range(3)", "A pass needs 60")],
    "cache": [
        ("x.shape[2])[-1]", "x.shape[2])[0]", "position 0"),
        ("            if module in cache:", "            if False:", "sees only itself"),
        ("attention, y, states, source_mask", "attention, y, states, None", "padding"),
        ("    states, source_mask = memory\n\n", "    return model.decode(cache.update(t=torch.cat([cache.get('t', token[:, :0]), token], 1)) or cache['t'], memory)[:, -1:]\n\n", "made again"),
    ],
    "beam_search": [
        ("total / ((5 + length) / 6) ** alpha", "total", "no length penalty"),
        ("total / ((5 + length)", "total * ((5 + length)", "must divide"),
        ("while live:", "while live and not results:", "first output"),
        ("(total + log_p,", "(log_p,", "last token alone"),
        ("[0, -1].log_softmax(dim=-1)", "[0, -1]", "adds up logits"),
        ("(5 + length) / 6", "(6 + length) / 6", "start token"),
        (" or length == max_length", "", "max_length"),
    ],
}  # fmt: skip
