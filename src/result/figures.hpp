#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "result/record.hpp"

namespace infermeter {

enum class Unit {
  ms,
  megabytes,
  per_second,
  billions_per_second,
  count,
  share,
  half_width,  ///< of an interval, as a share of its value
  error,
  nats,
  near_one,
  factor,
  megahertz,
  watts,
  millijoules,
  flag,
};

/// As a table shows it: `1.23 ms`, `98.90%`. A missing figure is `-`.
std::string format_in(Unit unit, std::optional<double> value);

/// A number that a row may have. Its row in `figures()` gives it a JSON field, and with that a
/// column in Python's data frame, and a column in CSV, the terminal, Markdown and HTML.
struct Figure {
  /// A run of columns in CSV, which has those of `gpu` only where a GPU ran, and those of `load`
  /// only where requests arrived at a rate.
  enum Group { timing, scores, running, gpu, load };
  /// Three tables of the terminal and Markdown, and two places in the page's table.
  enum Place { headline = 1, details = 2, extras = 4, page_column = 8, page_details = 16 };

  /// Reads a figure that JSON holds inside another field.
  using Read = std::optional<double> (*)(const Record&);
  /// Works out a figure from others. It is saved, and not read back.
  struct Derived {
    Read read;
  };
  /// A member is saved and read back, in the JSON object of the struct that holds it.
  using Source = std::variant<Read, Derived, double ProcessFigures::*, double Latency::*,
                              std::optional<double> Latency::*, std::optional<double> Accuracy::*,
                              std::optional<double> Record::*>;

  Group group;
  std::string_view name;  ///< in CSV and JSON; empty for one that is only shown
  Unit unit;
  Source source;
  std::string_view title{};
  int places = 0;
  int order = 9;  ///< shown columns go by this, and then by their place in the table
  /// The measured rows that get a cell, if those are not the rows that have the figure.
  bool (*has_cell)(const Record&) = nullptr;

  std::optional<double> of(const Record& record) const;
  /// Empty for a row that gets none.
  std::string cell(const Record& record) const;
  /// Whether its column stays where no row has a cell.
  bool is_always_shown() const;
};

/// In the order of CSV and JSON.
std::span<const Figure> figures();
/// Those that are shown in any of the places, in the order of their columns.
std::vector<Figure> figures_in(int places);

}  // namespace infermeter
