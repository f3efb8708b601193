"""Work out a graph's small constants ahead.

TVM's importer takes little shape arithmetic, and its own folding compiles a kernel for each step.
"""

import math
from contextlib import suppress

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

# Enough for shapes, indices and vectors of channels. TVM folds larger constants itself.
MOST_ELEMENTS = 4096


def known_shape(declared: onnx.TypeProto | None) -> list[int] | None:
    if declared is None or not declared.tensor_type.HasField("shape"):
        return None
    dims = declared.tensor_type.shape.dim
    sizes = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in dims]
    return sizes if min(sizes, default=0) >= 0 else None


def is_small(declared: onnx.TypeProto | None) -> bool:
    shape = known_shape(declared)
    return shape is not None and math.prod(shape) <= MOST_ELEMENTS


class Folder:
    """Follows the types of all values and the contents of the small constant ones."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.types = {value.name: value.type for value in model.graph.input}
        self.constants: dict[str, onnx.TensorProto] = {}
        self.made: list[onnx.TensorProto] = []
        for tensor in model.graph.initializer:
            self.learn(tensor)

    def learn(self, tensor: onnx.TensorProto) -> None:
        self.types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if is_small(self.types[tensor.name]):
            self.constants[tensor.name] = tensor

    def fold(self, node: onnx.NodeProto) -> bool:
        """Return whether constants were made that take the place of the node."""
        # A node that ONNX cannot infer or evaluate is left for TVM to judge.
        with suppress(Exception):
            self.infer(node)
            if (feeds := self.feeds(node)) is not None:
                # Given a bare node, the evaluator would take it to be of the newest opset.
                inputs = [helper.make_empty_tensor_value_info(name) for name in feeds]
                outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
                graph = helper.make_graph([node], "node", inputs, outputs)
                arrays = ReferenceEvaluator(graph, opsets=self.opsets).run(None, feeds)
                tensors = [self.to_tensor(*pair) for pair in zip(node.output, arrays, strict=True)]
                for tensor in tensors:
                    self.learn(tensor)
                self.made += tensors
                return True
        return False

    def infer(self, node: onnx.NodeProto) -> None:
        schema = onnx.defs.get_schema(node.op_type, self.opsets[node.domain], node.domain)
        types = {name: self.types[name] for name in node.input if name}
        data = {name: self.constants[name] for name in types if name in self.constants}
        imports = [helper.make_opsetid(*entry) for entry in self.opsets.items()]
        self.types |= shape_inference.infer_node_outputs(
            schema, node, types, data, opset_imports=imports
        )

    def feeds(self, node: onnx.NodeProto) -> dict[str, NDArray[np.generic]] | None:
        inputs = [name for name in node.input if name]
        if node.op_type in ("Shape", "Size"):
            shape = known_shape(self.types[inputs[0]])
            return None if shape is None else {inputs[0]: np.broadcast_to(np.int8(0), shape)}
        if (
            node.op_type.startswith(("Random", "Bernoulli", "Multinomial", "Dropout"))
            or any(attribute.HasField("g") for attribute in node.attribute)
            or not all(name in self.constants for name in inputs)
            or not all(is_small(self.types.get(name)) for name in node.output)
        ):
            return None
        return {name: numpy_helper.to_array(self.constants[name]) for name in inputs}

    def to_tensor(self, name: str, array: object) -> onnx.TensorProto:
        declared = self.types[name].tensor_type.elem_type
        dtype = helper.tensor_dtype_to_np_dtype(declared)
        return numpy_helper.from_array(np.asarray(array, dtype), name)

    def split_normalisation(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        """Mul and Add for a batch normalisation with constant statistics; else the node."""
        if (node.op_type, len(node.input), len(node.output)) != ("BatchNormalization", 5, 1):
            return [node]
        data, *parameters = node.input
        shape = known_shape(self.types.get(data))
        if not shape or not all(name in self.constants for name in parameters):
            return [node]
        # In a narrower type, a large mean would cancel badly.
        if self.types[data].tensor_type.elem_type != onnx.TensorProto.FLOAT:
            return [node]
        settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if settings.get("training_mode") or not settings.get("spatial", 1):
            return [node]
        gamma, beta, mean, variance = (
            numpy_helper.to_array(self.constants[name])
            .astype(np.float64)
            .reshape(-1, *[1] * (len(shape) - 2))
            for name in parameters
        )
        factor = gamma / np.sqrt(variance + settings.get("epsilon", 1e-5))
        scale, shift, scaled = (
            f"{node.output[0]}\n{part}" for part in ("scale", "shift", "scaled")
        )
        self.made += [
            numpy_helper.from_array(factor.astype(np.float32), scale),
            numpy_helper.from_array((beta - mean * factor).astype(np.float32), shift),
        ]
        return [
            helper.make_node("Mul", [data, scale], [scaled]),
            helper.make_node("Add", [scaled, shift], node.output),
        ]


def fold_constants(model: onnx.ModelProto) -> None:
    """Turn into initialisers the small values that follow from constants and fixed shapes."""
    folder = Folder(model)
    kept = []
    for node in model.graph.node:
        if not folder.fold(node):
            kept += folder.split_normalisation(node)
    model.graph.initializer.extend(folder.made)
    del model.graph.node[:]
    model.graph.node.extend(kept)
