#include "inputs/members.hpp"

#include <algorithm>
#include <tuple>

#include "base/decode_text.hpp"
#include "base/text.hpp"
#include "base/using_file.hpp"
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

std::optional<std::vector<Member>> list_array_folder(const Path& folder, ArraySize size) {
  std::vector<Member> members;
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    const Path path = at->path();
    if (path.filename().native().starts_with('.')) continue;
    if (path.extension() != ".npy") return std::nullopt;
    const std::string name = replace_all(replace_all(path.stem().native(), "%2F", "/"), "%25", "%");
    const auto load = [=] {
      return at_place("in " + quote(name), [&] { return locate_npy(map_file(path), size); });
    };
    members.push_back({name, number_after("arr_", name), load});
  }
  std::ranges::sort(members, {}, [](const Member& member) {
    return std::tuple(member.position.value_or(SIZE_MAX), std::string_view(member.name));
  });
  return members.empty() || error ? std::nullopt : std::optional(members);
}

std::optional<size_t> number_after(std::string_view prefix, const std::string& name) {
  const auto number =
      name.starts_with(prefix) ? parse_int(name.substr(prefix.size())) : std::nullopt;
  return number >= 0 ? std::optional<size_t>(*number) : std::nullopt;
}

}  // namespace infermeter
