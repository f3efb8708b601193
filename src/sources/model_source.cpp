#include "sources/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/graph.hpp"
#include "graph/transform/opset.hpp"
#include "graph/transform/optional_inputs.hpp"

namespace infermeter {
namespace {

bool repeats_node_names(const Graph& root) {
  bool repeats = false;
  for_each_graph(root, [&](const Graph& graph) {
    NameTable<std::string_view> seen;
    for (const Node& node : graph.nodes) {
      if (!node.name.empty() && !seen.insert(node.name).second) repeats = true;
    }
  });
  return repeats;
}

Model with_distinct_node_names(Model model) {
  NameSource names(model.graph);
  edit_graphs(model.graph, [&](Graph& graph) {
    std::unordered_set<std::string> seen;
    for (Node& node : graph.nodes) {
      if (!node.name.empty() && !seen.insert(node.name).second) node.name = names.fresh(node.name);
    }
  });
  return model;
}

}  // namespace

ModelSource::ModelSource(const std::string& name) : ModelSource(name, format_of(name).read(name)) {}

ModelSource::ModelSource(const std::string& name, ModelFile file)
    : name_(name), format_(&format_of(name)), file_(std::move(file)) {
  if (!format_->is_file) return;
  path_ = std::filesystem::absolute(name);
  if (needs_upgrade(original())) upgraded_ = upgrade_opset(original());
  if (repeats_node_names(model().graph)) upgraded_ = with_distinct_node_names(model());
}

ModelSource::ModelSource(std::string name, Model model)
    : name_(std::move(name)), format_(&format_of(".onnx")), file_{std::move(model)} {
  if (needs_upgrade(original())) upgraded_ = upgrade_opset(original());
}

ModelSource ModelSource::outline(std::string name, const Signature& signature) {
  ModelSource source(std::move(name), Model());
  source.is_outline_ = true;
  Graph& graph = source.file_.model.graph;
  for (const Port& port : signature.inputs)
    graph.inputs.push_back(declare(port.name, port.type, port.shape));
  for (const Port& port : signature.outputs)
    graph.outputs.push_back(declare(port.name, port.type, port.shape));
  return source;
}

std::string ModelSource::why_not_onnx(std::string_view action) const {
  if (is_outline_) return "its source model is unknown; name it with --source";
  const bool takes_an = contains("AEIOU", format_->title.substr(0, 1));
  return fmt::format("{} is {} {} model, and {} needs ONNX; {}", quote(name_),
                     takes_an ? "an" : "a", format_->title, action,
                     format_->conversion_advice(name_));
}

bool ModelSource::keeps_own_state() const {
  return format_->is_native && has(model().graph.nodes, "ReadValue", &Node::op);
}

std::optional<std::string> ModelSource::obstacle() const {
  return format_->obstacle != nullptr ? format_->obstacle(name_, file_) : std::nullopt;
}

bool ModelSource::feed_optional_inputs(const std::vector<std::string>& names) {
  std::map<std::string, ValueInfo> fed = optional_inputs(model().graph);
  std::erase_if(fed, [&](const auto& input) { return !has(names, input.first); });
  if (fed.empty()) return false;
  if (!upgraded_) upgraded_ = original();
  for (const auto& [name, declared] : fed) make_required(upgraded_->graph, declared);
  return true;
}

std::vector<std::string> ModelSource::changes() const {
  std::vector<std::string> changes;
  if (!upgraded_) return changes;
  if (needs_upgrade(original())) {
    changes.push_back(
        fmt::format("upgraded from opset {} to {}; the error is against the upgraded model",
                    original().opset(), model().opset()));
  }
  if (repeats_node_names(original().graph))
    changes.emplace_back("nodes that share a name were renamed, as ONNX Runtime refuses them");
  return changes;
}

std::vector<Path> ModelSource::files() const {
  std::vector<Path> paths;
  if (!path_.empty()) paths.push_back(path_);
  for (const auto& external : file_.external_files) paths.push_back(external.first);
  return paths;
}

const std::string& ModelSource::digest() {
  if (digest_.empty()) {
    digest_ = path_.empty() ? name_ : infermeter::digest(file_.bytes);
    for (const auto& external : file_.external_files)
      digest_ += infermeter::digest(external.second);
  }
  return digest_;
}

const Path& ModelSource::runnable_path(Scratch& scratch) {
  if (!is_onnx()) return path_;
  if (!staged_.path().empty()) return staged_.path();
  // The runtimes differ, from release to release, in which links to external data they follow.
  const auto is_link = [](const auto& external) {
    return std::filesystem::is_symlink(external.first);
  };
  if (upgraded_ || std::ranges::any_of(file_.external_files, is_link)) {
    staged_ = stage(model(), scratch);
  } else if (path_.empty()) {
    ScratchFile file(scratch.new_path(".onnx"));
    save_onnx(model(), file.path());
    staged_ = std::move(file);
  }
  return staged_.path().empty() ? path_ : staged_.path();
}

ScratchFile ModelSource::stage(const Model& variant, Scratch& scratch) {
  require_onnx<UnsupportedError>("this");
  ScratchFile file(scratch.new_path(".onnx"));
  save_onnx(variant, file.path(), &weights(scratch));
  return file;
}

const WeightFile& ModelSource::weights(Scratch& scratch) {
  if (!weights_) weights_.emplace(model(), scratch.new_path(".weights"));
  return *weights_;
}

}  // namespace infermeter
