// What can be shown of ONNX Runtime's other providers without a GPU.

#include <cstring>

#include "backends/isolated.hpp"
#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/gpu_libraries.hpp"
#include "backends/onnxruntime/placement.hpp"
#include "base/writing.hpp"
#include "graph/core/builder.hpp"

namespace infermeter {
namespace {

using Options = std::map<std::string, std::string>;
using Values = std::vector<double>;

SessionConfig running_sum() {
  constexpr auto float32 = ElementType::float32;
  GraphBuilder b("running sum");
  const std::string sum =
      b.add("Add", {b.input("x", float32, {-1}), b.input("sum", float32, {-1})});
  b.output(b.add("Neg", {sum}), "y", float32, {-1});
  b.output(sum, "next", float32, {-1});
  SessionConfig config;
  set_model(config, b.finish(), {});
  return config;
}

// Its copies happen only when it is waited for. Unlike ScriptedDevice, it takes the memory that the
// runtime allocates for its own.
class LateDevice final : public Device {
 public:
  DeviceInfo info() const override { return {"late", "1", ""}; }
  std::shared_ptr<void> allocate(size_t size_bytes, Memory /*memory*/) override {
    ++allocations;
    return std::make_shared<char[]>(size_bytes + 1);
  }
  void copy(void* to, const void* from, size_t size_bytes, Direction direction) override {
    ++copies[direction];
    queue.emplace_back([=] { std::memcpy(to, from, size_bytes); });
  }
  void wait() override {
    for (const auto& work : std::exchange(queue, {})) work();
  }
  void* stream() const override { return nullptr; }
  double time_ms(const std::function<void()>& enqueue) override {
    enqueue();
    wait();
    return 1;
  }
  std::function<void()> capture(const std::function<void()>& enqueue) override { return enqueue; }

  std::vector<std::function<void()>> queue;
  std::map<Direction, int> copies;
  int allocations = 0;
};

// The CPU provider stands in for a GPU's: it can read that device's memory.
struct ScriptedGpuSession {
  explicit ScriptedGpuSession(const SessionConfig& config)
      : session(runtime.environment, config.model_path.c_str(), Ort::SessionOptions()),
        binding(bind_on_device(session, config.outputs, config, device, host_memory())) {}

  OnnxRuntime runtime = load_onnxruntime("");
  Ort::Session session;
  LateDevice device;
  std::unique_ptr<Binding> binding;
};

}  // namespace

TEST(OnnxRuntimeDevices, TransfersAreInARunOnlyWhenTheyAreTimed) {
  for (const bool timed : {false, true}) {
    on_backend("ort", [&](Backend&) {
      SessionConfig config = running_sum();
      config.gpu.time_transfers = timed;
      config.state = {{"sum", "next"}};
      ScriptedGpuSession gpu(config);
      gpu.binding->set_inputs({{"x", floats({2}, {1, 2})}, {"sum", floats({2}, {10, 20})}});
      gpu.binding->run();
      gpu.device.copies.clear();
      gpu.device.allocations = 0;
      for (int call = 0; call < 3; ++call) gpu.binding->run();
      EXPECT_TRUE(gpu.device.queue.empty());
      EXPECT_EQ(gpu.device.allocations, 0);
      EXPECT_EQ(gpu.device.copies[Direction::to_device], timed ? 3 : 0);
      EXPECT_EQ(gpu.device.copies[Direction::to_host], timed ? 3 : 0);
      EXPECT_EQ(values_of(gpu.binding->outputs().at("y")), (Values{-14, -28}));

      gpu.binding->set_inputs({{"x", floats({3}, {1, 2, 3})}, {"sum", floats({3}, {1, 1, 1})}});
      gpu.binding->run();
      EXPECT_EQ(values_of(gpu.binding->outputs().at("y")), (Values{-2, -3, -4}));
      Effective effective;
      gpu.binding->describe(effective);
      EXPECT_EQ(effective.transfers, timed ? "timed" : "excluded");
    });
  }
}

TEST(OnnxRuntimeDevices, ACudaGraphTakesNewValuesButNoNewShapes) {
  on_backend("ort", [](Backend&) {
    SessionConfig config = running_sum();
    config.gpu.cuda_graph = true;
    ScriptedGpuSession gpu(config);
    for (const float x : {1.0F, 2.0F}) {
      gpu.binding->set_inputs({{"x", floats({1}, {x})}, {"sum", floats({1}, {10})}});
      gpu.binding->run();
      EXPECT_EQ(values_of(gpu.binding->outputs().at("next")), Values{10 + x});
    }
    EXPECT_TRUE(
        throws<RunError>([&] { gpu.binding->set_inputs({{"x", noise({2})}}); }, "CUDA graph"));
  });
}

// A session that went on without it would report the CPU's time as that device's.
TEST(OnnxRuntimeDevices, AProviderThatTheBuildLacksIsRefused) {
  on_backend("ort", [](Backend& backend) {
    SessionConfig config = running_sum();
    config.device = "provider:abacus";
    EXPECT_TRUE(
        throws<UnsupportedError>([&] { backend.check_device(config); }, "no 'abacus' provider"));
    EXPECT_TRUE(throws<UnsupportedError>([&] { backend.prepare(config); }, "--runtime ort=PATH"));
    config.device = "provider:cpuexecutionprovider";
    EXPECT_EQ(backend.check_device(config), "");
  });
}

TEST(OnnxRuntimeDevices, ASessionWhoseNodesAllFellBackIsRefused) {
  on_backend("ort", [](Backend&) {
    OnnxRuntime runtime = load_onnxruntime("");
    // The second is a release that tells it only to its log.
    for (const int64_t version : {runtime.minor_version, int64_t{22}}) {
      runtime.minor_version = version;
      Ort::SessionOptions options;
      NodePlacement placement(runtime, options);
      const Ort::Session session(runtime.environment, running_sum().model_path.c_str(), options);
      Effective effective;
      EXPECT_TRUE(throws<UnsupportedError>(
          [&] {
            placement.describe(session, {"CUDAExecutionProvider", GpuApi::cuda}, {}, effective);
          },
          "all would run on CPUExecutionProvider"));
    }
  });
}

TEST(OnnxRuntimeDevices, Tf32IsOffUnlessAskedFor) {
  const Provider cuda{"CUDAExecutionProvider", GpuApi::cuda};
  SessionConfig config{.runtime = {.options = {{"provider.prefer_nhwc", "1"}, {"session.x", "1"}}}};
  EXPECT_EQ(provider_options(cuda, config), (Options{{"device_id", "0"},
                                                     {"enable_cuda_graph", "0"},
                                                     {"prefer_nhwc", "1"},
                                                     {"use_tf32", "0"}}));
  config.gpu = {.index = 2, .cuda_graph = true, .tf32 = true};
  EXPECT_EQ(provider_options(cuda, config), (Options{{"device_id", "2"},
                                                     {"enable_cuda_graph", "1"},
                                                     {"prefer_nhwc", "1"},
                                                     {"use_tf32", "1"}}));
  config.runtime.options["provider.use_tf32"] = "0";
  EXPECT_TRUE(throws<UnsupportedError>([&] { provider_options(cuda, config); }, "use_tf32"));
}

TEST(OnnxRuntimeDevices, TensorRtKeepsItsEnginesForTheCasesWorkers) {
  const Options chosen =
      provider_options({"TensorrtExecutionProvider", GpuApi::cuda}, {.engine_folder = "engines"});
  EXPECT_EQ(chosen.at("trt_engine_cache_enable"), "1");
  EXPECT_EQ(chosen.at("trt_engine_cache_path"), "engines");
}

TEST(OnnxRuntimeDevices, OnlyTheWheelsOfTheProvidersOwnCudaAreLoaded) {
  for (const std::string major : {"12", "13"}) {
    on_backend("ort", [&](Backend&) {
      const Scratch site;
      const Path capi = site.folder() / "onnxruntime/capi";
      std::filesystem::create_directories(capi);
      write_file(capi / "libonnxruntime_providers_cuda.so", "needs libcudart.so." + major);
      for (const auto& [wheel, version] : {std::pair("cu13", "13"), {"cuda_runtime", "12"}}) {
        const Path lib = site.folder() / "nvidia" / wheel / "lib";
        std::filesystem::create_directories(lib);
        std::filesystem::copy_file(Library("libz.so.1").path(),
                                   lib / (std::string("libcudart.so.") + version));
      }
      preload_wheels(capi / "libonnxruntime.so", Wheels::cuda);
      const std::string mapped = read_system_file("/proc/self/maps");
      EXPECT_EQ(contains(mapped, "cu13/lib/libcudart"), major == "13");
      EXPECT_EQ(contains(mapped, "cuda_runtime/lib/libcudart"), major == "12");
    });
  }
}

TEST(OnnxRuntimeDevices, AMissingLibraryHasItsRemedy) {
  const std::map<std::string, std::string> remedies = {{"libcuda.so.1", "NVIDIA driver"},
                                                       {"libcudnn.so.9", "[cuda,cudnn]"},
                                                       {"libnvinfer.so.10", "'tensorrt<11'"},
                                                       {"libMIOpen.so.1", "LD_LIBRARY_PATH"}};
  for (const auto& [library, remedy] : remedies) {
    const auto text =
        explain_missing_library("Failed to load library /a/b.so with error: " + library +
                                ": cannot open shared object file: No such file");
    EXPECT_TRUE(contains(text.value_or(""), "needs " + library + ",")) << library;
    EXPECT_TRUE(contains(text.value_or(""), remedy)) << library;
  }
  EXPECT_FALSE(explain_missing_library("out of memory"));
}

}  // namespace infermeter
