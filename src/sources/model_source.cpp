#include "sources/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "graph/core/editing.hpp"
#include "graph/transform/upgrade.hpp"
#include "sources/op/op_spec.hpp"
#include "sources/paddle/paddle_file.hpp"
#include "sources/paddle_source.hpp"
#include "sources/zoo/zoo.hpp"

namespace infermeter {
namespace {

bool repeats_node_names(const Graph& root) {
  bool repeats = false;
  for_each_graph(root, [&](const Graph& graph) {
    std::unordered_set<std::string_view> seen;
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

ModelSource::ModelSource(const std::string& name) : name_(name) {
  constexpr std::string_view zoo = "zoo:";
  if (name.starts_with(zoo)) {
    file_.model = build_zoo_model(name.substr(zoo.size()));
    return;
  }
  if (is_operator()) {
    file_.model = build_operator_model(name.substr(name.find(':') + 1));
    return;
  }
  file_ = is_paddle_path(name) ? load_paddle(name) : load_onnx(name);
  path_ = std::filesystem::absolute(name);
  if (needs_upgrade(original())) upgraded_ = upgrade_opset(original());
  if (repeats_node_names(model().graph)) upgraded_ = with_distinct_node_names(model());
}

ModelSource::ModelSource(std::string name, Model outline)
    : name_(std::move(name)), file_{std::move(outline)}, is_outline_(true) {}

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
  if (is_paddle(*this)) throw UnsupportedError(needs_onnx(*this, "this"));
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
  if (is_paddle(*this)) throw UnsupportedError(needs_onnx(*this, "this"));
  if (!weights_) weights_.emplace(model(), scratch.new_path(".weights"));
  ScratchFile file(scratch.new_path(".onnx"));
  save_onnx(variant, file.path(), &*weights_);
  return file;
}

}  // namespace infermeter
