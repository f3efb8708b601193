#pragma once

#include <map>
#include <string>
#include <vector>

#include "predict/built_in/price_list.hpp"

namespace infermeter {

/// One precision of a board.
struct BoardFit {
  Precision precision = Precision::fp32;
  std::string scope;
  int64_t ranges = 0;  ///< its place among those of all boards
  Validation validation;
  std::vector<double> prices;  ///< by board_prices().names()
};

/// One runtime on one device, at one thread count.
struct Board {
  std::string name;
  std::string title;    ///< the device, a comma, and its cores or GPU
  std::string runtime;  ///< `ncnn` or `paddle-lite`
  std::string device = "cpu";
  int64_t threads = 1;
  std::string source;  ///< a key of the credits
  std::vector<BoardFit> fits;
};

/// All that is kept of a fit to the boards' published times. It holds no measured row.
struct BoardParameters {
  std::map<std::string, std::string> credits;
  std::vector<KernelRanges> ranges;
  std::vector<Board> boards;
};

/// As JSON, with a line for each board.
std::string write_board_parameters(const BoardParameters& parameters);
/// Those in `boards.json`, read at the first use.
const BoardParameters& built_in_boards();

/// How the board's runtime groups a model into kernels. It has no prices.
Setting board_setting(const Board& board, Precision precision);
DeviceProfile board_profile(const BoardParameters& parameters, const Board& board);

}  // namespace infermeter
