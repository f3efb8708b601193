#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace infermeter {

/// JSON that is written from start to end, with no tree of values in between. RapidJSON's writers
/// cannot keep only some lists on one line, and stop at broken UTF-8, which this replaces.
class JsonText {
 public:
  enum class Layout { one_line, indented };
  explicit JsonText(Layout layout) : layout_(layout) {}

  /// Whether a list of such texts stays on one line, as one of numbers does.
  static bool is_word(std::string_view text) { return text.size() < 20; }

  void begin_object() { begin('{', '}', layout_); }
  void begin_list(bool has_only_words) {
    begin('[', ']', has_only_words ? Layout::one_line : layout_);
  }
  /// Ends the innermost object or list.
  void end();
  /// It comes before each value in an object.
  void key(std::string_view name);

  void null() { literal("null"); }
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void integer(int64_t value);
  /// With a point or an exponent, so that readers keep it a float. Null where it is not finite.
  void real(double value);
  void string(std::string_view text);
  /// A value that is JSON already.
  void literal(std::string_view json);

  Layout layout() const { return layout_; }
  std::string take() { return std::move(text_); }

 private:
  struct Level {
    char closer;
    Layout layout;
    bool is_empty = true;
  };

  void begin(char opener, char closer, Layout layout);
  void separate();
  void break_line();

  Layout layout_;
  std::string text_;
  std::vector<Level> levels_;
  bool follows_key_ = false;
};

}  // namespace infermeter
