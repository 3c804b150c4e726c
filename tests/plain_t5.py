"""T5's forward pass in numpy, which converted models are checked against."""

import json

import numpy as np
from safetensors.numpy import load_file


def log_likelihood(folder, source, target):
    """The log probability of the token ids `target` after `source`."""
    config = json.loads((folder / "config.json").read_text())
    weights = {}
    for file in folder.glob("*.safetensors"):
        weights |= {name.removesuffix(".weight"): tensor for name, tensor in load_file(file).items()}

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weights[name]

    def attend(x, memory, name, bias):
        q, k, v = (
            (states @ weights[f"{name}.{letter}"].T).reshape(len(states), config["num_heads"], -1).swapaxes(0, 1)
            for letter, states in zip("qkv", (x, memory, memory), strict=True)
        )
        mixed = np.exp(_log_softmax(q @ k.swapaxes(1, 2) + bias)) @ v
        return mixed.swapaxes(0, 1).reshape(len(x), -1) @ weights[f"{name}.o"].T

    def feed(x, name):
        if config["feed_forward_proj"] == "relu":
            return np.maximum(x @ weights[f"{name}.wi"].T, 0) @ weights[f"{name}.wo"].T
        gate = x @ weights[f"{name}.wi_0"].T
        gate = gate / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (gate + 0.044715 * gate**3)))
        return gate * (x @ weights[f"{name}.wi_1"].T) @ weights[f"{name}.wo"].T

    def stack(side, ids, memory=None):
        x = weights["shared"][ids]
        bias = _position_bias(weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"], len(ids), side)
        for block in range(config["num_layers"]):
            part, last = f"{side}.block.{block}.layer", 1 if memory is None else 2
            normed = norm(x, f"{part}.0.layer_norm")
            x = x + attend(normed, normed, f"{part}.0.SelfAttention", bias)
            if memory is not None:
                x = x + attend(norm(x, f"{part}.1.layer_norm"), memory, f"{part}.1.EncDecAttention", 0)
            x = x + feed(norm(x, f"{part}.{last}.layer_norm"), f"{part}.{last}.DenseReluDense")
        return norm(x, f"{side}.final_layer_norm")

    states = stack("decoder", [0, *target[:-1]], stack("encoder", source))
    head = weights["shared"] * config["d_model"] ** -0.5 if config["tie_word_embeddings"] else weights["lm_head"]
    return float(_log_softmax(states @ head.T)[range(len(target)), target].sum())


def _position_bias(table, length, side):
    ahead = np.arange(length) - np.arange(length)[:, None]
    buckets = 16 if side == "encoder" else 32
    distance, exact = np.abs(ahead), buckets // 2
    far = exact + (np.log(np.maximum(distance, 1) / exact) / np.log(128 / exact) * exact + 1e-6).astype(int)
    bucket = np.where(distance < exact, distance, np.minimum(far, buckets - 1))
    if side == "encoder":
        return table[bucket + buckets * (ahead > 0)].transpose(2, 0, 1)
    return np.where(ahead > 0, -np.inf, table[bucket].transpose(2, 0, 1))


def _log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)
