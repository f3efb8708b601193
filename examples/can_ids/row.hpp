#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace infermeter::can {

/// A frame's bytes, padded on the right with zeros.
using Payload = std::array<uint8_t, 8>;

struct Row {
  std::string_view text;  ///< as it was written, less the time column and the line's ending
  Payload payload{};
  bool injected = false;
};

enum class Layout { timed, untimed };

struct Cell {
  std::string_view value;  ///< without spaces or quotes round it
  std::string_view rest;   ///< of the line, from the start of this cell
};

/// Replaces `cells` with those of a line, which has commas, semicolons, tabs or bars between them.
/// The empty cells that pad a table, before or after the flag, are dropped.
void split_cells(std::string_view line, std::vector<Cell>& cells);

/// Reads `[time,]ID,length,bytes...,flag` from at least one cell. Throws InputError.
Row parse_row(const std::vector<Cell>& cells, Layout layout);
/// Whether `parse_row` takes these cells.
bool fits(const std::vector<Cell>& cells, Layout layout);
/// The layout that a row's spelling suggests, for when its structure fits both or neither.
Layout likely_layout(const std::vector<Cell>& cells);

}  // namespace infermeter::can
