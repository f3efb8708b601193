#include "phone_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "predict/built_in/phones.hpp"
#include "published_table.hpp"

namespace infermeter {
namespace {

// Past any real network, and small enough that no product of sizes overflows.
constexpr int64_t largest_size = 1 << 14;
constexpr double longest_us = 1e12;

// `pixel4|1large|float|mean` gives `pixel4-1large-fp32`, and any other title nothing.
std::string setting_name(const std::string& title) {
  const std::vector<std::string> parts = split(title, "|");
  if (parts.size() != 4 || parts[3] != "mean") return "";
  return parts[0] + "-" + parts[1] + "-" +
         (parts[2] == "float" ? "fp32" : (parts[2] == "quant" ? "int8" : "?"));
}

Published read_times(const Table& table) {
  Published data;
  for (const CsvRow& row : table.body()) {
    const std::string& name = table.cell(row, "model");
    if (family_of(name).empty() ||
        std::ranges::count(data.networks, name, &PublishedNetwork::name) > 0) {
      table.refuse(row, "the model " + quote(name) + " has no family, or is there twice");
    }
    data.networks.push_back({name});
  }
  for (const std::string& title : table.head().cells) {
    const std::string name = setting_name(title);
    if (name.empty()) continue;
    if (!parse_phone_name(name) ||
        std::ranges::count(data.settings, name, &PublishedSetting::name) > 0) {
      table.refuse(table.head(), "the column " + quote(title) + " is no setting, or a repeat");
    }
    PublishedSetting& setting = data.settings.emplace_back(PublishedSetting{name});
    for (const CsvRow& row : table.body()) {
      const double us = parse_double(table.cell(row, title)).value_or(0);
      if (std::isnan(us) || us < 1 || us > longest_us) {
        table.refuse(row, quote(table.cell(row, title)) + " is no time, in " + quote(title));
      }
      setting.ms.push_back(us / 1000);
    }
  }
  if (data.settings.empty()) {
    table.refuse(table.head(), "it has no column such as 'pixel4|1large|float|mean'");
  }
  return data;
}

// From a Python dictionary such as `{'Stride': '-', 'Input_channel': 3}`.
std::optional<int64_t> size_in(const std::string& features, std::string_view name) {
  const std::string key = fmt::format("'{}':", name);
  const size_t at = features.find(key);
  if (at == std::string::npos) return std::nullopt;
  const size_t start = at + key.size();
  const std::string text =
      replace_all(features.substr(start, features.find_first_of(",}", start) - start), "'", "");
  const auto size = trim(text) == "-" ? 1 : parse_int(text);
  if (!size || *size < 0 || *size > largest_size) return std::nullopt;
  return std::max<int64_t>(*size, 1);
}

ListedKernel read_kernel(const Table& table, const CsvRow& row, const std::string& name_column) {
  using K = ListedKernel;
  constexpr auto fields = std::to_array<std::pair<std::string_view, int64_t K::*>>({
      {"Input_shape", &K::in_size},
      {"Input_channel", &K::in_channels},
      {"Output_shape", &K::out_size},
      {"Stride", &K::stride},
      {"Kernel", &K::window},
      {"Filter", &K::filters},
      {"Group", &K::groups},
  });
  ListedKernel kernel{table.cell(row, "operation")};
  for (const auto& [name, member] : fields) {
    const auto size = size_in(table.cell(row, "feature"), name);
    if (!size) table.refuse(row, "its features have no usable " + quote(name));
    kernel.*member = *size;
  }
  // Such as `convolution_2d_5_linked_:_add_6_linked_:_relu_7`.
  const std::string& name = table.cell(row, name_column);
  const std::vector<std::string> nodes = split(replace_all(name, "_linked_:_", ":"), ":");
  const int64_t place = parse_int(nodes[0].substr(nodes[0].rfind('_') + 1)).value_or(-1);
  if (place < 0 || place > largest_size) table.refuse(row, quote(name) + " names no kernel");
  kernel.node = place;
  for (const std::string& node : std::span(nodes).subspan(1)) {
    kernel.linked.push_back(node.substr(0, node.rfind('_')));
  }
  return kernel;
}

void read_kernels(const Table& table, std::vector<PublishedNetwork>& networks) {
  // The Adreno's list has one kernel for each node, where others have Winograd's three.
  const std::string name_column = "pixel4|gpu|kernel";
  for (const CsvRow& row : table.body()) {
    const auto found =
        std::ranges::find(networks, table.cell(row, "model"), &PublishedNetwork::name);
    if (found != networks.end()) found->kernels.push_back(read_kernel(table, row, name_column));
  }
  for (const PublishedNetwork& network : networks) {
    if (network.kernels.empty()) {
      table.refuse(table.body().back(), "it ends with no kernel of " + quote(network.name));
    }
  }
}

}  // namespace

Published read_published(const Path& folder) {
  Published data = read_times(Table(folder / "tflite_cnn_e2e.csv"));
  read_kernels(Table(folder / "tflite_cnn_ops_gpu.csv"), data.networks);
  return data;
}

std::string family_of(const std::string& network) {
  const std::string name = lower(network);
  const std::string letters = name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  return letters == "mobilenetv" ? name.substr(0, letters.size() + 1) : letters;
}

}  // namespace infermeter
