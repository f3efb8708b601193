#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// TensorRT has no C interface and its wheels hold no headers, so this is its binary interface, as
// far as infermeter uses it. Within a major version its virtual tables only grow at their ends.
// tests/cli/test_tensorrt_bindings.py holds all of it against NVIDIA's Python bindings.

namespace infermeter::trt {

enum class Major { v10 = 10, v11 = 11 };

/// A number that differs between the major versions.
struct ByMajor {
  uint32_t in_10;
  uint32_t in_11;

  constexpr uint32_t in(Major major) const { return major == Major::v10 ? in_10 : in_11; }
};

enum class Severity : int32_t { error = 1 };  // lower numbers are graver
enum class DataType : int32_t {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  boolean = 4,
  uint8 = 5,
  bfloat16 = 7,
  int64 = 8,
};
enum class Location : int32_t { device = 0 };
enum class IoMode : int32_t { input = 1, output = 2 };
enum class Format : int32_t { linear = 0 };
enum class Bound : int32_t { least = 0, usual = 1, most = 2 };
enum class Verbosity : int32_t { none = 1, detailed = 2 };
enum class LayerFormat : int32_t { json = 1 };
enum class BuilderFlag : int32_t { tf32 = 6 };
enum class MemoryPool : int32_t { workspace = 0 };
enum class Allocation : int32_t { at_creation = 0 };

/// The flags of a strongly typed network, which from 11 on is the only kind.
inline constexpr ByMajor strongly_typed{1U << 1U, 0};

struct Dims {
  int32_t rank = 0;  ///< negative after a failure
  std::array<int64_t, 8> sizes{};
};

/// A method of `Class`, by its slot in a virtual table.
template <class Class, class Signature>
struct Method {
  ByMajor slot;
};

/// An object that has its methods in its own table.
struct Interface {
  void* const* table;
};

/// An object whose own table only deletes it. Its implementation has the methods.
struct Wrapper : Interface {
  static constexpr ByMajor deleter{1, 1};
  Interface* implementation;
};

struct HostMemory : Wrapper {
  static constexpr Method<HostMemory, void*()> data{{2, 2}};
  static constexpr Method<HostMemory, size_t()> size{{3, 3}};
};

struct Tensor : Wrapper {
  static constexpr Method<Tensor, const char*()> name{{3, 3}};
  static constexpr Method<Tensor, Dims()> dimensions{{5, 5}};
  static constexpr Method<Tensor, bool()> is_shape_tensor{{21, 15}};
};

struct Network : Wrapper {
  static constexpr Method<Network, int32_t()> input_count{{14, 14}};
  static constexpr Method<Network, Tensor*(int32_t)> input{{15, 15}};
  static constexpr Method<Network, void(const char*)> set_name{{30, 30}};
};

struct Profile : Wrapper {
  static constexpr Method<Profile, bool(const char*, Bound, const Dims&)> set_dimensions{{2, 2}};
};

struct Config : Wrapper {
  static constexpr Method<Config, void(BuilderFlag)> clear_flag{{10, 8}};
  static constexpr Method<Config, int32_t(Profile*)> add_profile{{25, 23}};
  static constexpr Method<Config, void(Verbosity)> set_profiling_verbosity{{27, 25}};
  static constexpr Method<Config, void(MemoryPool, size_t)> set_memory_pool_limit{{43, 32}};
  static constexpr Method<Config, void(int32_t)> set_optimization_level{{47, 36}};
};

struct Builder : Wrapper {
  static constexpr Method<Builder, Config*()> create_config{{7, 5}};
  static constexpr Method<Builder, Network*(uint32_t)> create_network{{8, 6}};
  static constexpr Method<Builder, Profile*()> create_profile{{9, 7}};
  static constexpr Method<Builder, HostMemory*(Network*, Config*)> build{{14, 11}};
};

struct ParserError : Interface {
  static constexpr Method<ParserError, const char*()> description{{1, 1}};
  static constexpr Method<ParserError, int32_t()> node{{5, 5}};
  static constexpr Method<ParserError, const char*()> node_name{{6, 6}};
  static constexpr Method<ParserError, const char*()> node_operator{{7, 7}};
};

struct Parser : Interface {
  static constexpr ByMajor deleter{9, 7};
  static constexpr Method<Parser, bool(const char*, Severity)> parse_file{{1, 1}};
  static constexpr Method<Parser, int32_t()> error_count{{5, 3}};
  static constexpr Method<Parser, ParserError*(int32_t)> error{{6, 4}};
};

class OutputAllocator;

struct Context : Wrapper {
  /// It takes what `Profiler::as` returns.
  static constexpr Method<Context, void(void*)> set_profiler{{5, 5}};
  static constexpr Method<Context, int32_t()> profile{{11, 11}};
  static constexpr Method<Context, bool(int32_t, void* stream)> set_profile{{17, 16}};
  static constexpr Method<Context, void(bool)> set_enqueue_emits_profile{{18, 17}};
  static constexpr Method<Context, bool()> report_to_profiler{{20, 19}};
  static constexpr Method<Context, bool(const char*, const Dims&)> set_input_shape{{21, 20}};
  static constexpr Method<Context, Dims(const char*)> tensor_shape{{22, 21}};
  static constexpr Method<Context, bool(const char*, void*)> set_tensor_address{{24, 23}};
  static constexpr Method<Context, bool(const char*, OutputAllocator*)> set_allocator{{32, 31}};
  static constexpr Method<Context, bool(void* stream)> enqueue{{37, 36}};
  static constexpr Method<Context, bool(Verbosity)> set_nvtx_verbosity{{40, 39}};
};

struct Inspector : Wrapper {
  static constexpr Method<Inspector, const char*(LayerFormat)> engine_information{{6, 6}};
};

struct Engine : Wrapper {
  static constexpr Method<Engine, Context*(Allocation)> create_context{{5, 5}};
  static constexpr Method<Engine, const char*()> name{{9, 7}};
  static constexpr Method<Engine, int32_t()> profile_count{{10, 8}};
  static constexpr Method<Engine, Inspector*()> create_inspector{{18, 14}};
  static constexpr Method<Engine, Dims(const char*)> tensor_shape{{19, 15}};
  static constexpr Method<Engine, DataType(const char*)> tensor_type{{20, 16}};
  static constexpr Method<Engine, Location(const char*)> tensor_location{{21, 17}};
  static constexpr Method<Engine, IoMode(const char*)> tensor_mode{{23, 19}};
  static constexpr Method<Engine, Dims(const char*, int32_t, Bound)> profile_shape{{29, 25}};
  static constexpr Method<Engine, int32_t()> tensor_count{{30, 26}};
  static constexpr Method<Engine, const char*(int32_t)> tensor_name{{31, 27}};
  static constexpr Method<Engine, Format(const char*, int32_t)> tensor_format{{36, 32}};
};

struct Runtime : Wrapper {
  static constexpr Method<Runtime, Engine*(const void*, size_t)> deserialize{{3, 3}};
};

}  // namespace infermeter::trt
