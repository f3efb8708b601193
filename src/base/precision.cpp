#include "base/precision.hpp"

#include <algorithm>
#include <array>

namespace infermeter {
namespace {

struct PrecisionRow {
  Precision precision;
  std::string_view name;
  ElementType type;
};

constexpr auto precision_rows = std::to_array<PrecisionRow>({
    {Precision::unknown, "unknown", ElementType::undefined},
    {Precision::unset, "", ElementType::undefined},
    {Precision::fp64, "fp64", ElementType::float64},
    {Precision::fp32, "fp32", ElementType::float32},
    {Precision::tf32, "tf32", ElementType::float32},
    {Precision::fp16, "fp16", ElementType::float16},
    {Precision::bf16, "bf16", ElementType::bfloat16},
    {Precision::int8, "int8", ElementType::int8},
    {Precision::int8, "int8", ElementType::uint8},
    {Precision::int8_weights, "int8-weights", ElementType::undefined},
    {Precision::int16, "int16", ElementType::undefined},
    {Precision::fp8, "fp8", ElementType::undefined},
    {Precision::int4, "int4", ElementType::undefined},
    {Precision::fp4, "fp4", ElementType::undefined},
    {Precision::int2, "int2", ElementType::undefined},
});

template <class Value>
const PrecisionRow& row_with(Value PrecisionRow::* column, const Value& value) {
  const auto* found = std::ranges::find(precision_rows, value, column);
  return found == precision_rows.end() ? precision_rows.front() : *found;
}

}  // namespace

std::string_view name_of(Precision precision) {
  return row_with(&PrecisionRow::precision, precision).name;
}

Precision parse_precision(std::string_view name) {
  return row_with(&PrecisionRow::name, name).precision;
}

ElementType element_type_of(Precision precision) {
  return row_with(&PrecisionRow::precision, precision).type;
}

Precision precision_of(ElementType type) { return row_with(&PrecisionRow::type, type).precision; }

}  // namespace infermeter
