#include "backends/migraphx/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Minor versions of MIGraphX 2.
constexpr int64_t oldest_minor = 10;      // ROCm 6.2
constexpr int64_t bf16_minor = 12;        // ROCm 6.4
constexpr int64_t renumbered_minor = 14;  // ROCm 7.1, which kept the library's name

struct NumberedType {
  unsigned number;  // before the renumbering
  ElementType type;
  int64_t since_minor = oldest_minor;
};

constexpr auto numbered_types = std::to_array<NumberedType>({
    {1, ElementType::boolean},
    {2, ElementType::float16},
    {3, ElementType::float32},
    {4, ElementType::float64},
    {5, ElementType::uint8},
    {6, ElementType::int8},
    {7, ElementType::uint16},
    {8, ElementType::int16},
    {9, ElementType::int32},
    {10, ElementType::int64},
    {11, ElementType::uint32},
    {12, ElementType::uint64},
    {16, ElementType::bfloat16, bf16_minor},
});

// The renumbering put a 4-bit float straight after the tuple.
MigraphxTypes numbering(int64_t minor, bool renumbered) {
  MigraphxTypes types;
  for (const auto& [number, type, since_minor] : numbered_types) {
    if (minor >= since_minor) types[mgx::TypeNumber{renumbered ? number + 1 : number}] = type;
  }
  return types;
}

}  // namespace

MigraphxTypes choose_migraphx_types(const std::string& library, const std::string& version,
                                    const MigraphxScalarSize& scalar_size) {
  const auto refusal = [&](std::string_view cause) {
    return UnsupportedError(
        fmt::format("{} is MIGraphX {}, {}; install a release from 2.{} (ROCm 6.2) to 2.15 "
                    "(ROCm 7.2), or pass --runtime migraphx=PATH",
                    printable(library), printable(version), cause, oldest_minor));
  };
  const auto parts = split(version, ".");
  const auto minor = parts.size() > 1 && parts[0] == "2" ? parse_int(parts[1]) : std::nullopt;
  if (!minor || *minor < oldest_minor) throw refusal("whose interface infermeter does not know");

  const auto has_its_size = [&](const auto& entry) {
    return scalar_size(entry.first) == static_cast<size_t>(byte_size(entry.second, {}));
  };
  for (const bool renumbered : {false, true}) {
    MigraphxTypes types = numbering(*minor, renumbered);
    if (!std::ranges::all_of(types, has_its_size)) continue;
    if (renumbered == (*minor >= renumbered_minor)) return types;
    throw refusal(fmt::format("but numbers its types as releases {} 2.{} do",
                              renumbered ? "since" : "before", renumbered_minor));
  }
  throw refusal("but numbers its types in a way that infermeter does not know");
}

}  // namespace infermeter
