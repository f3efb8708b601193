#include <NvInferPlugin.h>

#include "backends/tensorrt/module.hpp"
#include "backends/tensorrt/module/api.hpp"

namespace infermeter {
namespace {

class Module final : public TensorRtModule {
 public:
  int minor_version() const override { return NV_TENSORRT_MINOR; }

  void build(const Library& nvinfer, const SessionConfig& config, const Path& engine) override {
    register_plugins(nvinfer, config.runtime);
    build_engine(nvinfer, log_, config, engine);
  }

  std::unique_ptr<Session> load(const Library& nvinfer, const SessionConfig& config,
                                Effective identity) override {
    register_plugins(nvinfer, config.runtime);
    return load_engine(nvinfer, log_, config, std::move(identity));
  }

 private:
  // The ONNX parser turns some standard operators into NVIDIA's plugins. The user's register
  // themselves as they load.
  void register_plugins(const Library& nvinfer, const RuntimeSettings& settings) {
    const Library plugins = load_beside(nvinfer, "nvinfer_plugin");
    auto* init = plugins.function<decltype(initLibNvInferPlugins)>("initLibNvInferPlugins");
    log_.check(init(static_cast<nvinfer1::ILogger*>(&log_), ""), "register its plugins");
    for (const std::string& file : settings.op_libraries) {
      const Library loaded(std::filesystem::absolute(file));
    }
  }

  TensorRtLog log_;  // TensorRT keeps the first one that it is given, for the whole process
};

}  // namespace
}  // namespace infermeter

infermeter::TensorRtModule* infermeter_tensorrt_module_1() { return new infermeter::Module; }
