#include "backends/onnxruntime/placement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/onnxruntime/values.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Older releases tell it only to their verbose log.
constexpr int64_t first_version_with_assignments = 24;
constexpr int64_t first_version_with_input_places = 23;

// The runtime moves the sums on a tensor's shape to the CPU on purpose. A node that has no name, or
// that the optimiser made, is taken for one of those while the model has one of its operator to
// spare.
bool only_work_out_sizes(const std::vector<NodePlacement::Placed>& on_cpu,
                         const GraphFacts& graph) {
  std::map<std::string, int64_t> spare = graph.size_nodes;
  return std::ranges::all_of(on_cpu, [&](const NodePlacement::Placed& node) {
    return !graph.computing_nodes.contains(node.name) && spare[node.op]-- > 0;
  });
}

// A provider's node can ask for an input there too, as `If` does for its condition.
std::vector<std::string> inputs_on_cpu(const Ort::Session& session) {
  std::vector<std::string> names;
  const std::vector<Port> inputs = signature_of(session).inputs;
  const std::vector<Ort::ConstMemoryInfo> places = session.GetMemoryInfoForInputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Ort::ConstMemoryInfo& place = places.at(i);
    if (has_bytes(inputs[i]) && place != nullptr &&
        place.GetDeviceType() == OrtMemoryInfoDeviceType_CPU)
      names.push_back(inputs[i].name);
  }
  return names;
}

std::string between(std::string_view text, char open, char close) {
  const size_t start = text.find(open) + 1;
  return std::string(text.substr(start, text.rfind(close) - start));
}

}  // namespace

NodePlacement::NodePlacement(const OnnxRuntime& runtime, Ort::SessionOptions& options)
    : reads_log_(runtime.minor_version < first_version_with_assignments),
      shows_input_places_(runtime.minor_version >= first_version_with_input_places) {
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
                             const SessionConfig& config, Effective& effective) {
  listening_ = false;
  if (!reads_log_) read_assignments(session);
  if (!nodes_.empty() && !nodes_.contains(provider.name)) {
    throw UnsupportedError(fmt::format(
        "{} takes none of this model's nodes, so all would run on {}; choose another --device or "
        "--precision",
        provider.name, nodes_.begin()->first));
  }
  if (provider.api && shows_input_places_) effective.cpu_inputs = inputs_on_cpu(session);
  if (!on_cpu_.empty() || !effective.cpu_inputs.empty()) judge_fallback(config, effective);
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
  if (Provider{provider, {}}.is_cpu()) on_cpu_.push_back({op, name});
}

void NodePlacement::judge_fallback(const SessionConfig& config, Effective& effective) const {
  const GraphFacts& graph = config.graph;
  if (!graph.fault.empty()) throw RunError(graph.fault);
  std::erase_if(effective.cpu_inputs,
                [&](const std::string& input) { return graph.unread_inputs.contains(input); });
  const bool computes_on_cpu = !only_work_out_sizes(on_cpu_, graph);
  if (computes_on_cpu) effective.device += with_cpu;
  // The runtime accepts such a graph when no copy joins the two sides, and its replays then leave
  // the CPU's part out.
  if (config.gpu.cuda_graph && (computes_on_cpu || !effective.cpu_inputs.empty())) {
    throw UnsupportedError(
        "a CUDA graph cannot hold this model, as some of its work is done on the CPU; leave out "
        "--cuda-graph");
  }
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
