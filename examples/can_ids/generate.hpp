#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/files.hpp"
#include "base/writing.hpp"
#include "row.hpp"

namespace infermeter::can {

struct Attack {
  std::string_view name;
  std::optional<uint32_t> id;      ///< random for each frame where absent
  std::optional<Payload> payload;  ///< likewise
};

/// In the order in which `mix` takes their logs.
inline constexpr std::array<Attack, 4> attacks{{
    {"dos", 0x000, Payload{}},
    {"fuzzy", std::nullopt, std::nullopt},
    {"rpm", 0x316, Payload{0x45, 0x29, 0x24, 0xFF, 0x29, 0x24, 0x00, 0xFF}},
    {"gear", 0x43F, Payload{0x01, 0x45, 0x60, 0xFF, 0x6B, 0x00, 0x00, 0x00}},
}};

/// Writes a log, with the time column, of one imaginary car under bursts of attack. Logs of equal
/// length differ by at most one in their counts of injected rows, so they can always be mixed.
void generate(const Attack& attack, int64_t rows, uint64_t seed, AtomicFile& out);

}  // namespace infermeter::can
