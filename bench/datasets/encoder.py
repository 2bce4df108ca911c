"""BERT and MPNet sentence encoders as ONNX graphs made from the published weights.

Every passage in a batch has the same length, so there is no padding and no
attention mask.  That and 8-bit matrix products make two cores enough.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from bench.cache import Array

# Query, key, value, output and normalisation, as each architecture names them.
ATTENTION_WEIGHTS = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}
CONTRIB = "com.microsoft"


class _Graph:
    """The encoder's layers, from summed embeddings to one vector a token."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Array], quantize: bool) -> None:
        self.config = config
        self.weights = weights
        self.quantize = quantize
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, x: str, name: str) -> str:
        matrix, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]
        if not self.quantize:
            return self.node("Add", self.node("MatMul", x, matrix), bias)
        # Seven bits a weight keep AVX2's 16-bit pair sums from saturating.
        scales = np.abs(matrix).max(axis=0) / 63
        codes = np.round(matrix / scales).astype(np.int8)
        # The operator has one scale for a whole batch, so level the tokens first.
        peaks = self.node("ReduceMax", self.node("Abs", x), axes=[-1])
        levelled = self.node("Div", x, peaks)
        product = self.node("DynamicQuantizeMatMul", levelled, codes, scales, domain=CONTRIB)
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def normalize(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.node("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def layer(self, x: str, name: str) -> str:
        parts = ATTENTION_WEIGHTS[self.config["model_type"]]
        *projections, output, norm = (f"{name}.attention.{part}" for part in parts)
        attended = self.node(
            "MultiHeadAttention",
            *(self.linear(x, projection) for projection in projections),
            "",
            "",
            "attention_bias",
            num_heads=self.config["num_attention_heads"],
            domain=CONTRIB,
        )
        x = self.normalize(self.node("Add", x, self.linear(attended, output)), norm)
        hidden = self.node("Gelu", self.linear(x, f"{name}.intermediate.dense"), domain=CONTRIB)
        x = self.node("Add", x, self.linear(hidden, f"{name}.output.dense"))
        return self.normalize(x, f"{name}.output.LayerNorm")

    def serialize(self) -> bytes:
        x = self.normalize("embeddings", "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("embeddings", "attention_bias", x)
        )
        graph = helper.make_graph(self.nodes, "encoder", inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )


class Encoder:
    """Turns rows of token ids into mean-pooled unit vectors, on the calling thread."""

    def __init__(self, model: str, quantize: bool) -> None:
        self.config = json.loads(Path(hf_hub_download(model, "config.json")).read_text())
        self.weights = load_file(hf_hub_download(model, "model.safetensors"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = _Graph(self.config, self.weights, quantize).serialize()
        self.session = onnxruntime.InferenceSession(graph, options)

    def _position_terms(self, length: int) -> tuple[Array, Array]:
        """Return what is added to the word embeddings, and to the attention scores."""
        positions = self.weights["embeddings.position_embeddings.weight"]
        if self.config["model_type"] == "bert":
            first_segment = self.weights["embeddings.token_type_embeddings.weight"][0]
            shape = (1, self.config["num_attention_heads"], length, length)
            return positions[:length] + first_segment, np.zeros(shape, np.float32)
        # MPNet buckets offsets by sign and size: exactly below 8, then two a doubling.
        offsets = np.arange(length) - np.arange(length)[:, None]
        sizes = np.abs(offsets)
        coarse = np.minimum(2 + (2 * np.log2(np.maximum(sizes, 8))).astype(int), 15)
        buckets = 16 * (offsets > 0) + np.where(sizes < 8, sizes, coarse)
        bias = self.weights["encoder.relative_attention_bias.weight"][buckets]
        return positions[2 : length + 2], np.ascontiguousarray(bias.transpose(2, 0, 1)[None])

    def __call__(self, tokens: Array) -> Array:
        positions, bias = self._position_terms(tokens.shape[1])
        embeddings = self.weights["embeddings.word_embeddings.weight"][tokens] + positions
        (states,) = self.session.run(None, {"embeddings": embeddings, "attention_bias": bias})
        pooled: Array = states.mean(axis=1)
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        return pooled
