#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/built_in/boards.hpp"

namespace infermeter {

/// One precision of a board, as it was published.
struct BoardTimes {
  size_t board = 0;  ///< its place in BoardData::boards
  Precision precision = Precision::fp32;
  std::map<std::string, double> networks_ms{};
  std::vector<TableRow> operators{};  ///< where no whole network was timed
};

struct BoardData {
  std::map<std::string, std::string> credits;
  std::vector<Board> boards;  ///< without their fits
  std::vector<BoardTimes> times;
};

/// Reads the files that docs/built-in-profiles.md lists. Throws InputError.
BoardData read_board_data(const Path& folder);

}  // namespace infermeter
