#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/tensor.hpp"
#include "base/text.hpp"
#include "result/record.hpp"

namespace infermeter {

using ElementType::float32;

/// Whether `action` throws `Error` with `part` in its message.
template <class Error = InputError, class Action>
testing::AssertionResult throws(const Action& action, std::string_view part) {
  try {
    action();
  } catch (const Error& error) {
    if (contains(error.what(), part)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message was: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline Tensor floats(Shape shape, const std::vector<float>& values) {
  return make_float_tensor(std::move(shape), values);
}

inline Tensor noise(Shape shape, uint64_t seed = 1) {
  Random random(seed);
  return make_tensor(ElementType::float32, std::move(shape),
                     [&](int64_t) { return random.uniform(0, 1); });
}

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = value_at(tensor, i);
  return values;
}

/// A finished row with one process for each median.
inline Record measured(Case point, const std::vector<double>& medians_ms) {
  Record record{.point = std::move(point), .complete = true};
  for (const double ms : medians_ms) {
    record.measurement.add({.turn = std::ssize(record.measurement.observations),
                            .spent_ms = 100,
                            .round_medians_ms = {ms}},
                           std::vector<double>(20, ms));
  }
  record.summary = summarise(record.measurement);
  return record;
}

/// `bytes` with a few bytes changed, dropped, repeated or cut off.
inline std::string mutate(std::string bytes, Random& random) {
  for (int64_t edits = random.integer(1, 3); edits > 0 && !bytes.empty(); --edits) {
    const auto at = static_cast<size_t>(random.integer(0, std::ssize(bytes) - 1));
    const int64_t kind = random.integer(0, 9);
    if (kind < 4) bytes[at] = static_cast<char>(random.next());
    if (kind == 4 || kind == 5) bytes[at] = bytes[random.next() % bytes.size()];
    if (kind == 6 || kind == 7) bytes.erase(at, random.next() % 4);
    if (kind == 8) bytes.insert(at, bytes.substr(at, random.next() % 16));
    if (kind == 9) bytes.resize(at);
  }
  return bytes;
}

/// Feeds damaged copies of `bytes` to a reader, which may only succeed or throw InputError.
/// Returns how many it refused.
template <class Reader>
int count_refusals(const std::string& bytes, const Reader& read, int trials = 500) {
  Random random(7);
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    try {
      read(mutate(bytes, random));
    } catch (const InputError&) {
      ++refused;
    }
  }
  return refused;
}

}  // namespace infermeter
