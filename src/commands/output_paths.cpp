#include "commands/output_paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "graph/onnx/staged_model.hpp"

namespace infermeter {
namespace {

// Enough to tell text from other bytes, and to hold the opening of any file of ours.
constexpr size_t opening_bytes = 4096;

bool is_plain_text(std::string_view opening) {
  return std::ranges::none_of(opening, [](unsigned char byte) {
    return std::iscntrl(byte) != 0 && std::isspace(byte) == 0;
  });
}

// One short line with no figure in it, such as "pending", is no one's data.
bool is_placeholder_text(std::string_view opening) {
  constexpr size_t longest = 80;
  return opening.size() <= longest && is_plain_text(opening) &&
         trim(opening).find_first_of("0123456789,\n") == std::string_view::npos;
}

// Goes by the keys, so that a file which was cut off or reformatted still counts.
bool is_own_json(std::string_view text) {
  std::string opening(text.substr(0, opening_bytes));
  std::erase_if(opening, [](unsigned char byte) { return std::isspace(byte) != 0; });
  const auto has_key = [&](std::string_view key) {
    return contains(text, fmt::format("\"{}\":", key));
  };
  if (!opening.starts_with('{') || contains(text, "\"infermeter-profile\"")) return false;
  if (opening.starts_with(R"({"traceEvents":)"))
    return contains(text, R"("displayTimeUnit": "ns")");
  constexpr auto telling = std::to_array<std::string_view>(
      {"command", "hazards", "conversion", "backends", "profiles", "artifacts", "cache_folder"});
  return has_key("infermeter_version") ||
         (opening.starts_with(R"({"schema":1,)") && std::ranges::any_of(telling, has_key));
}

std::optional<ModelFile> open_if_onnx(const Path& path) {
  try {
    return load_onnx(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool may_replace(const Path& path, Content content) {
  std::error_code absent;
  if (content == Content::checked_by_owner || is_stream(path) ||
      !std::filesystem::is_regular_file(path, absent)) {
    return true;
  }
  const Blob bytes = map_file(path);
  const std::string_view opening = bytes.view().substr(0, opening_bytes);
  const std::string extension = lower(follow_links(path).extension().string());
  // Under any other name, one line of words may be a script, or the names of classes.
  constexpr auto own_extensions = std::to_array({".json", ".csv", ".md", ".html", ".onnx"});
  const bool is_named_so = extension == own_extensions.at(static_cast<size_t>(content));
  if (opening.empty() || (is_named_so && is_placeholder_text(opening))) return true;
  switch (content) {
    case Content::json:
      return is_own_json(bytes.view());
    case Content::csv:
      return opening.starts_with("model,backend,device,precision,threads,batch,dims,status,");
    case Content::markdown:
      return is_plain_text(opening) && (extension == ".md" || contains(opening, " --- | ---"));
    case Content::html:
      return is_plain_text(opening) &&
             (extension == ".html" || contains(opening, "<title>infermeter"));
    case Content::onnx:
      // A model opens with the tag of its IR version, also when it is cut off or lacks its weights.
      return (extension == ".onnx" && opening.starts_with('\b')) || open_if_onnx(path);
    default:
      return false;
  }
}

std::string replacement_refusal(const Path& path, Content content) {
  return fmt::format(
      "{} exists and is not {}, so it would be lost; name another file, or remove it",
      quote(path.string()),
      content == Content::onnx ? "an ONNX model" : "an earlier output of the same kind");
}

bool reads_weights(const Path& model, const Path& weights) {
  const auto file = open_if_onnx(model);
  return file && std::ranges::any_of(file->external_files, [&](const auto& external) {
           return same_file(external.first, weights);
         });
}

// A shell sorts by bytes, or by its locale, which overlooks case and punctuation.
bool may_sort_before(const std::string& first, const std::string& second) {
  const auto letters = [](std::string name) {
    std::erase_if(name, [](unsigned char byte) { return std::ispunct(byte) != 0; });
    return lower(name);
  };
  return first < second || letters(first) < letters(second);
}

}  // namespace

void check_not_from_pattern(const Path& output, const Path& next) {
  std::error_code absent;
  if (!output.has_extension() || output.extension() != next.extension() ||
      !std::filesystem::is_regular_file(output, absent) ||
      !std::filesystem::is_regular_file(next, absent) ||
      !may_sort_before(output.string(), next.string())) {
    return;
  }
  throw InputError(fmt::format(
      "{} exists, and stands before {} as it would after `-o *{}`, so it may be lost by a slip; to "
      "replace it, put -o and its file last",
      quote(output.string()), quote(next.string()), output.extension().string()));
}

void check_output_path(const Path& output, Content content, const std::vector<Path>& in_use) {
  const std::string name = output.string();
  if (!format_of(name).is_file) {
    throw InputError(quote(name) + " is a model; put the file to write straight after its flag");
  }
  if (!is_stream(output) && std::ranges::any_of(in_use, [&](const Path& other) {
        return same_file(follow_links(other), follow_links(output));
      })) {
    throw InputError(quote(name) + " is in use by this command; write to another file");
  }
  check_writable(output);
  if (!may_replace(output, content)) throw InputError(replacement_refusal(output, content));
}

void write_output(const Path& output, Content content, std::string_view bytes) {
  if (!may_replace(output, content)) throw RunError(replacement_refusal(output, content));
  write_file(output, bytes);
}

bool keeps_weights_outside(const ModelSource& source, const Model& model) {
  return source.has_external_data() || needs_external_data(model);
}

Path weights_path(const Path& model) {
  std::error_code absent;
  return (std::filesystem::is_symlink(model, absent) ? follow_links(model) : model).string() +
         ".data";
}

void check_weights_path(const Path& model, const std::vector<Path>& in_use) {
  const Path weights = weights_path(model);
  const Path folder = follow_links(model).parent_path();
  std::error_code absent;
  // A runtime looks for the weights beside the name that it was given.
  if (is_stream(model) || !same_file(std::filesystem::absolute(model).parent_path(), folder)) {
    throw InputError(fmt::format(
        "the weights go in a second file beside the model, so {} must be a file in its own folder, "
        "not a stream or a link to another; name such a file",
        quote(model.string())));
  }
  check_output_path(weights, Content::checked_by_owner, in_use);
  if (!std::filesystem::exists(weights, absent)) return;
  const auto refuse = [&](const std::string& owner) {
    throw InputError(fmt::format("the weights would replace {}, which {}; pass another -o",
                                 quote(weights.string()), owner));
  };
  for (const Path& other : list_folder(follow_links(weights).parent_path())) {
    if (follow_links(other) != follow_links(model) && reads_weights(other, weights))
      refuse(quote(other.filename().string()) + " reads");
  }
  if (!reads_weights(model, weights) && std::filesystem::file_size(weights, absent) > 0)
    refuse("may be another model's (remove it if it is not)");
}

void add_model(FileGroup& files, const Model& model, bool has_weights_outside, const Path& output) {
  std::optional<WeightFile> weights;
  if (has_weights_outside) {
    const Path path = weights_path(output);
    weights.emplace(model, path, files.add(path));
  }
  write_onnx(model, weights ? &*weights : nullptr, files.add(output));
}

}  // namespace infermeter
