#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/core/editing.hpp"
#include "graph/core/facts.hpp"
#include "graph/transform/batch_layout.hpp"

namespace infermeter {

/// The graph under construction in a batch rewrite. It knows each original value that carries the
/// batch, and can present any value in any layout. All that it adds is valid from opset 7 on.
class BatchGraph : public Appender {
 public:
  /// A `batch` of -1 is open, and is read from the first input that is marked.
  /// `out` must hold the original without its nodes.
  BatchGraph(Appender out, int64_t opset, const Facts& facts, int64_t own_batch, int64_t batch);

  const Facts& facts() const { return facts_; }
  int64_t opset() const { return opset_; }
  int64_t own_batch() const { return own_batch_; }
  /// The shape in the original model. Throws UnsupportedError when it is not known.
  const Shape& shape(const std::string& name) const;

  void mark_input(const std::string& name, size_t axis);
  void mark_output(const std::string& name, size_t axis) { output_axes_[name] = axis; }
  bool is_batched(const std::string& name) const { return values_.contains(name); }
  const Layout& layout(const std::string& name) const { return values_.at(name).layout; }
  /// The batched values, by their original names, with their names and layouts in the new graph.
  struct Value {
    std::string name;
    Layout layout;
  };
  const std::map<std::string, Value>& values() const { return values_; }

  /// The name of a value in a layout. One without the batch is repeated for each sample. `pad`
  /// adds that many axes of size 1 after an extra leading axis, for broadcasting.
  std::string in_layout(const std::string& name, const Layout& layout, size_t pad = 0);
  /// Adds a node whose outputs are original values, in these layouts.
  void emit(Node node, const std::vector<Layout>& layouts);

  /// An original shape at the new batch, with -1 for an open one, as Reshape takes it.
  Shape target(const Shape& shape, const Layout& layout) const;
  /// A list of sizes in which the one at `axis` grows with the batch.
  std::string sizes_operand(Shape sizes, size_t axis);

  /// The transposes that were added, each of which costs time that the model would not need.
  int64_t transposes() const { return transposes_; }
  /// The marked outputs that were made in another layout.
  int64_t moved_outputs() const { return moved_outputs_; }

 private:
  std::string batch_size();
  std::string move_samples(const std::string& value, const Shape& shape, int64_t from_runs,
                           int64_t to_runs);
  std::string repeat(const std::string& name, const Layout& layout);
  Layout output_layout(const std::string& name, const Layout& made) const;

  const Facts& facts_;
  int64_t opset_;
  int64_t own_batch_;
  int64_t batch_;
  std::map<std::string, Value> values_;
  std::map<std::tuple<std::string, Layout, size_t>, std::string> presented_;
  std::optional<Value> first_input_;
  std::string batch_size_;
  std::map<std::string, size_t> output_axes_;
  int64_t transposes_ = 0;
  int64_t moved_outputs_ = 0;
};

}  // namespace infermeter
