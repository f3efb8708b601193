#pragma once

// A result's warnings and failures, each kind said once, with the rows that it is about.

#include <span>
#include <string>
#include <vector>

#include "result/record.hpp"
#include "result/warning_order.hpp"

namespace infermeter {

/// `rows 1-3, 7`, or `rows 1-3 and 4 more` where there are over `most_runs` runs. Rows come from 0.
std::string format_rows(std::span<const size_t> rows, size_t most_runs = SIZE_MAX);

struct RowText {
  std::string text;
  std::vector<size_t> rows{};  ///< ascending; none where there is no need to name them

  /// `rows 1-3: `, or nothing.
  std::string lead(size_t most_runs = SIZE_MAX) const;
  std::string whole() const { return lead() + text; }
};

/// All texts of one kind.
struct Message : RowText {
  /// Each of them as it was worded. Where there are several, `text` has a range in place of each
  /// figure that differs, or else gives one of them as an example.
  std::vector<RowText> wordings{};
  Gravity gravity = Gravity::decisive;
};
using Messages = std::vector<Message>;

/// Those of these rows and of the whole run, from the one that matters most.
Messages warnings_of(const Result& result, std::span<const size_t> rows);
Messages failures_of(const Result& result, std::span<const size_t> rows);
/// Takes the routine ones out, and returns them.
Messages take_notes(Messages& warnings);
/// Every wording, with its rows.
std::vector<std::string> spell_out(const Messages& messages);

/// The row's warnings but the routine ones.
std::vector<std::string> real_warnings(const Record& record);

struct FittedMessages {
  std::vector<std::string> texts;
  size_t shown = 0;      ///< how many of the messages those are; a last text counts the rest
  size_t lines = 0;      ///< that they take
  bool is_whole = true;  ///< whether they leave nothing out
};

/// Fits messages, each to be wrapped after `lead`, into `lines` lines. The later ones are cut
/// first, and then left out, and a last text then counts them as more of `noun`.
FittedMessages fit_messages(const Messages& messages, size_t lines, std::string_view lead,
                            std::string_view noun);

/// What a command that has no rows prints as `warning:`. With `verbose` that is every text.
std::vector<std::string> warning_messages(const Warnings& warnings, size_t lines, bool verbose);

}  // namespace infermeter
