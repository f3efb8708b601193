"""From an ONNX file to a Relax module, and what that module takes, gives and computes in."""

import io
import re
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass

import onnx
import onnx.inliner
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from folding import fold_constants
from lineage import Names, name_variables, watching_importer
from request import RefusalError, Request, refusing, summary

# The importer goes by an operator's name alone, so it would take a stranger for its namesake.
DOMAINS = ("", "ai.onnx", "com.microsoft")
PRECISIONS = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "uint8": "int8"}


@dataclass(frozen=True)
class Imported:
    module: tvm.IRModule
    # In the order of `main`, under the file's own names, which the importer changes.
    inputs: list[dict[str, object]]
    outputs: list[dict[str, object]]
    names: Names


def fix_inputs(graph: onnx.GraphProto, shapes: dict[str, list[int]]) -> list[str]:
    """Give the inputs their shapes, and return their names."""
    # A weight that is also listed as an input is one only if it will be fed.
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name in shapes:
            del graph.initializer[index]
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    for value in inputs:
        element = value.type.tensor_type.elem_type
        if element in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise RefusalError(f"input {value.name!r} is no tensor of numbers; use --backend ort")
        if value.name in shapes:
            value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, shapes[value.name]))
    return [value.name for value in inputs]


def convert(model: onnx.ModelProto, shapes: dict[str, list[int]]) -> tvm.IRModule:
    strangers = {f"{n.domain}.{n.op_type}" for n in model.graph.node if n.domain not in DOMAINS}
    if strangers:
        raise RefusalError(f"TVM has no {', '.join(sorted(strangers))}; use another --backend")
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            return from_onnx(model, shapes)
    except Exception as error:
        # Only what the importer prints says which operator it failed on.
        operator = re.search(r"Error converting operator (\w+)", printed.getvalue())
        what = f"a {operator[1]} node" if operator else "the model"
        raise RefusalError(
            f"TVM cannot import {what}: {summary(error).rstrip('. ')}; use another --backend"
        ) from error


def port(name: str, declared: tvm.ir.Type) -> dict[str, object]:
    if not isinstance(declared, relax.TensorType):
        raise RefusalError(f"TVM does not make a plain tensor of {name!r}; use another --backend")
    sizes = getattr(declared.shape, "values", [None] * max(declared.ndim, 0))
    shape = [size.value if isinstance(size, tvm.tirx.IntImm) else -1 for size in sizes]
    return {"name": name, "type": str(declared.dtype), "shape": shape}


def import_model(request: Request) -> Imported:
    with refusing("the onnx package cannot read the model", "upgrade it, or check the file"):
        model = onnx.load(request.model, format="protobuf")
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
    input_names = fix_inputs(model.graph, request.shapes)
    fold_constants(model)
    with watching_importer() as importers:
        module = convert(model, request.shapes)

    main = module["main"]
    output_names = [value.name for value in model.graph.output]
    results = main.ret_ty.fields if len(output_names) > 1 else [main.ret_ty]
    return Imported(
        module,
        [port(name, value.ty) for name, value in zip(input_names, main.params, strict=True)],
        [port(name, result) for name, result in zip(output_names, results, strict=True)],
        name_variables(module, importers),
    )


def count_kernels(module: tvm.IRModule) -> Counter[str]:
    """Convolutions and matrix products, by the precision of their operands."""
    counts: Counter[str] = Counter()

    def visit(value: relax.Expr) -> None:
        name = getattr(value.op, "name", "") if isinstance(value, relax.Call) else ""
        if name.startswith(("relax.nn.conv", "relax.nn.attention", "relax.matmul")):
            dtype = str(value.args[0].ty.dtype)
            counts[PRECISIONS.get(dtype, dtype)] += 1

    relax.analysis.post_order_visit(module["main"], visit)
    return counts


def computed_precision(written: str, kernels: Counter[str]) -> str:
    """TVM computes in the types of the graph, so between Q and DQ nodes it uses floats."""
    if written in kernels:
        return written
    if kernels:
        return kernels.most_common(1)[0][0]
    return "fp32" if written == "int8" else written
