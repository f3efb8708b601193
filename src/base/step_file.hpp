#pragma once

#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/tensor.hpp"

namespace infermeter {

// A step file carries the tensors of consecutive calls between processes of one build. Both sides
// keep it mapped and use it again and again, because fresh pages cost more than filling them does.
// The methods throw RunError.

class StepWriter {
 public:
  explicit StepWriter(Path path);
  StepWriter(const StepWriter&) = delete;
  StepWriter& operator=(const StepWriter&) = delete;
  ~StepWriter();

  /// Later steps replace those that it holds.
  void rewind() { size_ = 0; }
  size_t size() const { return size_; }

  void add_step(const TensorMap& tensors);
  /// The same in parts: that many tensors must follow.
  void start_step(size_t tensors);
  void add(const std::string& name, const Tensor& tensor);
  /// Adds a numeric tensor whose elements the caller writes later, and gives their offset.
  size_t reserve(const std::string& name, ElementType type, const Shape& shape);
  /// It is valid until more is added.
  char* at(size_t offset) const { return start_ + offset; }

 private:
  size_t add_head(const std::string& name, ElementType type, const Shape& shape, size_t bytes,
                  size_t strings);
  size_t extend(size_t bytes);
  void put_number(uint64_t number);
  void put_text(std::string_view text);

  Path path_;
  Descriptor file_;
  char* start_ = nullptr;
  size_t capacity_ = 0;
  size_t size_ = 0;
};

class StepReader {
 public:
  explicit StepReader(Path path) : path_(std::move(path)) {}

  /// The tensors borrow their bytes, until the file is written again. `take` may replace them.
  void for_each_step(size_t count, const std::function<void(TensorMap&)>& take);

 private:
  bool read_step(TensorMap& step);
  std::string_view pop(size_t bytes);
  uint64_t pop_number();

  Path path_;
  Blob bytes_;
  size_t size_ = 0;  // of what has been read
  std::string name_;
};

/// A copy that borrows nothing.
Tensor with_own_bytes(Tensor tensor);

}  // namespace infermeter
