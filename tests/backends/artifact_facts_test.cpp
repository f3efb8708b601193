// What is read from the GPU runtimes' files without their libraries.

#include "backends/migraphx/mxr_file.hpp"
#include "backends/tensorrt/engine_facts.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using namespace std::string_literals;

// MessagePack.
std::string text(const std::string& value) {
  return "\xd9"s + static_cast<char>(value.size()) + value;
}
std::string list(const std::vector<std::string>& items) {
  return static_cast<char>(0x90 + items.size()) + join(items, "");
}
std::string map(const std::map<std::string, std::string>& entries) {
  std::string bytes(1, static_cast<char>(0x80 + entries.size()));
  for (const auto& [key, value] : entries) bytes += text(key) + value;
  return bytes;
}

std::string node(const std::string& name, const std::string& type) {
  const std::string sizes = list({"\x01", "\xcd\x01\x02", "\xd0\xff", "\xcb" + std::string(8, 1)});
  return map({{"name", text(name)},
              {"literal", list({"\xc4\x0e" + text("half_type ab")})},
              {"shape", map({{"type", text(type)}, {"lens", sizes}})}});
}

std::string program(const std::vector<std::string>& targets,
                    const std::vector<std::string>& nodes) {
  return map({{"migraphx_version", text("2.14.0")},
              {"targets", list(targets)},
              {"modules", map({{"main", map({{"name", text("main")}, {"nodes", list(nodes)}})}})}});
}

MxrFacts gpu_facts(const std::vector<std::string>& nodes) {
  return read_mxr_facts(program({map({{"name", text("gpu")}})}, nodes), "a.mxr");
}

const std::vector<ShapeProfile> profiles = {
    {{"x", {{1, 3}, {4, 3}}}, {"scale", {{}, {}}}},
    {{"x", {{8, 3}, {8, 3}}}, {"scale", {{}, {}}}},
};

}  // namespace

TEST(MxrFacts, TellTheTargetTheCopiesAndThePrecision) {
  const MxrFacts plain = gpu_facts({node("@param", "int8_type"), node("add", "float_type")});
  EXPECT_EQ(plain.version, "2.14.0");
  EXPECT_EQ(plain.target, "gpu");
  EXPECT_EQ(plain.precision, "fp32");
  EXPECT_FALSE(plain.offload_copy);
  EXPECT_TRUE(gpu_facts({node("hip::copy_from_gpu", "float_type")}).offload_copy);
  EXPECT_EQ(gpu_facts({node("add", "half_type"), node("add", "float_type")}).precision, "fp16");
  EXPECT_EQ(gpu_facts({node("quant_dot", "int32_type"), node("add", "half_type")}).precision,
            "int8");
  EXPECT_EQ(gpu_facts({node("gpu::nonzero", "int64_type")}).padded_operator, "NonZero");
  EXPECT_EQ(read_mxr_facts(program({}, {}), "a.mxr").target, "");
}

TEST(MxrFacts, ADamagedFileIsRefusedByName) {
  const std::string whole = program({}, {node("add", "float_type")});
  const auto refuses = [](const std::string& bytes) {
    return throws<RunError>([&] { read_mxr_facts(bytes, "a.mxr"); }, "'a.mxr' is damaged");
  };
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_TRUE(refuses(whole.substr(0, size)));
  EXPECT_TRUE(refuses(whole + "x"));
  EXPECT_TRUE(refuses(std::string(1'000'000, '\x91')));
  EXPECT_TRUE(refuses("\xdd\xff\xff\xff\xff"));
  Random random(7);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) refused += refuses(mutate(whole, random)) ? 1 : 0;
  EXPECT_GT(refused, 1000);
}

TEST(EngineFacts, AnExportersHeaderIsPassedOver) {
  EXPECT_EQ(engine_in("\x08\0\0\0{\"a\": 1}ftrt"s), "ftrt");
  for (const std::string& file : {"ftrt{...}"s, "\x09\0\0\0{}"s, "\0\0\0\0{}"s, ""s}) {
    EXPECT_EQ(engine_in(file), file);
  }
}

TEST(EngineFacts, OnlyOurEnginesKnowTheirPrecision) {
  EXPECT_EQ(precision_in_name(engine_name({})), "fp32");
  EXPECT_EQ(precision_in_name(engine_name({.gpu = {.tf32 = true}})), "tf32");
  EXPECT_EQ(precision_in_name(engine_name({.precision = Precision::fp16, .gpu = {.tf32 = true}})),
            "fp16");
  EXPECT_EQ(precision_in_name("Unnamed Network 0"), "unknown");
}

TEST(EngineFacts, ShapesChooseAProfileOrAreToldTheRanges) {
  EXPECT_EQ(shape_in_profiles(profiles, "x"), (Shape{-1, 3}));
  EXPECT_EQ(shape_in_profiles({profiles[1]}, "x"), (Shape{8, 3}));
  EXPECT_EQ(choose_profile(profiles, {{"x", {4, 3}}, {"scale", {}}}), 0);
  EXPECT_EQ(choose_profile(profiles, {{"x", {8, 3}}}), 1);
  EXPECT_TRUE(throws<RunError>([] { choose_profile(profiles, {{"x", {5, 3}}}); }, "1x3 to 4x3"));
  EXPECT_TRUE(throws<RunError>([] { choose_profile(profiles, {{"x", {8}}}); }, "'x'"));
}

TEST(EngineFacts, LayersGetTheTypesThatTheInspectorGives) {
  std::vector<Kernel> kernels = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
  describe_layers("not JSON", kernels);
  describe_layers(R"({"Layers": [
      {"Name": "a", "LayerType": "CaskConvolution",
       "Inputs": [{"Format/Datatype": "Four wide channel vectorized row major Int8 format"}]},
      {"Name": "b", "LayerType": "gemm", "Inputs": [{"Datatype": "BFloat16"}]},
      {"Name": "c", "LayerType": "wait", "Inputs": []}, "d"]})",
                  kernels);
  std::vector<std::string> seen;
  seen.reserve(kernels.size());
  for (const Kernel& kernel : kernels) seen.push_back(kernel.op + " " + kernel.precision);
  EXPECT_EQ(join(seen, ","), "CaskConvolution int8,gemm bf16,wait , ");
}

}  // namespace infermeter
