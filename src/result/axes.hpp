#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "result/record.hpp"

namespace infermeter {

inline constexpr int64_t max_batch = int64_t{1} << 20;
inline constexpr int64_t max_threads = 1024;
inline constexpr size_t max_cases = 10000;

/// A setting that can be swept. Its row in `axes()` gives it a flag, a JSON field and a column.
struct Axis {
  std::string_view name;
  std::string_view help;
  std::variant<std::string Case::*, Precision Case::*, int64_t Case::*, double Case::*> member;
  std::string_view choices{};  ///< of a word, between commas; empty when the caller checks them
  int64_t most = 0;            ///< of a number
  std::string_view noun{};     ///< of a number that counts something, in the singular
  /// Whether it changes the work that is done, so that rows are ranked only within one value.
  bool is_workload = false;
  /// Whether a saved row may lack it, and a table omit it where all rows have `Case`'s default. A
  /// new axis must be, or saved results would no longer open.
  bool is_optional = false;

  bool is_number() const { return std::holds_alternative<int64_t Case::*>(member); }
  /// Only the commands that put a model under load have its flag, and only their rows its value.
  bool is_rate() const { return std::holds_alternative<double Case::*>(member); }
  std::string text(const Case& point) const;
  /// The same for a row, in which what the runtime reported replaces what was asked for.
  std::string as_run(const Record& record) const;
  /// A value in words: `ort`, `batch 4` or `2 threads`.
  std::string phrase(const std::string& value) const;
};

/// From the outermost loop of a sweep to the innermost.
std::span<const Axis> axes();

/// The case's model, its dimensions, its shapes and its axes of the workload, and defaults for the
/// rest.
Case workload_of(const Case& point);

/// The values of each axis, by its name.
using AxisValues = std::map<std::string, std::vector<std::string>, std::less<>>;
/// The sizes of each named dimension.
using DimValues = std::map<std::string, std::vector<int64_t>>;
/// The shapes that each input was given, in order.
using ShapeValues = std::map<std::string, std::vector<Shape>>;

/// Reads a comma list, dropping repeats. Throws InputError.
std::vector<std::string> parse_axis(const Axis& axis, std::string_view list,
                                    const std::vector<std::string>& more_choices = {});
/// Reads a comma list of sizes, in which `1..8` is 1, 2, 4, 8. Throws InputError, naming `flag`.
std::vector<int64_t> parse_sizes(std::string_view list, int64_t least, int64_t most,
                                 std::string_view flag);

/// Every combination. An axis with no values keeps the one in `base`. Inputs that have several
/// shapes take them in step, since their sizes often depend on each other. Throws InputError.
std::vector<Case> expand(const Case& base, const AxisValues& values, const DimValues& dims,
                         const ShapeValues& shapes = {});

/// `--cuda-graph --tf32`.
std::string format_gpu_flags(const Case& point);

/// `sequence=128 width=64`.
std::string format_dim_sizes(const std::map<std::string, int64_t>& dims);
/// `ids=1x128 mask=1x128`.
std::string format_input_shapes(const Case& point);

}  // namespace infermeter
