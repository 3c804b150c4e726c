"""A T5 checkpoint to a CTranslate2 model."""

import shutil
from pathlib import Path
from typing import Any

from digline.core import InputError
from digline_local._checkpoint import CONFIG, TOKENIZER, Architecture, present, read_tensors
from digline_local._vocabulary import UNKNOWN

FORMAT = 2
"""Raise it when a conversion gives other files, so that older ones are made again."""

SOURCE_CONFIG = "source-config.json"


def convert(source: Path, into: Path) -> None:
    """Fill the empty folder `into` with all that is needed to run the model."""
    from ctranslate2 import specs
    from tokenizers import Tokenizer

    shape = Architecture.read(present(source, CONFIG))
    tokenizer = Tokenizer.from_file(str(present(source, TOKENIZER)))
    if tokenizer.token_to_id(UNKNOWN) is None:
        raise InputError(f"Its {TOKENIZER} has no {UNKNOWN} token, so what it cannot read would go unnoticed.")
    weights = _Weights(read_tensors(source), shape)
    spec = specs.TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        activation=specs.Activation[shape.activation],
        ffn_glu=shape.gated,
        relative_attention_bias=True,
        rms_norm=True,
    )
    weights.fill(spec)

    rows = len(spec.decoder.embeddings.weight)
    if tokenizer.get_vocab_size() > rows:
        raise InputError(f"Its {TOKENIZER} has more tokens than the model's {rows}. Use the model's own tokenizer.")
    # The embeddings are padded to a round number of rows, and each row needs a name.
    tokens = [tokenizer.id_to_token(row) or f"<unused {row}>" for row in range(rows)]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = tokens[shape.start_id]
    spec.config.eos_token = tokens[shape.end_id]
    spec.config.layer_norm_epsilon = shape.epsilon

    spec.validate()
    spec.optimize(quantization="float32")
    spec.save(str(into))
    shutil.copyfile(source / TOKENIZER, into / TOKENIZER)
    shutil.copyfile(source / CONFIG, into / SOURCE_CONFIG)


class _Weights:
    """Hands each tensor to its place in a spec, once."""

    def __init__(self, tensors: dict[str, Any], shape: Architecture) -> None:
        self._tensors = tensors
        self._shape = shape

    def fill(self, spec: Any) -> None:
        # A saved checkpoint keeps any one of the names that share a tensor.
        names = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
        found = [name for name in names + ["lm_head.weight"] * self._shape.tied if name in self._tensors]
        embeddings = self._take((found or names)[0].removesuffix(".weight"))
        spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = embeddings
        own_head = "lm_head.weight" in self._tensors or not self._shape.tied
        spec.decoder.projection.weight = self._take("lm_head") if own_head else embeddings
        if self._shape.scales_output:
            spec.decoder.scale_outputs = embeddings.shape[1] ** -0.5
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        # The first T5 checkpoints carry a position bias for cross-attention, which no T5 uses.
        for name in self._tensors:
            if ".block." in name and "EncDecAttention.relative_attention_bias" not in name:
                raise InputError(f"Its weight {name} has no place in what {CONFIG} describes. Check that file.")

    def _stack(self, stack: Any, side: str) -> None:
        import numpy as np

        stack.scale_embeddings = False
        stack.layer_norm.gamma = self._take(f"{side}.final_layer_norm")
        position_bias = self._take(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
        for number, block in enumerate(stack.layer):
            part = f"{side}.block.{number}.layer"
            block.self_attention.relative_attention_bias = position_bias
            block.self_attention.relative_attention_max_distance = np.int32(self._shape.max_distance)
            self._attention(block.self_attention, f"{part}.0", "SelfAttention", ["qkv", "o"])
            if side == "decoder":
                self._attention(block.attention, f"{part}.1", "EncDecAttention", ["q", "kv", "o"])
            self._feed_forward(block.ffn, f"{part}.{2 if side == 'decoder' else 1}")

    def _attention(self, attention: Any, part: str, kind: str, fused: list[str]) -> None:
        import numpy as np

        attention.layer_norm.gamma = self._take(f"{part}.layer_norm")
        attention.queries_scale = 1.0  # T5 does not divide by the root of a head's width.
        for linear, letters in zip(attention.linear, fused, strict=True):
            linear.weight = np.concatenate([self._take(f"{part}.{kind}.{letter}") for letter in letters])

    def _feed_forward(self, ffn: Any, part: str) -> None:
        ffn.layer_norm.gamma = self._take(f"{part}.layer_norm")
        places = {"wi_0": ffn.linear_0, "wi_1": ffn.linear_0_noact} if self._shape.gated else {"wi": ffn.linear_0}
        for name, linear in (places | {"wo": ffn.linear_1}).items():
            linear.weight = self._take(f"{part}.DenseReluDense.{name}")

    def _take(self, name: str) -> Any:
        if f"{name}.weight" not in self._tensors:
            raise InputError(f"It lacks the weight {name}, which its {CONFIG} calls for. Use a complete checkpoint.")
        return self._tensors.pop(f"{name}.weight")
