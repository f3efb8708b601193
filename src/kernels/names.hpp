#pragma once

// Each runtime has its own names for kernels, but they are made of the same words.

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace infermeter {

/// Whether an operator's name holds one of these lower-case words, in any letter case.
inline bool has_word(std::string_view op, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [name = lower(op)](auto word) { return contains(name, word); });
}

/// Whether an operator, by ONNX's name or by a runtime's, is a convolution or a matrix product, or
/// is built on them.
inline bool is_product_name(std::string_view op) {
  return lower(op) != "convert" && has_word(op, {"conv", "gemm", "matmul", "fullyconnected", "lstm",
                                                 "gru", "rnn", "attention", "einsum"});
}

}  // namespace infermeter
