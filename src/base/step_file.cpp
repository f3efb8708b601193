#include "base/step_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Runtimes read the elements where they lie, so they start on a cache line.
size_t padding_after(size_t offset) { return -offset % 64; }

}  // namespace

StepWriter::StepWriter(Path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  if (!file_)
    throw RunError(fmt::format("cannot write {}: {}", quote(path_.string()), errno_text()));
}

StepWriter::~StepWriter() {
  if (start_ != nullptr) munmap(start_, capacity_);
}

size_t StepWriter::extend(size_t bytes) {
  if (size_ + bytes > capacity_) {
    constexpr size_t spare = size_t{64} << 10U;
    const size_t wanted = std::max(size_ + bytes + spare, 2 * capacity_);
    // With its room set aside, a full disk is an error here and no fault in a later store.
    errno = posix_fallocate(file_.get(), 0, static_cast<off_t>(wanted));
    void* pages = MAP_FAILED;
    if (errno == 0) {
      pages = start_ == nullptr
                  ? mmap(nullptr, wanted, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)
                  : mremap(start_, capacity_, wanted, MREMAP_MAYMOVE);
    }
    if (pages == MAP_FAILED)
      throw RunError(fmt::format("cannot write {}: {}", quote(path_.string()), errno_text()));
    start_ = static_cast<char*>(pages);
    capacity_ = wanted;
  }
  return std::exchange(size_, size_ + bytes);
}

void StepWriter::put_number(uint64_t number) {
  std::memcpy(at(extend(sizeof number)), &number, sizeof number);
}

void StepWriter::put_text(std::string_view text) {
  put_number(text.size());
  std::ranges::copy(text, at(extend(text.size())));
}

void StepWriter::start_step(size_t tensors) { put_number(tensors); }

size_t StepWriter::add_head(const std::string& name, ElementType type, const Shape& shape,
                            size_t bytes, size_t strings) {
  put_text(name);
  put_number(static_cast<uint64_t>(type));
  put_number(shape.size());
  for (const int64_t size : shape) put_number(size);
  put_number(strings);
  put_number(bytes);
  extend(padding_after(size_));
  return extend(bytes);
}

size_t StepWriter::reserve(const std::string& name, ElementType type, const Shape& shape) {
  return add_head(name, type, shape, byte_size(type, shape), 0);
}

void StepWriter::add(const std::string& name, const Tensor& tensor) {
  const size_t offset =
      add_head(name, tensor.type, tensor.shape, tensor.bytes.size(), tensor.strings.size());
  std::ranges::copy(tensor.bytes.view(), at(offset));
  for (const std::string& text : tensor.strings) put_text(text);
}

void StepWriter::add_step(const TensorMap& tensors) {
  start_step(tensors.size());
  for (const auto& [name, tensor] : tensors) add(name, tensor);
}

std::string_view StepReader::pop(size_t bytes) {
  if (bytes > bytes_.size() - size_) throw RunError("a scratch file is cut off; is the disk full?");
  return {bytes_.data() + std::exchange(size_, size_ + bytes), bytes};
}

uint64_t StepReader::pop_number() {
  uint64_t number = 0;
  std::memcpy(&number, pop(sizeof number).data(), sizeof number);
  return number;
}

// It reads over the step before, to allocate nothing. False if that leaves tensors of other names.
bool StepReader::read_step(TensorMap& step) {
  const size_t tensors = pop_number();
  for (size_t done = 0; done < tensors; ++done) {
    name_ = pop(pop_number());
    Tensor& tensor = step[name_];
    tensor.type = static_cast<ElementType>(pop_number());
    tensor.shape.resize(pop_number());
    for (int64_t& size : tensor.shape) size = static_cast<int64_t>(pop_number());
    tensor.strings.resize(pop_number());
    const size_t bytes = pop_number();
    pop(padding_after(size_));
    tensor.bytes = Blob::borrow(pop(bytes));
    for (std::string& text : tensor.strings) text = pop(pop_number());
  }
  return step.size() == tensors;
}

void StepReader::for_each_step(size_t count, const std::function<void(TensorMap&)>& take) {
  if (std::error_code error; std::filesystem::file_size(path_, error) != bytes_.size())
    bytes_ = map_file(path_);
  size_ = 0;
  TensorMap step;
  for (size_t done = 0; done < count; ++done) {
    if (const size_t start = size_; !read_step(step)) {
      size_ = start;
      step.clear();
      read_step(step);
    }
    take(step);
  }
}

Tensor with_own_bytes(Tensor tensor) {
  tensor.bytes = Blob(std::string(tensor.bytes.view()));
  return tensor;
}

}  // namespace infermeter
