// Compiles only if our declarations of MIGraphX's functions are those of the real header, and then
// checks the numbers of the types for the version that it is given. tools/migraphx.sh runs it.

#include <migraphx/migraphx.h>

#include <iostream>
#include <type_traits>

#include "backends/migraphx/types.hpp"

namespace infermeter {
namespace {

// `Theirs<T>` is T as the real header spells it.
template <class T>
struct Spelling : std::type_identity<T> {};
template <class T>
using Theirs = typename Spelling<T>::type;
template <class T>
struct Spelling<T*> : std::type_identity<Theirs<T>*> {};
template <class T>
struct Spelling<const T> : std::type_identity<const Theirs<T>> {};
template <class Result, class... Parameters>
struct Spelling<Result(Parameters...)> : std::type_identity<Theirs<Result>(Theirs<Parameters>...)> {
};

#define INFERMETER_SPELLING(ours, theirs) \
  template <>                             \
  struct Spelling<mgx::ours> : std::type_identity<migraphx_##theirs> {}
INFERMETER_SPELLING(Argument, argument);
INFERMETER_SPELLING(Arguments, arguments);
INFERMETER_SPELLING(CompileOptions, compile_options);
INFERMETER_SPELLING(Context, context);
INFERMETER_SPELLING(FileOptions, file_options);
INFERMETER_SPELLING(OnnxOptions, onnx_options);
INFERMETER_SPELLING(ParameterShapes, program_parameter_shapes);
INFERMETER_SPELLING(Parameters, program_parameters);
INFERMETER_SPELLING(Program, program);
INFERMETER_SPELLING(Shape, shape);
INFERMETER_SPELLING(Shapes, shapes);
INFERMETER_SPELLING(Status, status);
INFERMETER_SPELLING(Target, target);
INFERMETER_SPELLING(TypeNumber, shape_datatype_t);

#define INFERMETER_AGREES(name, ...) \
  static_assert(std::is_same_v<Theirs<mgx::Status(__VA_ARGS__)>, decltype(migraphx_##name)>, #name);
INFERMETER_MIGRAPHX_FUNCTIONS(INFERMETER_AGREES)

static_assert(sizeof(mgx::Status) == sizeof(migraphx_status));
static_assert(sizeof(mgx::TypeNumber) == sizeof(migraphx_shape_datatype_t));
static_assert(mgx::Status::success == mgx::Status{migraphx_status_success});
static_assert(migraphx_tuple == mgx::TypeNumber{migraphx_shape_tuple_type});

// Sizes alone, which are all that can be asked at load, cannot tell int32 from uint32.
MigraphxTypes types_in_header() {
  const std::map<std::string, ElementType> counterparts = {
      {"bool_type", ElementType::boolean},   {"half_type", ElementType::float16},
      {"bf16_type", ElementType::bfloat16},  {"float_type", ElementType::float32},
      {"double_type", ElementType::float64}, {"int8_type", ElementType::int8},
      {"int16_type", ElementType::int16},    {"int32_type", ElementType::int32},
      {"int64_type", ElementType::int64},    {"uint8_type", ElementType::uint8},
      {"uint16_type", ElementType::uint16},  {"uint32_type", ElementType::uint32},
      {"uint64_type", ElementType::uint64}};
  MigraphxTypes types;
#define INFERMETER_TYPE(name, unused) \
  if (counterparts.contains(#name))   \
    types[mgx::TypeNumber{migraphx_shape_##name}] = counterparts.at(#name);
  MIGRAPHX_SHAPE_VISIT_TYPES(INFERMETER_TYPE)
  return types;
}

bool numbers_agree(const std::string& version) {
  const MigraphxTypes theirs = types_in_header();
  const auto scalar_size = [&](mgx::TypeNumber number) -> std::optional<size_t> {
    if (!theirs.contains(number)) return std::nullopt;
    return byte_size(theirs.at(number), {});
  };
  return choose_migraphx_types("the header", version, scalar_size) == theirs;
}

}  // namespace
}  // namespace infermeter

int main(int count, char** words) try {
  if (count == 2 && infermeter::numbers_agree(words[1])) return 0;
  std::cerr << "the header numbers its types otherwise, or no version was given\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
