#include "inputs/members.hpp"

#include "base/decode_text.hpp"
#include "base/text.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {

std::optional<std::vector<Member>> list_members(const Blob& bytes, const Path& path,
                                                Scratch* scratch) {
  const std::string extension = lower(path.extension().string());
  const std::string_view start = bytes.view().substr(0, 4096);
  const auto lone = [](const StoredArray& array) {
    return std::vector<Member>{{.load = [array] { return array; }}};
  };
  const ArraySize size = scratch != nullptr ? ArraySize::any : ArraySize::one_input;
  if (start.starts_with(npy_magic)) return lone(locate_npy(bytes, size));
  if (is_idx(start)) return lone(locate_idx(bytes));
  if (start.starts_with(zip_magic) || extension == ".npz") return list_archive(bytes, scratch);
  if (extension == ".npy") return lone(locate_npy(bytes, size));
  const std::string_view text = trim(without_byte_order_mark(start));
  const bool is_json = extension == ".json" || extension == ".jsonl" || extension == ".ndjson" ||
                       trim(text.substr(text.starts_with('[') ? 1 : 0)).starts_with('{');
  if (!is_json) return std::nullopt;
  std::vector<Member> members;
  for (const auto& [name, tensor] : parse_json_tensors(bytes.view()))
    members.push_back({.name = name, .load = [tensor] { return stored_form(tensor); }});
  bytes.release_pages();
  return members;
}

std::optional<size_t> number_after(std::string_view prefix, const std::string& name) {
  const auto number =
      name.starts_with(prefix) ? parse_int(name.substr(prefix.size())) : std::nullopt;
  return number >= 0 ? std::optional<size_t>(*number) : std::nullopt;
}

}  // namespace infermeter
