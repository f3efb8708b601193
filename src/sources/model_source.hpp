#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scratch.hpp"
#include "runtime/backend.hpp"
#include "sources/formats.hpp"

namespace infermeter {

/// A model that the user named, in any of the formats. Other folders ask this what can be done with
/// it, and never which format it is.
class ModelSource {
 public:
  /// Throws InputError.
  explicit ModelSource(const std::string& name);
  /// The same for a file that the caller has read.
  ModelSource(const std::string& name, ModelFile file);
  /// An ONNX model in memory.
  ModelSource(std::string name, Model model);
  /// Stands for an artifact, of which only the inputs and outputs are known.
  static ModelSource outline(std::string name, const Signature& signature);

  const ModelFormat& format() const { return *format_; }
  bool is_outline() const { return is_outline_; }
  /// Whether `model` can be run and changed, and not only analysed.
  bool is_onnx() const { return !is_outline_ && format_->title.empty(); }
  /// For one that is not: says that `action`, such as `convert`, needs that, and gives the remedy.
  std::string why_not_onnx(std::string_view action) const;
  template <class Error>
  void require_onnx(std::string_view action) const {
    if (!is_onnx()) throw Error(why_not_onnx(action));
  }

  const std::string& name() const { return name_; }
  /// As the file has it.
  const Model& original() const { return file_.model; }
  /// In an opset that the runtimes take.
  const Model& model() const { return upgraded_ ? *upgraded_ : file_.model; }
  /// Makes plain inputs of those optional ones that are among `names`, so that they can be fed.
  /// Call it before the model is run. False when there are none.
  bool feed_optional_inputs(const std::vector<std::string>& names);
  /// Whether that was done, so that a variant needs `keep_optional_inputs` before it is saved.
  bool feeds_optional_inputs() const {
    return model().graph.inputs.size() > original().graph.inputs.size();
  }
  /// How `model` differs from `original`, in words.
  std::vector<std::string> changes() const;

  /// The files that it is read from.
  std::vector<Path> files() const;
  bool has_external_data() const { return !file_.external_files.empty(); }
  /// Changes when the model's bytes do.
  const std::string& digest();

  /// Whether it is in a runtime's own format, and has a state that the runtime keeps between calls.
  bool keeps_own_state() const;
  /// Why no runtime could load it, with the remedy.
  std::optional<std::string> obstacle() const;
  /// A file from which a runtime that reads its format can load `model`: the user's own, wherever
  /// that will do. Empty for an outline.
  const Path& runnable_path(Scratch& scratch);
  /// Writes a variant of `model` to the scratch folder. All variants share one copy of the weights.
  ScratchFile stage(const Model& variant, Scratch& scratch);
  /// That copy, which is written when it is first asked for.
  const WeightFile& weights(Scratch& scratch);

 private:
  std::string name_;
  const ModelFormat* format_;
  Path path_;  // empty for a built-in model
  ModelFile file_;
  std::optional<Model> upgraded_;
  std::string digest_;
  bool is_outline_ = false;
  std::optional<WeightFile> weights_;
  ScratchFile staged_;
};

}  // namespace infermeter
