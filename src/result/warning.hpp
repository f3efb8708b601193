#pragma once

#include <fmt/base.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace infermeter {

/// A row of the table in warning_kinds.hpp. Either part may hold `{}` places.
struct WarningKind {
  std::string_view text;
  std::string_view remedy{};

  constexpr std::string pattern() const {
    std::string both(text);
    return remedy.empty() ? both : both.append("; ").append(remedy);
  }
};

/// A kind whose places were checked against the arguments, when it was compiled.
template <class... Args>
struct CheckedKind {
  consteval CheckedKind(const WarningKind& row) : kind(&row) {
    static_cast<void>(fmt::format_string<Args...>(row.pattern()));
  }
  const WarningKind* kind;
};
template <class... Args>
using KindFor = CheckedKind<std::type_identity_t<Args>...>;

struct Warning {
  const WarningKind* kind;  ///< kinds are told apart by their address
  std::string text;         ///< with the remedy
};

Warning format_warning(const WarningKind& kind, fmt::format_args args);
template <class... Args>
Warning make_warning(KindFor<Args...> checked, const Args&... args) {
  return format_warning(*checked.kind, fmt::make_format_args(args...));
}

/// Warnings in the order in which they arose. One whose text is there already is not added.
class Warnings {
 public:
  Warnings() = default;
  /// Those of a saved result, which has no kinds.
  explicit Warnings(const std::vector<std::string>& texts);

  template <class... Args>
  void add(KindFor<Args...> kind, const Args&... args) {
    add(make_warning<Args...>(kind, args...));
  }
  void add(Warning warning);
  void add(const Warnings& others);

  void clear() { all_.clear(); }
  bool empty() const { return all_.empty(); }
  size_t size() const { return all_.size(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  std::vector<std::string> texts() const;

 private:
  std::vector<Warning> all_;
};

}  // namespace infermeter
