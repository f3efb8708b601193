#include "backends/onnxruntime/placement.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/operators.hpp"

namespace infermeter {
namespace {

// Older releases tell it only to their verbose log.
constexpr int64_t first_version_with_assignments = 24;

// The runtime moves the sums on a tensor's shape to the CPU on purpose, and they are made of these.
const auto sizing_operators = by_operator<bool>(
    {{"Abs Add And Cast Ceil Clip Concat ConstantOfShape Div Equal Expand Flatten Floor Gather "
      "Greater GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg Not Or Pow Range "
      "Reciprocal ReduceMax ReduceMin ReduceProd Reshape Shape Size Slice Split Sqrt Squeeze Sub "
      "Tile Transpose Unsqueeze Where",
      true}});

std::string between(std::string_view text, char open, char close) {
  const size_t start = text.find(open) + 1;
  return std::string(text.substr(start, text.rfind(close) - start));
}

}  // namespace

NodePlacement::NodePlacement(const OnnxRuntime& runtime, Ort::SessionOptions& options)
    : reads_log_(runtime.minor_version < first_version_with_assignments) {
  if (!reads_log_) {
    options.AddConfigEntry("session.record_ep_graph_assignment_info", "1");
    return;
  }
  const auto listen = [](void* self, OrtLoggingLevel, const char*, const char*, const char*,
                         const char* line) {
    static_cast<NodePlacement*>(self)->read_log_line(line);
  };
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_VERBOSE);
  Ort::ThrowOnError(Ort::GetApi().SetUserLoggingFunction(options, listen, this));
}

void NodePlacement::describe(const Ort::Session& session, const Provider& provider,
                             Effective& effective) {
  listening_ = false;
  if (!reads_log_) read_assignments(session);
  if (!nodes_.empty() && !nodes_.contains(provider.name)) {
    throw UnsupportedError(fmt::format(
        "{} takes none of this model's nodes, so all would run on {}; choose another --device or "
        "--precision",
        provider.name, nodes_.begin()->first));
  }
  if (computes_on_cpu_) effective.device += with_cpu;
  for (const auto& [name, nodes] : nodes_) {
    if (Provider{name, {}}.is_cpu()) {
      effective.cpu_nodes = nodes;
    } else if (name != provider.name) {
      effective.options["nodes_on_" + name] = std::to_string(nodes.size());
    }
  }
}

void NodePlacement::add_node(const std::string& provider, const std::string& op,
                             const std::string& name) {
  nodes_[provider].push_back(name.empty() ? op : name);
  if (Provider{provider, {}}.is_cpu() && !sizing_operators.contains(op)) computes_on_cpu_ = true;
}

// ` Node(s) placed on [Provider]. Number of nodes: 2`, then `  Op (name)` for each. When one
// provider has them all, they are not listed.
void NodePlacement::read_log_line(std::string_view line) {
  if (!listening_) return;
  if (line.starts_with(" All nodes placed on [")) {
    nodes_[between(line, '[', ']')];
  } else if (line.starts_with(" Node(s) placed on [")) {
    listed_provider_ = between(line, '[', ']');
  } else if (listed_provider_.empty() || !line.starts_with("  ") || !contains(line, " (")) {
    listed_provider_.clear();
  } else if (const std::string_view op = trim(line.substr(0, line.find('(')));
             !op.starts_with("Memcpy")) {
    add_node(listed_provider_, std::string(op), between(line, '(', ')'));
  }
}

void NodePlacement::read_assignments(const Ort::Session& session) {
  for (const auto& part : session.GetEpGraphAssignmentInfo()) {
    for (const auto& node : part.GetNodes()) {
      add_node(part.GetEpName(), node.GetOperatorType(), node.GetName());
    }
  }
}

}  // namespace infermeter
