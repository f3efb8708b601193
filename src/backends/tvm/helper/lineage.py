"""Which of the ONNX graph's values each kernel computes.

TVM keeps no names through its import and its fusion, so the values are followed by identity. That
leans on TVM's insides. Where they have changed, the kernels go without nodes and the model still
compiles.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import tvm
from tvm import relax
from tvm.relax.frontend.onnx import onnx_frontend

# The ONNX values that each of the module's variables holds.
Names = dict[relax.Var, list[str]]
# Equal for two expressions that apply the same functions to the same operands.
Numbers = dict[relax.Var, int]


@dataclass(frozen=True)
class Call:
    symbol: str
    values: list[str]
    type: str  # of the operand of its product, or else of its first step


@contextmanager
def watching_importer() -> Iterator[list[Any]]:
    """Collect the importers that are made meanwhile, which know the expression of each value."""
    made: list[Any] = []
    importer = getattr(onnx_frontend, "ONNXGraphImporter", None)
    if importer is None:
        yield made
        return

    def make(*arguments: object, **keywords: object) -> object:
        made.append(importer(*arguments, **keywords))
        return made[-1]

    onnx_frontend.ONNXGraphImporter = make
    try:
        yield made
    finally:
        onnx_frontend.ONNXGraphImporter = importer


def bindings_of(function: relax.Function) -> list[relax.Binding]:
    return [binding for block in function.body.blocks for binding in block.bindings]


def name_variables(module: tvm.IRModule, importers: list[Any]) -> Names:
    names: Names = {}
    with suppress(Exception):
        by_expression = defaultdict(list)
        for name, expression in importers[0]._nodes.items():
            if isinstance(expression, relax.Call | relax.Var):
                by_expression[expression].append(name)
        for binding in bindings_of(module["main"]):
            names[binding.var] = by_expression[binding.value] + by_expression[binding.var]
            # Later passes keep only one of two variables that are the same.
            if isinstance(binding.value, relax.Var) and binding.value in names:
                names[binding.var] = names[binding.value]
            # A node with several results is one call, whose parts are then picked out.
            elif isinstance(binding.value, relax.TupleGetItem):
                names.get(binding.value.tuple_value, []).extend(names[binding.var])
    return names


class Numbering:
    """Gives one number to expressions that compute the same, whatever their variables."""

    def __init__(self) -> None:
        self.known: dict[Hashable, int] = {}

    def of(self, value: relax.Expr, scope: Numbers) -> int:
        key: Hashable
        if isinstance(value, relax.Var) and value in scope:
            return scope[value]
        if isinstance(value, relax.Call):
            key = (self.of(value.op, scope), *(self.of(each, scope) for each in value.args))
        elif isinstance(value, relax.Tuple):
            key = ("tuple", *(self.of(each, scope) for each in value.fields))
        elif isinstance(value, relax.TupleGetItem):
            key = ("item", self.of(value.tuple_value, scope), value.index)
        elif isinstance(value, relax.ShapeExpr):
            key = str(value)
        else:
            key = value.name_hint if isinstance(value, relax.GlobalVar) else value
        return self.known.setdefault(key, len(self.known))


def kernel_of(value: relax.Expr) -> str | None:
    """The name of the loop nest that the expression calls."""
    is_call = isinstance(value, relax.Call) and getattr(value.op, "name", "") == "relax.call_tir"
    return str(value.args[0].name_hint) if is_call else None


def operand_type(steps: list[relax.Expr]) -> str:
    kernels = [step for step in steps if kernel_of(step)]
    products = [step for step in kernels if str(kernel_of(step)).startswith(("conv", "matmul"))]
    operands = [operand for step in (products or kernels)[:1] for operand in step.args[1].fields]
    return str(getattr(operands[0].ty, "dtype", "")) if operands else ""


def name_steps(function: relax.Function, names: Names) -> Names:
    """Of the steps that a node becomes only the last is named. The others go by their reader."""
    named = dict(names)
    for binding in reversed(bindings_of(function)):
        for operand in relax.analysis.free_vars(binding.value):
            named[operand] = named.get(operand) or named.get(binding.var, [])
    return named


def follow_calls(plain: tvm.IRModule, grouped: tvm.IRModule, names: Names) -> Iterator[Call]:
    numbering = Numbering()
    values: dict[int, list[list[str]]] = defaultdict(list)
    scope = {each: numbering.of(index, {}) for index, each in enumerate(plain["main"].params)}
    for binding in bindings_of(plain["main"]):
        scope[binding.var] = numbering.of(binding.value, scope)
        if kernel_of(binding.value):
            values[scope[binding.var]].append(names.get(binding.var, []))

    def take(value: relax.Expr, number: int) -> list[str]:
        return values[number].pop(0) if kernel_of(value) and values[number] else []

    scope = {each: numbering.of(index, {}) for index, each in enumerate(grouped["main"].params)}
    for binding in bindings_of(grouped["main"]):
        value = binding.value
        if not (isinstance(value, relax.Call) and isinstance(value.op, relax.GlobalVar)):
            scope[binding.var] = numbering.of(value, scope)
            if symbol := kernel_of(value):
                yield Call(symbol, take(value, scope[binding.var]), operand_type([value]))
            continue
        group = grouped[value.op]
        operands = [numbering.of(each, scope) for each in value.args]
        inner = dict(zip(group.params, operands, strict=True))
        computed = []
        for step in bindings_of(group):
            inner[step.var] = numbering.of(step.value, inner)
            computed += take(step.value, inner[step.var])
        scope[binding.var] = numbering.of(group.body.body, inner)
        steps = [step.value for step in bindings_of(group)]
        yield Call(value.op.name_hint, list(dict.fromkeys(computed)), operand_type(steps))


def list_calls(plain: tvm.IRModule, grouped: tvm.IRModule, names: Names) -> list[Call]:
    """The kernels that `main` calls, from the module just before and just after `FuseOps`."""
    with suppress(Exception):
        # With a branch, the order of the calls depends on the data.
        if not any(isinstance(each.value, relax.If) for each in bindings_of(plain["main"])):
            return list(follow_calls(plain, grouped, name_steps(plain["main"], names)))
    return []
