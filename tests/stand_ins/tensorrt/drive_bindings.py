"""Build, load and run an engine with NVIDIA's bindings, on the stand-in for their library.

Each step names the method of infermeter's declarations that the bindings must reach. The last line
of the output is JSON with the slot at which each was reached. The current folder holds the models.
"""

import ctypes
import json
import os
import sys
from array import array
from contextlib import contextmanager
from functools import reduce
from importlib import import_module
from pathlib import Path

LOG = Path(os.environ["STAND_IN_TENSORRT_LOG"])
MAJOR = int(sys.argv[1])
# The stand-in comes first, since it needs a newer C++ library than the bindings would load.
LIBRARY = ctypes.CDLL(f"libnvinfer.so.{MAJOR}")
trt = import_module("tensorrt_bindings")
slots = {}


@contextmanager
def reaches(*methods):
    """Each is a method's name, and then any of its arguments that are to be checked."""
    LOG.write_text("")
    yield
    calls = [line.split() for line in LOG.read_text().splitlines()]
    for name, *arguments in map(str.split, methods):
        found = [
            call for call in calls if call[0] == name and call[2:][: len(arguments)] == arguments
        ]
        assert found, f"{name} {arguments} is not among {calls}"
        slots[name] = int(found[0][1])


def logged(line):
    return line in LOG.read_text().splitlines()


class Logger(trt.ILogger):
    def __init__(self):
        trt.ILogger.__init__(self)
        self.messages = []

    def log(self, severity, message):
        self.messages.append((severity, message))


class Profiler(trt.IProfiler):
    def __init__(self):
        trt.IProfiler.__init__(self)
        self.layers = []

    def report_layer_time(self, name, ms):
        self.layers.append((name, ms))


class Allocator(trt.IOutputAllocator):
    def __init__(self):
        trt.IOutputAllocator.__init__(self)
        self.memory = array("q", [-1] * 4)
        self.calls = []

    def reallocate_output_async(self, name, current, size, alignment, stream):
        self.calls.append((name, size, alignment, stream))
        return self.memory.buffer_info()[0]

    def notify_shape(self, name, shape):
        self.calls.append((name, tuple(shape)))


def check_enums():
    LIBRARY.declared_enums.restype = ctypes.c_char_p
    for name, number in json.loads(LIBRARY.declared_enums()).items():
        assert int(reduce(getattr, name.split("."), trt)) == number, name


def check_parser_errors(builder, logger):
    parser = trt.OnnxParser(builder.create_network(0), logger)
    assert logged(f"create_parser {LIBRARY.getNvOnnxParserVersion()}")
    assert not parser.parse_from_file("refused.onnx")
    with reaches("Parser.error_count"):
        assert parser.num_errors == 1
    with reaches("Parser.error 0"):
        error = parser.get_error(0)
    with reaches("ParserError.description"):
        assert error.desc() == "no such operator"
    with reaches("ParserError.node"):
        assert error.node() == 1
    with reaches("ParserError.node_name"):
        assert error.node_name() == "odd"
    with reaches("ParserError.node_operator"):
        assert error.node_operator() == "Sin"
    with reaches("Parser.deleter"):
        del error, parser


def check_network(network):
    with reaches("Network.set_name known"):
        network.name = "known"
    with reaches("Network.input_count"):
        assert network.num_inputs == 1
    with reaches("Network.input 0"):
        tensor = network.get_input(0)
    with reaches("Tensor.name"):
        assert tensor.name == "x"
    with reaches("Tensor.dimensions"):
        assert tuple(tensor.shape) == (-1, 2)
    with reaches("Tensor.is_shape_tensor"):
        assert not tensor.is_shape_tensor


def configure(builder):
    with reaches("Builder.create_config"):
        config = builder.create_builder_config()
    for index, least in enumerate((5, 1)):
        with reaches("Builder.create_profile"):
            profile = builder.create_optimization_profile()
        with reaches(*(f"Profile.set_dimensions x {n} {least + n}x2" for n in range(3))):
            profile.set_shape("x", min=(least, 2), opt=(least + 1, 2), max=(least + 2, 2))
        with reaches("Config.add_profile"):
            assert config.add_optimization_profile(profile) == index
    with reaches("Config.clear_flag 6"):
        config.clear_flag(trt.BuilderFlag.TF32)
    with reaches("Config.set_profiling_verbosity 2"):
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    with reaches(f"Config.set_memory_pool_limit 0 {1 << 33}"):
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 33)
    with reaches("Config.set_optimization_level 4"):
        config.builder_optimization_level = 4
    return config


def build(logger):
    builder = trt.Builder(logger)
    check_parser_errors(builder, logger)
    with reaches("Builder.create_network 2"):
        network = builder.create_network(2)
    parser = trt.OnnxParser(network, logger)
    with reaches("Parser.parse_file model.onnx"):
        assert parser.parse_from_file("model.onnx")
    check_network(network)
    config = configure(builder)
    with reaches("Builder.build"):
        memory = builder.build_serialized_network(network, config)
    with reaches("HostMemory.data", "HostMemory.size"), memoryview(memory) as view:
        # The method for the elements' type is undeclared, so the bindings take them for floats.
        plan = bytes(view.cast("B")[: len(view)])
    with reaches(*(f"{kind}.deleter" for kind in ("HostMemory", "Config", "Network", "Builder"))):
        del memory, config, parser, network, builder
    return plan


def check_engine(engine):
    with reaches("Engine.name"):
        assert engine.name == "known"
    with reaches("Engine.profile_count"):
        assert engine.num_optimization_profiles == 2
    with reaches("Engine.profile_shape x 1"):
        assert list(map(tuple, engine.get_tensor_profile_shape("x", 1))) == [(1, 2), (2, 2), (3, 2)]
    with reaches("Engine.tensor_count"):
        assert engine.num_io_tensors == 3
    with reaches("Engine.tensor_name 2"):
        assert engine.get_tensor_name(2) == "where"
    with reaches("Engine.tensor_shape y"):
        assert tuple(engine.get_tensor_shape("y")) == (-1, 2)
    with reaches("Engine.tensor_type where"):
        assert engine.get_tensor_dtype("where") == trt.DataType.INT64
    with reaches("Engine.tensor_location x"):
        assert engine.get_tensor_location("x") == trt.TensorLocation.DEVICE
    with reaches("Engine.tensor_mode y"):
        assert engine.get_tensor_mode("y") == trt.TensorIOMode.OUTPUT
    with reaches("Engine.tensor_format x 1"):
        assert engine.get_tensor_format("x", 1) == trt.TensorFormat.LINEAR
    with reaches("Engine.create_inspector"):
        inspector = engine.create_engine_inspector()
    with reaches("Inspector.engine_information 1"):
        assert "NonZero" in inspector.get_engine_information(trt.LayerInformationFormat.JSON)
    with reaches("Inspector.deleter"):
        del inspector


def check_run(context):
    stream = 77
    x, y = array("f", [-1, 0, 0, 4]), array("f", [9] * 4)
    allocator, profiler = Allocator(), Profiler()
    with reaches("Context.set_nvtx_verbosity 1"):
        context.nvtx_verbosity = trt.ProfilingVerbosity.NONE
    with reaches("Context.set_profiler"):
        context.profiler = profiler
    with reaches("Context.set_enqueue_emits_profile 0"):
        context.enqueue_emits_profile = False
    with reaches("Context.set_profile 1"):
        context.set_optimization_profile_async(1, stream)
    with reaches("Context.profile"):
        assert context.active_optimization_profile == 1
    with reaches("Context.set_input_shape x 2x2"):
        assert context.set_input_shape("x", (2, 2))
    with reaches("Context.tensor_shape y"):
        assert tuple(context.get_tensor_shape("y")) == (2, 2)
    with reaches("Context.set_tensor_address x", "Context.set_tensor_address y"):
        assert context.set_tensor_address("x", x.buffer_info()[0])
        assert context.set_tensor_address("y", y.buffer_info()[0])
    with reaches("Context.set_allocator where"):
        assert context.set_output_allocator("where", allocator)
    with reaches("Context.enqueue"):
        assert context.execute_async_v3(stream)
    assert logged("callback IOutputAllocator 1.0")
    assert (list(y), list(allocator.memory)) == ([0, 0, 0, 4], [0, 1, 0, 1])
    assert allocator.calls == [("where", 32, 256, stream), ("where", (2, 2))]
    with reaches("Context.report_to_profiler"):
        assert context.report_to_profiler()
    assert MAJOR == 10 or logged("callback IProfiler 1.0")
    assert profiler.layers == [("y", 0.25), ("where", 0.25)]


def main():
    check_enums()
    logger = Logger()
    assert trt.init_libnvinfer_plugins(logger, "")
    assert MAJOR == 10 or logged("callback ILogger 1.0")
    plan = build(logger)
    runtime = trt.Runtime(logger)
    assert runtime.deserialize_cuda_engine(b"no engine") is None
    assert logger.messages == [(trt.ILogger.Severity.ERROR, "the magic tag does not match")]
    with reaches(f"Runtime.deserialize {len(plan)}"):
        engine = runtime.deserialize_cuda_engine(plan)
    check_engine(engine)
    with reaches("Engine.create_context 0"):
        context = engine.create_execution_context()
    check_run(context)
    with reaches("Context.deleter", "Engine.deleter", "Runtime.deleter"):
        del context, engine, runtime
    strongly_typed = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    print(json.dumps({"slots": slots, "strongly_typed": strongly_typed}))


main()
