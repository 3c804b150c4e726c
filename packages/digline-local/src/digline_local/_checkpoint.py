"""Reading a T5 checkpoint in the Hugging Face layout."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from digline.core import InputError

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"

_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_new": "GELUTanh", "silu": "SWISH", "swish": "SWISH"}
_SUPPORTED = "Use a T5 model with safetensors weights, such as google/flan-t5-base."


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """What `config.json` says. `activation` is the name of a CTranslate2 `Activation`."""

    encoder_layers: int
    decoder_layers: int
    heads: int
    gated: bool
    activation: str
    tied: bool
    scales_output: bool
    max_distance: int
    epsilon: float
    start_id: int
    end_id: int
    positions: int

    @classmethod
    def read(cls, path: Path) -> Self:
        config = _read_json(path)
        if config.get("model_type") != "t5":
            raise InputError(
                f"Its architecture is {config.get('model_type')!r}, and only T5 runs embedded. {_SUPPORTED} "
                "Any other can be served and named as openai:MODEL@BASE_URL."
            )
        kinds = config.get("architectures") or ["T5ForConditionalGeneration"]
        if not {"T5ForConditionalGeneration", "T5WithLMHeadModel"}.intersection(kinds):
            raise InputError(f"Its architecture is {kinds[0]}, which writes no text. {_SUPPORTED}")
        feed_forward = config.get("feed_forward_proj", "relu")
        # In T5's configuration, "gated-gelu" means the tanh approximation and "gelu" the exact function.
        implied = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-")
        activation = config.get("dense_act_fn", implied)
        if activation not in _ACTIVATIONS:
            raise InputError(f"Its activation {activation!r} is not one of {', '.join(_ACTIVATIONS)}. {_SUPPORTED}")
        tied = config.get("tie_word_embeddings", True)
        return cls(
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            heads=config["num_heads"],
            gated=feed_forward.startswith("gated-"),
            activation=_ACTIVATIONS[activation],
            tied=tied,
            scales_output=config.get("scale_decoder_outputs", tied),
            max_distance=config.get("relative_attention_max_distance", 128),
            epsilon=config.get("layer_norm_epsilon", 1e-6),
            start_id=config.get("decoder_start_token_id", 0),
            end_id=config.get("eos_token_id", 1),
            positions=config.get("n_positions", 0),
        )


def missing(file: str) -> InputError:
    return InputError(f"It has no {file}. {_SUPPORTED} It needs {CONFIG}, {TOKENIZER} and all of its weights.")


def present(folder: Path, file: str) -> Path:
    if not (folder / file).is_file():
        raise missing(file)
    return folder / file


def shards(index: Path) -> list[str]:
    """The files that a sharded checkpoint's index names."""
    names = sorted(set(_read_json(index)["weight_map"].values()))
    for name in names:
        if Path(name).name != name:
            raise InputError(f"Its {INDEX} names {name!r}, which is not a file beside it.")
    return names


def read_tensors(folder: Path) -> dict[str, Any]:
    """Every weight by name, as a float32 array."""
    sharded = (folder / INDEX).is_file() and not (folder / WEIGHTS).is_file()
    files = shards(folder / INDEX) if sharded else [WEIGHTS]
    return {name: tensor for file in files for name, tensor in _tensors_in(present(folder, file))}


def _tensors_in(path: Path) -> Iterable[tuple[str, Any]]:
    import numpy as np
    from safetensors import deserialize

    # Read as bytes, because numpy has no bfloat16. It is the upper half of a float32.
    for name, stored in deserialize(path.read_bytes()):  # type: ignore[no-untyped-call]
        kind, data = stored["dtype"], stored["data"]
        values: Any
        if kind == "BF16":
            values = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
        elif kind in ("F16", "F32", "F64"):
            values = np.frombuffer(data, f"<f{int(kind[1:]) // 8}").astype(np.float32, copy=False)
        else:
            raise InputError(f"Its weight {name} is stored as {kind}. Use a checkpoint that is not quantised.")
        if not np.isfinite(values).all():
            raise InputError(f"Its weight {name} holds values that are not finite. Use an undamaged checkpoint.")
        yield name, values.reshape(stored["shape"])


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise InputError(f"Its {path.name} is not a JSON object ({error}). Restore the file.") from None
