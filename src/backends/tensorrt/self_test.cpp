#include "backends/tensorrt/self_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/tensorrt/build.hpp"
#include "backends/tensorrt/session.hpp"
#include "base/error.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter::trt {
namespace {

// In self_test.onnx, `y` is max(2x + 1, 0). `where` is NonZero(x), whose size the data decides, so
// it takes the output allocator.
struct KnownAnswer {
  std::vector<float> x;
  std::vector<float> y;
  std::vector<int64_t> where;
};

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw RunError(otherwise);
}

// Small whole numbers are exact on any GPU, so nothing is allowed for rounding.
void check_answer(Session& session, const KnownAnswer& known) {
  const Shape shape = {std::ssize(known.x) / 2, 2};
  session.set_inputs({{"x", make_float_tensor(shape, known.x)}});
  session.run();
  TensorMap outputs = session.outputs();
  expect(identical(outputs["y"], make_float_tensor(shape, known.y)), "it computed wrong values");
  expect(outputs["where"].shape == Shape{2, std::ssize(known.where) / 2} &&
             to_ints(outputs["where"]) == known.where,
         "an output whose size the data decides was wrong");
}

void check_engine(Session& session) {
  expect(session.effective().precision == "fp32", "the engine lost its name");
  const auto [inputs, outputs] = session.signature();
  expect(inputs.size() == 1 && inputs[0].shape == Shape{-1, 2} && outputs.size() == 2,
         "the engine's inputs and outputs were not those of the network");
  check_answer(session, {{0, 3}, {1, 7}, {0, 1}});
  check_answer(session, {{-2, 0, 1, 4, 0, 5}, {0, 1, 3, 9, 1, 11}, {0, 1, 1, 2, 0, 0, 1, 1}});
  const std::vector<Kernel> layers = session.kernels();
  const auto is_timed = [](const Kernel& layer) {
    return std::isfinite(layer.ms) && layer.ms >= 0;
  };
  expect(!layers.empty() && std::ranges::all_of(layers, is_timed), "it did not time its layers");
}

}  // namespace

void run_self_test(Api& api, int64_t gpu) {
  // A library that is missing has a remedy of its own.
  api.load_plugins({});
  api.load_beside("nvonnxparser");

  Scratch scratch;
  // The lowest level spares the builder its search for fast kernels.
  const SessionConfig config{
      .runtime = {.options = {{"optimization_level", "0"}, {"workspace_mb", "64"}}},
      .model_path = scratch.new_path(".onnx"),
      .artifact_path = scratch.new_path(".engine"),
      .gpu = {.index = gpu},
      .profile = true,
      .shape_ranges = {{"x", {{1, 2}, {2, 2}, {3, 2}}}}};
  write_file(config.model_path, self_test_files().at("self_test.onnx"));
  try {
    build_engine(api, config, config.artifact_path);
    check_engine(*load_session(api, config));
  } catch (const std::runtime_error& error) {
    throw RunError(fmt::format(
        "TensorRT {} failed infermeter's self-test on a tiny network ({}); see that it suits this "
        "GPU and its driver, try another release, or use --backend ort",
        api.identity().runtime_version, one_line(error.what())));
  }
}

}  // namespace infermeter::trt
