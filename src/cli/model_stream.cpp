#include "cli/model_stream.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

ModelSource ModelRequest::open() const {
  if (!bytes) return ModelSource(name);
  return {name, parse_onnx(*bytes, name).model};
}

std::optional<ModelRequest> read_request(std::istream& stream) {
  constexpr int64_t most_bytes = int64_t{1} << 31;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string line;
  while (trim(line).empty()) {
    if (!std::getline(stream, line)) return std::nullopt;
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  }
  if (line.ends_with('\r')) line.pop_back();
  if (!line.starts_with('@')) return ModelRequest{line};

  const size_t space = std::min(line.find(' '), line.size());
  const auto size = parse_int(line.substr(1, space - 1));
  if (!size || *size < 0 || *size > most_bytes) {
    throw InputError(quote(line) +
                     " on standard input is not valid; write @BYTES NAME, as in @1024 a");
  }
  const std::string name = space + 1 < line.size() ? line.substr(space + 1) : "model";
  std::string bytes(static_cast<size_t>(*size), '\0');
  if (!stream.read(bytes.data(), *size)) {
    throw InputError("standard input ends inside the model " + quote(name));
  }
  return ModelRequest{name, Blob(std::move(bytes))};
}

}  // namespace infermeter
