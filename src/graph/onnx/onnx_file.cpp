#include "graph/onnx/onnx_file.hpp"

#include <fmt/format.h>
#include <onnx/inliner/inliner.h>

#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/using_file.hpp"
#include "base/writing.hpp"
#include "graph/core/foreign_graph.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/foreign_file.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/wire.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

constexpr size_t weight_alignment = 64;

bool is_inside(const Path& file, const Path& folder) {
  const Path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

// Where the model is itself a link, as in the Hugging Face cache, the folder that it leads to
// counts as the model's too.
void check_place(const Path& file, const Path& model_path, const std::string& location) {
  std::error_code error;
  const auto real = [&](const Path& path) { return fs::weakly_canonical(path, error); };
  const Path folder = model_path.parent_path();
  if (contains(location, {"\0", 1}) ||
      !is_inside(file.lexically_normal(), folder.lexically_normal()) ||
      !(is_inside(real(file), real(folder)) ||
        is_inside(real(file), real(model_path).parent_path()))) {
    throw InputError(fmt::format(
        "its external data {} lies outside the model's folder; save the weights beside the model",
        quote(location)));
  }
  if (!fs::exists(file, error)) {
    throw InputError(
        fmt::format("its external data {} is missing; copy it beside the model", quote(location)));
  }
}

// Each file beside the model is mapped once, and kept in `others`.
ExternalReader reader_for(const Blob& own_file, const Path& path, std::map<Path, Blob>& others) {
  return {[&](const ExternalRange& range) {
    const auto offset = static_cast<size_t>(range.offset);
    const auto length = static_cast<size_t>(range.length);
    if (range.location.empty()) {
      if (offset > own_file.size()) throw InputError("a tensor lies past the end of the file");
      return own_file.slice(offset, length);
    }
    const Path model_path = fs::absolute(path);
    const Path file = model_path.parent_path() / range.location;
    if (!others.contains(file)) {
      check_place(file, model_path, range.location);
      others[file] = map_file(file);
    }
    const Blob& bytes = others.at(file);
    if (offset > bytes.size() || length > bytes.size() - offset) {
      const std::string cut_off = fmt::format(
          "it is cut off at {} bytes, and a tensor ends at {}; download or copy it again",
          bytes.size(), offset + length);
      throw InputError(fmt::format("its external data {} is unusable: {}", quote(range.location),
                                   diagnose_by_content(bytes.view()).value_or(cut_off)));
    }
    return bytes.slice(offset, length);
  }};
}

void parse_graph_only(const Blob& bytes, const Path& path, onnx::ModelProto& proto) {
  if (const auto diagnosis = diagnose_by_content(bytes.view())) throw InputError(*diagnosis);
  if (bytes.size() > INT_MAX) {
    throw InputError("it is past ONNX's limit of 2 GB for one file; save it with external data");
  }
  try {
    if (!proto.ParseFromString(strip_large_tensors(bytes)) || proto.ir_version() <= 0) {
      throw InputError("it is not an ONNX model");
    }
    if (proto.graph().output_size() == 0 ||
        (proto.ir_version() >= 3 && proto.opset_import_size() == 0)) {
      throw InputError("it lacks a graph, outputs or an opset, so it is cut off or not ONNX");
    }
  } catch (const InputError& error) {
    throw InputError(diagnose_by_name(path).value_or(error.what()));
  }
}

// A function that cannot be inlined stays in the model's header, and its calls stay nodes.
void inline_functions(onnx::ModelProto& proto) {
  if (proto.functions_size() == 0) return;
  onnx::ModelProto inlined = proto;
  try {
    onnx::inliner::InlineLocalFunctions(inlined);
  } catch (const std::exception&) {
    return;
  }
  // The bodies may use domains that only their functions imported.
  std::set<std::string> imported;
  for (const auto& opset : inlined.opset_import()) imported.insert(opset.domain());
  for (const auto& function : proto.functions()) {
    for (const auto& opset : function.opset_import()) {
      if (imported.insert(opset.domain()).second) *inlined.add_opset_import() = opset;
    }
  }
  proto = std::move(inlined);
}

}  // namespace

ModelFile load_onnx(const Path& path) { return parse_onnx(map_file(path), path); }

ModelFile parse_onnx(const Blob& bytes, const Path& path, WeightBytes weights) {
  return using_file(path, [&]() -> ModelFile {
    google::protobuf::Arena arena;
    auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
    parse_graph_only(bytes, path, proto);
    inline_functions(proto);
    ModelFile file{.bytes = bytes};
    ExternalReader reader = reader_for(bytes, path, file.external_files);
    if (weights == WeightBytes::optional) {
      reader.note_absence = [&](const std::string& why) {
        if (file.absence.empty()) file.absence = why;
      };
    }
    file.model = from_proto(proto, reader);
    bytes.release_pages();
    return file;
  });
}

std::pair<std::string, Tensor> parse_onnx_tensor(const Blob& bytes, const Path& path) {
  onnx::TensorProto proto;
  if (bytes.size() > INT_MAX ||
      !proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      traits(static_cast<ElementType>(proto.data_type())).name == "undefined") {
    throw InputError("it is not an ONNX tensor, or it is cut off");
  }
  std::map<Path, Blob> external;
  return {proto.name(), from_proto(proto, reader_for(bytes, path, external))};
}

WeightFile::WeightFile(const Model& model, const Path& path, const WeightFile* base)
    : path_(path), base_(base) {
  AtomicFile file(path);
  write(model, file);
  file.commit(Durability::scratch);
}

WeightFile::WeightFile(const Model& model, const Path& path, AtomicFile& file) : path_(path) {
  write(model, file);
}

bool WeightFile::belongs_outside(const Tensor& tensor) {
  // Shape inference reads lists of sizes and of axes, and cannot do so from another file.
  constexpr size_t longest_list_bytes = size_t{1} << 20U;
  const bool is_list = tensor.shape.size() <= 1 &&
                       (tensor.type == ElementType::int64 || tensor.type == ElementType::int32);
  return tensor.bytes.size() >= (is_list ? longest_list_bytes : large_tensor_bytes);
}

void WeightFile::write(const Model& model, AtomicFile& file) {
  for_each_tensor(model.graph, [&](const std::string&, const Tensor& tensor) {
    if (!belongs_outside(tensor) || entries_.contains(tensor.bytes.data()) || place_of(tensor))
      return;
    file.write(
        std::string((weight_alignment - file.size() % weight_alignment) % weight_alignment, '\0'));
    entries_[tensor.bytes.data()] = {tensor.bytes, file.size()};
    file.write(tensor.bytes);
  });
}

std::optional<ExternalRange> WeightFile::place_of(const Tensor& tensor) const {
  const auto found = entries_.find(tensor.bytes.data());
  if (found == entries_.end() || found->second.bytes.size() != tensor.bytes.size())
    return base_ != nullptr ? base_->place_of(tensor) : std::nullopt;
  return ExternalRange{path_.filename(), static_cast<int64_t>(found->second.offset),
                       static_cast<int64_t>(tensor.bytes.size())};
}

void write_onnx(const Model& model, const WeightFile* weights, AtomicFile& file) {
  if (is_translated(model))
    throw UnsupportedError("a Paddle model's weights are not read; convert it with paddle2onnx");
  std::vector<Blob> held_back;
  const auto place = [&](const Tensor& tensor) -> std::optional<ExternalRange> {
    if (auto range = weights != nullptr ? weights->place_of(tensor) : std::nullopt) return range;
    if (tensor.bytes.size() < large_tensor_bytes) return std::nullopt;
    held_back.push_back(tensor.bytes);
    return ExternalRange{std::string(held_back_location), std::ssize(held_back) - 1};
  };
  const auto check_size = [](size_t size) {
    if (size > INT_MAX) throw UnsupportedError("the graph is past ONNX's 2 GB limit");
  };
  google::protobuf::Arena arena;
  auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  to_proto(model, place, proto);
  check_size(proto.ByteSizeLong());
  const Pieces whole = restore_large_tensors(Blob(proto.SerializeAsString()), held_back);
  check_size(whole.size);
  for (const Blob& piece : whole.blobs) file.write(piece);
}

void save_onnx(const Model& model, const Path& path, const WeightFile* weights) {
  AtomicFile file(path);
  write_onnx(model, weights, file);
  file.commit(Durability::scratch);
}

}  // namespace infermeter
