"""Rewrites the published ONNX files into the forms that run fastest on a CPU."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Arrays = dict[str, np.ndarray]


def _attributes(node: onnx.NodeProto) -> dict:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _fold_weights(path: Path) -> tuple[list[onnx.NodeProto], Arrays]:
    """The graph's computing nodes, and its block-quantised weights expanded to float32."""
    graph = onnx.load(path).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (weights[name] for name in node.input)
            axis, size = (_attributes(node)[key] for key in ("axis", "block_size"))
            block = np.arange(values.shape[axis]) // size
            centred = values.astype(np.float32) - zeros.take(block, axis)
            weights[node.output[0]] = centred * scales.take(block, axis)
        elif node.op_type == "Reshape" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        else:
            nodes.append(node)
    return nodes, weights


def _serialise(nodes: list[onnx.NodeProto], weights: Arrays, inputs: list, outputs: list) -> np.ndarray:
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items() if name in used]
    graph = helper.make_graph(nodes, "crcstream", inputs, outputs, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return np.frombuffer(model.SerializeToString(), np.uint8)


def float_graph(path: Path, outputs: list[str]) -> np.ndarray:
    """The published graph with float32 weights, taking a picture (1, 3, height, width) of any size."""
    nodes, weights = _fold_weights(path)
    picture = helper.make_tensor_value_info(nodes[0].input[0], TensorProto.FLOAT, [1, 3, "height", "width"])
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    return _serialise(nodes, weights, [picture], results)


def integer_product(weights: np.ndarray, signed: bool) -> np.ndarray:
    """A graph for (x - 128) @ weights in exact int32, with x uint8 (n, k) and weights int8 (k, m)."""
    stored = weights if signed else (weights.astype(np.int16) + 128).astype(np.uint8)
    constants = {
        "w": stored,
        "x0": np.array(128, np.uint8),
        "w0": np.array(0 if signed else 128, stored.dtype),
    }
    return _serialise(
        [helper.make_node("MatMulInteger", ["x", "w", "x0", "w0"], ["y"])],
        constants,
        [helper.make_tensor_value_info("x", TensorProto.UINT8, ["n", len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
    )


@dataclass
class _Layer:
    """prelu(weights @ x + bias), with weights (outputs, inputs) and batch normalisation folded in."""

    weights: np.ndarray
    bias: np.ndarray
    stride: int = 1
    slope: np.ndarray | None = None


def _sface_layers(path: Path) -> list[_Layer]:
    nodes, weights = _fold_weights(path)
    layers: list[_Layer] = []
    for node in nodes:
        values = [weights[name] for name in node.input[1:] if name in weights]
        if node.op_type == "Conv":
            kernel: np.ndarray = values[0].transpose(0, 2, 3, 1).reshape(len(values[0]), -1)
            layers.append(_Layer(kernel, np.zeros(len(kernel)), _attributes(node)["strides"][0]))
        elif node.op_type == "PRelu":
            layers[-1].slope = values[0].ravel()
        elif node.op_type == "BatchNormalization":
            gamma, beta, mean, variance = values
            gain = gamma / np.sqrt(variance + _attributes(node)["epsilon"])
            shift = beta - mean * gain
            if layers[-1].slope is None:
                layers[-1].weights = layers[-1].weights * gain[:, None]
                layers[-1].bias = layers[-1].bias * gain + shift
        elif node.op_type == "Gemm":
            # The normalisation just before it follows an activation, so it folds forward instead.
            kernel = values[0].reshape(len(values[0]), len(gain), -1).transpose(0, 2, 1)
            layers.append(
                _Layer((kernel * gain).reshape(len(kernel), -1), values[1] + (kernel @ shift).sum(1))
            )
    # The graph starts with (pixel - 127.5) / 128; the integer product subtracts 128.
    layers[0].weights = layers[0].weights / 128
    layers[0].bias = layers[0].bias + layers[0].weights.sum(1) / 2
    return layers


def sface_stages(path: Path, signed: bool) -> Arrays:
    """SFace as stages: an 8-bit matrix product, then in all but the last two a 3x3 depthwise filter.

    `graph{i}` is the product. `terms{i}` (rows, channels) holds its scale, bias and PReLU slope, then the
    filter's bias, slope and nine taps.
    """
    layers = _sface_layers(path)
    products = [*layers[:-1:2], layers[-1]]
    filters = layers[1:-1:2]
    arrays = {"strides": np.array([layer.stride for layer in filters])}
    for index, layer in enumerate(products):
        scale = np.abs(layer.weights).max(axis=1) / 127
        arrays[f"graph{index}"] = integer_product(np.rint(layer.weights.T / scale).astype(np.int8), signed)
        terms = [scale, layer.bias, layer.slope]
        if index < len(filters):
            terms += [filters[index].bias, filters[index].slope, *filters[index].weights.T]
        arrays[f"terms{index}"] = np.array([term for term in terms if term is not None], np.float32)
    return arrays
