"""A T5 checkpoint with random weights, small enough to convert in milliseconds."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

REPLY = "the answer is here"
"""What an untied model writes, whatever it is asked. Its option probabilities do depend on the question."""

LIMIT = 4096
WIDTH, HEADS, HEAD_WIDTH, INNER, LAYERS = 64, 2, 8, 32, 2

_WORDS = "the answer is here yes Yes no No a an and are be can for from in it not of on one or that to was we with"


def build_tiny_t5(folder, *, gated=True, tied=False, shards=1, seed=0) -> Path:
    """Write the checkpoint into `folder`. It reads all printable ASCII, mostly one character to a token."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    rows = tokenizer.get_vocab_size() + 3  # Real checkpoints also have more rows than tokens.
    tensors = _tensors(np.random.default_rng(seed), rows, gated, tied)
    if not tied:
        chain = [0, *tokenizer.encode(REPLY).ids, 1]
        tensors["lm_head.weight"][chain[1:]] += 0.15 * tensors["shared.weight"][chain[:-1]]
    config = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        "d_model": WIDTH,
        "d_kv": HEAD_WIDTH,
        "d_ff": INNER,
        "num_heads": HEADS,
        "num_layers": LAYERS,
        "vocab_size": rows,
        "n_positions": LIMIT,
        "feed_forward_proj": "gated-gelu" if gated else "relu",
        "tie_word_embeddings": tied,
    }
    (folder / "config.json").write_text(json.dumps(config))
    files = {name: f"model-{number % shards}.safetensors" for number, name in enumerate(tensors)}
    if shards == 1:
        files = dict.fromkeys(tensors, "model.safetensors")
    else:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    for file in set(files.values()):
        save_file({name: tensors[name] for name in tensors if files[name] == file}, folder / file)
    return folder


def _tokenizer():
    signs = [*string.ascii_letters, *string.digits, *string.punctuation, *"▁éèàüöäç"]
    words = [f"▁{word}" for word in (*_WORDS.split(), *string.ascii_uppercase)]
    pieces = [("<pad>", -99.0), ("</s>", -99.0), ("<unk>", -99.0), *((piece, -5.0) for piece in signs + words)]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=2))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def _tensors(random, rows, gated, tied):
    tensors = {}

    def put(name, *shape, mean=0.0, spread=None):
        tensors[f"{name}.weight"] = random.normal(mean, spread or 0.6 * shape[-1] ** -0.5, shape).astype(np.float32)

    put("shared", rows, WIDTH, spread=1.0)
    if not tied:
        put("lm_head", rows, WIDTH)
    for side, attentions in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        put(f"{side}.final_layer_norm", WIDTH, mean=1.0)
        put(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias", 32, HEADS, spread=2.0)
        for block in range(LAYERS):
            for number, kind in enumerate([*attentions, "DenseReluDense"]):
                part = f"{side}.block.{block}.layer.{number}"
                put(f"{part}.layer_norm", WIDTH, mean=1.0)
                if kind in attentions:
                    inputs, output, inner = "qkv", "o", HEADS * HEAD_WIDTH
                else:
                    inputs, output, inner = ["wi_0", "wi_1"] if gated else ["wi"], "wo", INNER
                for name in inputs:
                    put(f"{part}.{kind}.{name}", inner, WIDTH)
                put(f"{part}.{kind}.{output}", WIDTH, inner)
    return tensors
