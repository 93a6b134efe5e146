"""A keras-hub backbone, with a second way through its weights that suits a CPU."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
from keras import ops

from kmatch.errors import one_of
from kmatch.layers.part import Part
from kmatch.layers.rows import TokenDropout
from kmatch.match import Tensor

_tanh_gelu = functools.partial(ops.gelu, approximate=True)

ACTIVATIONS = {
    "gelu": functools.partial(ops.gelu, approximate=False),
    "gelu_fast": _tanh_gelu,
    "gelu_new": _tanh_gelu,
    "gelu_pytorch_tanh": _tanh_gelu,
    "relu": ops.relu,
    "silu": ops.silu,
    "swish": ops.silu,
}
"""By the names that Hugging Face configs use."""


@dataclass(frozen=True)
class Architecture:
    """The shape of a transformer. `family` is the `model_type` of its config.json."""

    family: str
    vocabulary_size: int
    positions: int
    segments: int
    layers: int
    heads: int
    width: int
    inner_width: int
    activation: str
    epsilon: float
    dropout: float


class Block(NamedTuple):
    """The layers of one transformer block, in the order in which they run."""

    query: Any
    key: Any
    value: Any
    mix: Any
    mix_norm: Any
    expand: Any
    contract: Any
    norm: Any


class Transformer(Part):
    """Gives the final state of each token of a sequence.

    Padded batches go through the backbone itself. Packed ones use its weights in plain matrix
    products over real tokens only, since TensorFlow runs its einsums slowly on a CPU.

    Each model family has a subclass, in `kmatch.hub.families`.
    """

    backbone: Any

    def __init__(self, architecture: Architecture, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.architecture = architecture
        self.add_backbone(
            vocabulary_size=architecture.vocabulary_size,
            num_layers=architecture.layers,
            num_heads=architecture.heads,
            hidden_dim=architecture.width,
            intermediate_dim=architecture.inner_width,
            dropout=architecture.dropout,
            max_sequence_length=architecture.positions,
            dtype=self.dtype_policy,
        )
        self.use_pooler(False)
        # The backbones take neither of these as an argument.
        activation = ACTIVATIONS[one_of("activation", architecture.activation, ACTIVATIONS)]
        self.backbone.embeddings_layer_norm.epsilon = architecture.epsilon
        for block in self.blocks():
            block.expand.activation = activation
            block.mix_norm.epsilon = block.norm.epsilon = architecture.epsilon
        self.dropout = TokenDropout(architecture.dropout, dtype=self.dtype_policy)
        self.built = True

    @property
    def trainable(self) -> bool:
        return super().trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        keras.layers.Layer.trainable.fset(self, value)
        self.use_pooler(self._pooler_is_used)

    def use_pooler(self, used: bool) -> None:
        """Says whether a head reads the pooler. If not, it has no gradient and stays frozen."""
        self._pooler_is_used = used
        self.pooler.trainable = used and self.trainable

    def add_backbone(self, **sizes: Any) -> None:
        """Sets `backbone`, given the arguments that keras-hub's backbones share."""
        raise NotImplementedError

    def run_backbone(self, inputs: dict[str, Tensor], segments: Tensor, training: bool) -> Tensor:
        """`[batch, length, width]` states, given `token_ids` and `padding_mask`."""
        raise NotImplementedError

    @property
    def pooler(self) -> keras.layers.Dense:
        """Turns the state of `[CLS]` into what a Hugging Face classifier reads."""
        raise NotImplementedError

    @property
    def position_table(self) -> keras.Variable:
        """`[positions, width]`."""
        raise NotImplementedError

    @property
    def segment_embedding(self) -> keras.layers.Embedding | None:
        """The layer that tells a pair's texts apart, if the family has one."""
        return None

    def blocks(self) -> list[Block]:
        """Each block's layers. keras-hub has no public names for them."""
        return [
            Block(
                layer._self_attention_layer.query_dense,
                layer._self_attention_layer.key_dense,
                layer._self_attention_layer.value_dense,
                layer._self_attention_layer.output_dense,
                layer._self_attention_layer_norm,
                layer._feedforward_intermediate_dense,
                layer._feedforward_output_dense,
                layer._feedforward_layer_norm,
            )
            for layer in self.backbone.transformer_layers
        ]

    def call(
        self,
        ids: Tensor,
        real: Tensor,
        second: Tensor,
        packed: bool = False,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """`[batch, length, width]` states, undefined but finite at padding, and `[CLS]`'s alone.

        Args:
            ids: `[batch, length]` token ids.
            real: `[batch, length]`, false for padding. Each row starts with a real token.
            second: `[batch, length]`, true in the second segment.
            packed: Whether shapes may depend on values.
            training: Whether to apply dropout.
        """
        segments = ops.cast(second, "int32") * int(self.architecture.segments > 1)
        if packed:
            return self._packed_states(ids, real, segments, training)
        inputs = {"token_ids": ids, "padding_mask": ops.cast(real, "int32")}
        states = self.run_backbone(inputs, segments, training)
        return states, states[:, 0]

    def _packed_states(
        self, ids: Tensor, real: Tensor, segments: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        drop = functools.partial(self.dropout, training=training)
        heads, width = self.architecture.heads, self.architecture.width
        layout = _Layout(real, heads)
        penalty = ops.cast(layout.penalty, self.compute_dtype)
        x = self.backbone.token_embedding(layout.pack(ids))
        x += ops.take(self.position_table, layout.columns, axis=0)
        if self.segment_embedding is not None:
            x += self.segment_embedding(layout.pack(segments))
        x = drop(_normalize(self.backbone.embeddings_layer_norm, x))

        def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            scores = ops.einsum("bhqw,bhkw->bhqk", query * (width // heads) ** -0.5, key)
            return ops.matmul(drop(ops.softmax(scores + penalty)), value)

        def finish(block: Block, x: Tensor, mixed: Tensor) -> Tensor:
            x = _normalize(block.mix_norm, x + drop(_dense(block.mix, mixed)))
            return _normalize(block.norm, x + drop(self._feed_forward(block, x)))

        for block in self.blocks():
            query, key, value = (layout.by_head(_dense(layer, x)) for layer in block[:3])
            before, x = x, finish(block, x, layout.by_token(attend(query, key, value)))
        # The last block again, for [CLS] alone. A graph that reads nothing else skips the rest.
        first = ops.take(before, layout.rows[:, 0], axis=0)
        query = ops.reshape(_dense(block.query, first), [-1, heads, 1, width // heads])
        first = finish(block, first, ops.reshape(attend(query, key, value), [-1, width]))
        return ops.take(x, layout.rows, axis=0), first

    def _feed_forward(self, block: Block, x: Tensor) -> Tensor:
        if self.architecture.activation != "gelu":
            return _dense(block.contract, block.expand.activation(_dense(block.expand, x)))
        # gelu(z) = c * u * erfc(u) for u = c * z, and c is cheapest to apply where x is narrow.
        c = -(0.5**0.5)
        u = ops.add(ops.matmul(x * c, block.expand.kernel), block.expand.bias * c)
        return ops.add(ops.matmul(u * ops.erfc(u), block.contract.kernel) * c, block.contract.bias)


class _Layout:
    """Moves between `[tokens, width]` and attention's `[batch, heads, length, head width]`.

    Each way is one gather, which pads and transposes at once.
    """

    def __init__(self, real: Tensor, heads: int) -> None:
        length = ops.shape(real)[1]
        flat = ops.reshape(real, [-1])
        self.heads = heads
        self.places = ops.nonzero(flat)[0]
        self.columns = self.places % length
        self.rows = ops.reshape(ops.cumsum(ops.cast(flat, "int32")) - 1, ops.shape(real))
        # Far below any score, yet finite in float16.
        self.penalty = ops.where(real, 0.0, -3e4)[:, None, None]
        each_head = ops.arange(heads)
        self._to_heads = self.rows[:, None] * heads + each_head[:, None]
        first_head = (self.places - self.columns) * heads + self.columns
        self._to_tokens = first_head[:, None] + each_head * length

    def pack(self, padded: Tensor) -> Tensor:
        return ops.take(ops.reshape(padded, [-1]), self.places, axis=0)

    def by_head(self, x: Tensor) -> Tensor:
        return ops.take(ops.reshape(x, [-1, x.shape[-1] // self.heads]), self._to_heads, axis=0)

    def by_token(self, x: Tensor) -> Tensor:
        tokens = ops.take(ops.reshape(x, [-1, x.shape[-1]]), self._to_tokens, axis=0)
        return ops.reshape(tokens, [-1, self.heads * x.shape[-1]])


def _dense(layer: Any, x: Tensor) -> Tensor:
    """A dense or einsum layer, less its activation, as one matrix product."""
    kernel = ops.reshape(layer.kernel, [x.shape[-1], -1])
    return ops.add(ops.matmul(x, kernel), ops.reshape(layer.bias, [-1]))


def _normalize(layer: keras.layers.LayerNormalization, x: Tensor) -> Tensor:
    """What the layer gives, in fewer passes over memory."""
    centred = ops.cast(x, "float32")
    centred -= ops.mean(centred, axis=1, keepdims=True)
    scale = ops.rsqrt(ops.mean(ops.square(centred), axis=1, keepdims=True) + layer.epsilon)
    return ops.cast(ops.add(centred * scale * layer.gamma, layer.beta), x.dtype)
