#include "stand_ins/tensorrt/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "base/json.hpp"

namespace infermeter::stand_in {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int32_t version_number() { return std::stoi(setting("STAND_IN_TENSORRT_VERSION")); }

}  // namespace

trt::Major major_version() { return static_cast<trt::Major>(version_number() / 10'000); }
bool has_fault(std::string_view name) { return setting("STAND_IN_TENSORRT_FAULT") == name; }

void record(const std::string& line) {
  static const std::string file = setting("STAND_IN_TENSORRT_LOG");
  if (!file.empty()) std::ofstream(file, std::ios::app) << line + "\n";
}

void record_interface(const trt::Versioned& callback) {
  const auto [kind, major, minor] = callback.info();
  record(fmt::format("callback {} {}.{}", kind, major, minor));
}

void log_error(void* logger, const std::string& message) {
  if (major_version() == trt::Major::v10) {
    static_cast<trt::Logger10*>(logger)->log(trt::Severity::error, message.c_str());
  } else {
    static_cast<trt::Logger11*>(logger)->log(trt::Severity::error, message.c_str());
  }
}

Shape to_shape(const trt::Dims& dims) {
  return {dims.sizes.begin(), dims.sizes.begin() + dims.rank};
}

trt::Dims to_dims(const Shape& shape) {
  trt::Dims dims{static_cast<int32_t>(shape.size())};
  std::ranges::copy(shape, dims.sizes.begin());
  return dims;
}

// NOLINTBEGIN(readability-identifier-naming): the names are TensorRT's.
extern "C" {

int32_t getInferLibVersion() { return version_number(); }
int32_t getInferLibBuildVersion() { return 7; }
int32_t getNvOnnxParserVersion() { return version_number() < 110'200 ? 100 : 200; }

bool initLibNvInferPlugins(void* logger, const char* /*space*/) {
  if (major_version() == trt::Major::v11) record_interface(*static_cast<trt::Logger11*>(logger));
  return true;
}

// The bindings need these in order to load.
void* createInferRefitter_INTERNAL() { return nullptr; }
void* createNvOnnxParserRefitter_INTERNAL() { return nullptr; }
void* getBuilderPluginRegistry() { return nullptr; }
void* getPluginRegistry() { return nullptr; }

/// The values that infermeter declares, as JSON, under the names that the bindings have for them.
const char* declared_enums() {
  const auto number = [](auto value) { return static_cast<int>(value); };
  static const std::string text =
      Json(std::map<std::string, int>{
               {"ILogger.Severity.ERROR", number(trt::Severity::error)},
               {"DataType.FLOAT", number(trt::DataType::float32)},
               {"DataType.HALF", number(trt::DataType::float16)},
               {"DataType.INT8", number(trt::DataType::int8)},
               {"DataType.INT32", number(trt::DataType::int32)},
               {"DataType.BOOL", number(trt::DataType::boolean)},
               {"DataType.UINT8", number(trt::DataType::uint8)},
               {"DataType.BF16", number(trt::DataType::bfloat16)},
               {"DataType.INT64", number(trt::DataType::int64)},
               {"TensorLocation.DEVICE", number(trt::Location::device)},
               {"TensorIOMode.INPUT", number(trt::IoMode::input)},
               {"TensorIOMode.OUTPUT", number(trt::IoMode::output)},
               {"TensorFormat.LINEAR", number(trt::Format::linear)},
               {"ProfilingVerbosity.NONE", number(trt::Verbosity::none)},
               {"ProfilingVerbosity.DETAILED", number(trt::Verbosity::detailed)},
               {"LayerInformationFormat.JSON", number(trt::LayerFormat::json)},
               {"BuilderFlag.TF32", number(trt::BuilderFlag::tf32)},
               {"MemoryPoolType.WORKSPACE", number(trt::MemoryPool::workspace)},
               {"ExecutionContextAllocationStrategy.STATIC", number(trt::Allocation::at_creation)},
           })
          .dump();
  return text.c_str();
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace infermeter::stand_in
