#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/outputs.hpp"
#include "report/grid.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// The label, and then text that wraps to the column `indent`.
std::string labelled(const std::string& label, const std::string& text, size_t indent);

/// All that a command prints, in order. Unless it is verbose, its lists share the lines that the
/// rest leaves on one screen, and each says how many of its items it left out.
class Screenful {
 public:
  struct List {
    std::string noun;  ///< for one item
    size_t count = 0;
    /// Gives an item's lines, such as `paragraph` makes. Only those that could be shown are made.
    std::function<std::string(size_t)> item;
    size_t most = SIZE_MAX;  ///< items, even where there is room for more
    size_t head_start = 0;   ///< lines that it gets before the other lists get any
  };

  /// Each of the `rows` that the user asked for gives it one more line.
  explicit Screenful(bool is_verbose, size_t rows = 0);

  bool is_verbose() const { return is_verbose_; }
  /// Wrapped text. Unless this is verbose, it loses its middle past `lines` lines.
  std::string paragraph(const std::string& text, size_t lines = 2) const;
  /// The same, set in under the line before it.
  std::string detail(const std::string& text, size_t lines = 2) const;

  /// A paragraph that is always shown.
  void add(const std::string& text, size_t lines = 2);
  /// A blank line, if there is text on both sides of it.
  void add_gap() { has_gap_ = !parts_.empty(); }
  void add_list(const List& list);
  /// A list with a paragraph of up to `lines` lines for each text.
  void add_paragraphs(const std::string& noun, const std::vector<std::string>& texts, size_t lines,
                      size_t head_start = 0);
  void add_table(const std::string& noun, Grid grid);

  /// For standard error. Call each once at most. Cases that failed alike should share an error.
  void add_errors(const std::vector<std::string>& errors);
  void add_warnings(const Warnings& warnings);

  /// For standard output.
  std::string text() const;
  /// Prints the text or the JSON, and then the messages. Throws RunError.
  void finish(const JsonOutput& output, const std::string& json) const;

 private:
  struct Part {
    std::string heading;
    std::vector<std::string> items{};
    size_t count = 0;  // with those that were never made
    std::string noun{};
    size_t head_start = 0;
  };

  void add_part(Part part);
  std::vector<size_t> share_lines() const;

  bool is_verbose_;
  size_t lines_;
  bool has_gap_ = false;
  std::vector<Part> parts_;
  std::vector<std::pair<std::string, std::string>> messages_;  // the kind and the text
};

}  // namespace infermeter
