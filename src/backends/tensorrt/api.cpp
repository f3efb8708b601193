#include "backends/tensorrt/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter::trt {
namespace {

constexpr RuntimePackage package{"tensorrt", "tensorrt", "tensorrt_libs", "libnvinfer.so"};

struct Version {
  int32_t major;
  int32_t minor;
  int32_t patch;
};

// Release 8.6.1 is 8601, and 10.16.1 is 101601.
Version split_version(int32_t number) {
  const int32_t unit = number < 100'000 ? 1000 : 10'000;
  return {number / unit, number % unit / 100, number % 100};
}

Major declared_major(const Version& version) {
  const auto [major, minor, patch] = version;
  if (major == 11 || (major == 10 && minor >= 12)) return static_cast<Major>(major);
  throw UnsupportedError(fmt::format(
      "TensorRT {}.{}.{} is {}: infermeter knows the calls of 10.12 to 11; run `pip install "
      "'tensorrt>=10.12,<12'`, or pass --runtime tensorrt=PATH",
      major, minor, patch, major > 11 ? "too new" : "too old"));
}

}  // namespace

void ErrorLog::log(Severity severity, const char* message) noexcept {
  constexpr size_t most_errors = 3;
  if (severity > Severity::error) return;
  const std::scoped_lock lock(mutex_);
  if (errors_.size() < most_errors) errors_.push_back(one_line(message));
}

std::string ErrorLog::take() {
  const std::scoped_lock lock(mutex_);
  return errors_.empty() ? "it gave no reason" : join(std::exchange(errors_, {}), "; ");
}

Api::Api(const Library& nvinfer)
    : nvinfer_(nvinfer),
      version_number_(nvinfer.function<int32_t()>("getInferLibVersion")()),
      major_(declared_major(split_version(version_number_))) {
  const auto [major, minor, patch] = split_version(version_number_);
  const int32_t build = nvinfer.function<int32_t()>("getInferLibBuildVersion")();
  identity_ = {.runtime_version = fmt::format("{}.{}.{}.{}", major, minor, patch, build),
               .library = nvinfer.path()};
}

void Api::load_plugins(const RuntimeSettings& settings) {
  if (!has_plugins_) {
    auto* init =
        load_beside("nvinfer_plugin").function<bool(void*, const char*)>("initLibNvInferPlugins");
    has_plugins_ = check(init(log_.as(major_), ""), "register its plugins");
  }
  // These register themselves as they load.
  for (const std::string& file : settings.op_libraries) {
    const Library loaded(std::filesystem::absolute(file));
  }
}

Library Api::load_beside(std::string_view name) const {
  try {
    return Library(nvinfer_.path().parent_path() /
                   fmt::format("lib{}.so.{}", name, static_cast<int>(major_)));
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(
        fmt::format("part of TensorRT is missing ({}); install all of it, as `pip install "
                    "tensorrt` does",
                    error.what()));
  }
}

Owned<Builder> Api::create_builder() {
  auto* create = nvinfer_.function<Builder*(void*, int32_t)>("createInferBuilder_INTERNAL");
  return own(create(log_.as(major_), version_number_), "start its builder");
}

Owned<Parser> Api::create_parser(Network& network) {
  const Library parser = load_beside("nvonnxparser");
  // It rose from 100 to 200 in TensorRT 11.2, with the same slots for what is used here.
  const int32_t version = parser.function<int32_t()>("getNvOnnxParserVersion")();
  auto* create = parser.function<Parser*(Network*, void*, int32_t)>("createNvOnnxParser_INTERNAL");
  return own(create(&network, log_.as(major_), version), "start its ONNX parser");
}

Owned<Runtime> Api::create_runtime() {
  auto* create = nvinfer_.function<Runtime*(void*, int32_t)>("createInferRuntime_INTERNAL");
  return own(create(log_.as(major_), version_number_), "start");
}

void Api::fail(std::string_view action) {
  throw RunError(fmt::format("TensorRT could not {}: {}", action, log_.take()));
}

Library find_library(const std::string& named) {
  try {
    return load_runtime(package, named);
  } catch (const UnsupportedError&) {
    if (!named.empty()) throw;
    // A system without the development files has the versioned name only. The versions after the
    // first two are sought so that they can be refused by name.
    for (const int major : {11, 10, 13, 12, 9, 8}) {
      const std::string file = fmt::format("{}.{}", package.library, major);
      try {
        return Library(file);
      } catch (const UnsupportedError& error) {
        // The loader's message begins with what it could not open, which may be a dependency.
        if (!std::string_view(error.what()).starts_with(file)) throw;
      }
    }
    throw;
  }
}

Shape shape_of(const Dims& dims) {
  const int64_t rank = std::clamp<int64_t>(dims.rank, 0, std::ssize(dims.sizes));
  return {dims.sizes.begin(), dims.sizes.begin() + rank};
}

Dims dims_of(const Shape& shape) {
  Dims dims{static_cast<int32_t>(shape.size())};
  if (shape.size() > dims.sizes.size()) {
    throw UnsupportedError(fmt::format("{} has more axes than TensorRT takes; use --backend ort",
                                       format_shape(shape)));
  }
  std::ranges::copy(shape, dims.sizes.begin());
  return dims;
}

}  // namespace infermeter::trt
