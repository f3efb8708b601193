#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "predict/imports/slim_key.hpp"
#include "result/warning.hpp"

namespace infermeter {

struct SlimRow {
  SlimKey key;
  double ms = 0;  ///< finite and not negative; it can be zero, and a few rows are outliers
};

/// One of PaddleSlim's latency tables: the times of single operators on Paddle Lite.
struct SlimTable {
  /// In the file's order, and never empty. No two had the same text, but two can describe one
  /// operator, as when one has a batch of -1 and the other of 1. Precisions can be mixed.
  std::vector<SlimRow> rows;
  /// From a name such as `SD710_threads_4_power_mode_0.pkl`; empty and nothing for other names.
  std::string device;
  std::optional<int64_t> threads;
  /// For the user, one for each kind of skipped entry. Each names the file, the count and some
  /// keys.
  Warnings warnings;
};

/// Whether a file starts as a pickle does, which no text file and no ONNX model can.
inline bool is_pickle(std::string_view bytes) { return bytes.starts_with('\x80'); }

/// Reads a table as data, running nothing in it. Throws InputError with one line that names the
/// file, the fault and the remedy: for a file that is cut off, is a pickle of something else,
/// imports or calls, or has no usable row.
SlimTable parse_slim_table(std::string_view bytes, const Path& path);

}  // namespace infermeter
