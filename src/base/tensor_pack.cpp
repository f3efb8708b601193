#include "base/tensor_pack.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

void put_number(AtomicFile& file, int64_t number) {
  file.write({reinterpret_cast<const char*>(&number), sizeof number});
}

void put_bytes(AtomicFile& file, std::string_view bytes) {
  put_number(file, static_cast<int64_t>(bytes.size()));
  file.write(bytes);
}

Blob pop(Blob& rest, size_t size) {
  if (size > rest.size()) throw RunError("a scratch file is cut off; is the disk full?");
  Blob front = rest.slice(0, size);
  rest = rest.slice(size, rest.size() - size);
  return front;
}

int64_t pop_number(Blob& rest) {
  int64_t number = 0;
  std::memcpy(&number, pop(rest, sizeof number).data(), sizeof number);
  return number;
}

Blob pop_bytes(Blob& rest) { return pop(rest, static_cast<size_t>(pop_number(rest))); }

}  // namespace

void write_pack(const Path& path, const TensorMap& tensors) {
  AtomicFile file(path);
  for (const auto& [name, tensor] : tensors) {
    put_bytes(file, name);
    put_number(file, static_cast<int64_t>(tensor.type));
    put_number(file, rank_of(tensor.shape));
    for (const int64_t size : tensor.shape) put_number(file, size);
    put_number(file, static_cast<int64_t>(tensor.bytes.size()));
    file.write(tensor.bytes);
    put_number(file, static_cast<int64_t>(tensor.strings.size()));
    for (const std::string& text : tensor.strings) put_bytes(file, text);
  }
  file.commit(Durability::scratch);
}

TensorMap read_pack(const Path& path) {
  TensorMap tensors;
  for (Blob rest = map_file(path); rest.size() > 0;) {
    Tensor& tensor = tensors[std::string(pop_bytes(rest).view())];
    tensor.type = static_cast<ElementType>(pop_number(rest));
    for (int64_t n = pop_number(rest); n > 0; --n) tensor.shape.push_back(pop_number(rest));
    tensor.bytes = pop_bytes(rest);
    for (int64_t n = pop_number(rest); n > 0; --n) {
      tensor.strings.emplace_back(pop_bytes(rest).view());
    }
  }
  return tensors;
}

}  // namespace infermeter
