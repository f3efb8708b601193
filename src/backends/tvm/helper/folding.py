"""Work out a graph's shape arithmetic ahead, since TVM's importer takes little of it."""

import math
from contextlib import suppress

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

# Enough for shapes, indices and scales. TVM folds larger constants itself.
MOST_ELEMENTS = 1024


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
        for tensor in model.graph.initializer:
            self.learn(tensor)

    def learn(self, tensor: onnx.TensorProto) -> None:
        self.types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if is_small(self.types[tensor.name]):
            self.constants[tensor.name] = tensor

    def fold(self, node: onnx.NodeProto) -> list[onnx.TensorProto]:
        """The constants that can take the place of the node; none if it has to stay."""
        # A node that ONNX cannot infer or evaluate is left for TVM to judge.
        with suppress(Exception):
            self.infer(node)
            if (feeds := self.feeds(node)) is not None:
                arrays = ReferenceEvaluator(node, opsets=self.opsets).run(None, feeds)
                tensors = [self.to_tensor(*pair) for pair in zip(node.output, arrays, strict=True)]
                for tensor in tensors:
                    self.learn(tensor)
                return tensors
        return []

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


def fold_shapes(model: onnx.ModelProto) -> None:
    """Turn into initialisers the small values that follow from constants and fixed shapes."""
    folder = Folder(model)
    folded = []
    for index, node in enumerate(model.graph.node):
        if tensors := folder.fold(node):
            model.graph.initializer.extend(tensors)
            folded.append(index)
    for index in reversed(folded):
        del model.graph.node[index]
