#pragma once

#include <exception>
#include <optional>

namespace infermeter {

/// A value that is made at most once, or the error that making it threw. An interrupt is not kept.
template <class Value>
class Once {
 public:
  /// Calls `maker` unless an earlier one has ended.
  Once& make(const auto& maker) try {
    if (!value_ && !failure_) value_.emplace(maker());
    return *this;
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    return *this;
  }

  bool has_value() const { return value_.has_value(); }
  /// Throws that error, each time.
  Value& value() {
    if (failure_) std::rethrow_exception(failure_);
    return value_.value();
  }

 private:
  std::optional<Value> value_;
  std::exception_ptr failure_;
};

}  // namespace infermeter
