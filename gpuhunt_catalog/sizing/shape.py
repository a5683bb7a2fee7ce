"""This module counts a model's parameters, and the bytes that it caches for a token, from its config."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..model.errors import UsageError
from .architectures import ARCHITECTURES, WITH_VISION, Architecture

_MOST_LAYERS = 1000


@dataclass(frozen=True, kw_only=True)
class Shape:
    """These are the sizes on which a model's memory depends."""

    hidden: int
    vocabulary: int
    longest_context: int
    heads: int
    kv_heads: int
    # The numbers of parameters, by the parts that a quantized checkpoint may treat differently.
    unquantized: int  # The embeddings, the output head and a vision tower.
    attention: int
    dense: int  # MLPs that every token passes through.
    experts: int
    narrowest_mlp: int
    full_layers: int
    sliding_layers: int
    linear_layers: int  # These have a fixed state for each request, and no cache.
    window: int
    head_values: int  # What one KV head caches for a token in one layer.
    latent: bool  # With multi-head latent attention, every GPU holds the whole cache.
    state_bytes: int  # This is the state of one linear layer for one request.
    needs_bfloat16: bool

    @property
    def parameters(self) -> int:
        """Return the number of all the parameters that are loaded."""
        return self.unquantized + self.attention + self.dense + self.experts

    @property
    def layers(self) -> int:
        """Return the number of layers."""
        return self.full_layers + self.sliding_layers + self.linear_layers


class _Config:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def __call__(self, *names: str, default: int | None = None) -> int:
        """Return the first of these sizes that the config states."""
        for name in names:
            if (value := self.values.get(name)) is not None:
                if type(value) is not int or not 0 <= value < 1e8 or (default is None and not value):
                    raise UsageError(f"{name} must be a whole number above 0, not {repr(value)[:40]}.")
                return value
        if default is None:
            raise UsageError(f"It lacks {names[0]}.")
        return default


def read_shape(config: Mapping[str, Any]) -> Shape:
    """Return the shape that a `config.json` describes. An architecture that is not known is refused."""
    kind, nested = str(config.get("model_type")), config.get("text_config")
    text = nested if kind in WITH_VISION and isinstance(nested, dict) else config
    if "model_type" not in config:
        raise UsageError("It has no model_type, so it is not the config.json of a whole model.")
    if (architecture := ARCHITECTURES.get(name := str(text.get("model_type")))) is None:
        raise UsageError(f'The architecture "{name[:60]}" cannot be sized yet. Give the memory with --gpu instead.')
    size = _Config({**architecture.defaults, **{key: value for key, value in text.items() if value is not None}})
    hidden, heads, layers = size("hidden_size"), size("num_attention_heads"), size("num_hidden_layers")
    if layers > _MOST_LAYERS:
        raise UsageError(f"It has {layers:,} layers, and the limit is {_MOST_LAYERS:,}.")
    kv_heads, head = size("num_key_value_heads", "num_attention_heads"), size("head_dim", default=0) or hidden // heads
    kinds, latent = _layer_kinds(size, architecture, layers), "kv_lora_rank" in size.values
    if latent:
        attention, head_values = _latent_attention(size), size("kv_lora_rank") + size("qk_rope_head_dim")
    else:
        attention, head_values = hidden * head * ((2 + architecture.gated_attention) * heads + 2 * kv_heads), 2 * head
    linear, state_bytes = _linear_attention(size) if kinds["linear"] else (0, 0)
    dense, experts, narrowest = _mlps(size, architecture, layers)
    tied = config.get("tie_word_embeddings", size.values.get("tie_word_embeddings"))
    vision = config.get("vision_config")
    return Shape(
        hidden=hidden,
        vocabulary=size("vocab_size"),
        longest_context=size("max_position_embeddings"),
        heads=heads,
        kv_heads=kv_heads,
        unquantized=size("vocab_size") * hidden * (1 if tied else 2)
        + (_vision_tower(_Config(vision), hidden) if isinstance(vision, dict) else 0),
        attention=attention * (layers - kinds["linear"]) + linear * kinds["linear"],
        dense=dense,
        experts=experts,
        narrowest_mlp=narrowest,
        full_layers=kinds["full"],
        sliding_layers=kinds["sliding"],
        linear_layers=kinds["linear"],
        window=size("sliding_window") if kinds["sliding"] else 0,
        head_values=max(head_values, 1),
        latent=latent,
        state_bytes=state_bytes,
        needs_bfloat16=architecture.needs_bfloat16,
    )


def _layer_kinds(size: _Config, architecture: Architecture, layers: int) -> Counter[str]:
    values = size.values
    slides = values.get("sliding_window") and values.get("use_sliding_window") is not False
    if isinstance(types := values.get("layer_types"), list) and len(types) == layers:
        # Llama 4's chunked layers are counted as full, which errs on the safe side.
        known = {"full_attention": "full", "chunked_attention": "full", "linear_attention": "linear"}
        known["sliding_attention"] = "sliding" if slides else "full"
        if unknown := set(map(str, types)) - known.keys():
            raise UsageError(f'Its layers of the kind "{min(unknown)[:60]}" cannot be sized yet.')
        return Counter(map(known.__getitem__, types))
    if "full_attention_interval" in values:
        full = layers // size("full_attention_interval")
        return Counter(full=full, linear=layers - full)
    if architecture.slides and slides:
        full = layers // size("sliding_window_pattern") if "sliding_window_pattern" in values else 0
        return Counter(full=full, sliding=layers - full)
    return Counter(full=layers)


def _latent_attention(size: _Config) -> int:
    hidden, heads, rank = size("hidden_size"), size("num_attention_heads"), size("kv_lora_rank")
    plain, rotary, value = size("qk_nope_head_dim"), size("qk_rope_head_dim"), size("v_head_dim")
    query_rank, query_width = size("q_lora_rank", default=0), heads * (plain + rotary)
    queries = query_rank * (hidden + query_width) if query_rank else hidden * query_width
    return queries + hidden * (rank + rotary) + rank * heads * (plain + value) + heads * value * hidden


def _linear_attention(size: _Config) -> tuple[int, int]:
    """Return the parameters of one gated delta-rule layer, and the bytes of its state."""
    heads, key_size = size("linear_num_value_heads"), size("linear_key_head_dim")
    keys, values = size("linear_num_key_heads") * key_size, heads * size("linear_value_head_dim")
    convolved = (2 * keys + values) * size("linear_conv_kernel_dim")
    return size("hidden_size") * (2 * keys + 3 * values + 2 * heads) + convolved, 4 * values * key_size + 2 * convolved


def _mlps(size: _Config, architecture: Architecture, layers: int) -> tuple[int, int, int]:
    """Return the parameters of the dense MLPs, those of the experts, and the width of the narrowest MLP."""
    per_width = (3 if architecture.gated_mlp else 2) * size("hidden_size")
    if not (experts := size("num_local_experts", "num_experts", "n_routed_experts", default=0)):
        return layers * per_width * size("intermediate_size"), 0, size("intermediate_size")
    width, only_dense = size("moe_intermediate_size", "intermediate_size"), size.values.get("mlp_only_layers")
    step = size("interleave_moe_layer_step", "decoder_sparse_step", default=1) or 1
    sparse = max(layers - size("first_k_dense_replace", default=0), 0) // step
    sparse -= len(only_dense) if isinstance(only_dense, list) else 0
    shared = size("n_shared_experts", default=int("intermediate_size_mlp" in size.values)) * width  # Llama 4 has one.
    shared += size("shared_expert_intermediate_size", default=0)
    dense = (layers - sparse) * size("intermediate_size_mlp", "intermediate_size", default=0) + sparse * shared
    return per_width * dense + sparse * experts * size("hidden_size"), sparse * experts * per_width * width, width


def _vision_tower(size: _Config, text_hidden: int) -> int:
    """Estimate the parameters of a vision transformer and its projector, which are a few per cent of a model."""
    width = size("embed_dim", "vt_hidden_size", "hidden_size", default=1280)
    mlp = size("vt_intermediate_size", "intermediate_size", default=4 * width)
    matrices = 3 if size.values.get("hidden_act") == "silu" or size.values.get("model_type") == "pixtral" else 2
    depth = size("depth", "vt_num_hidden_layers", "num_hidden_layers", default=32)
    merged = width * size("spatial_merge_size", default=1) ** 2
    taps = size.values.get("deepstack_visual_indexes")
    projectors = 1 + (len(taps) if isinstance(taps, list) else 0)
    return depth * width * (4 * width + matrices * mlp) + projectors * merged * (merged + text_hidden)
