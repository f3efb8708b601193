#include "board_fit.hpp"

#include <fmt/format.h>

#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "board_data.hpp"
#include "predict/regression.hpp"
#include "price_fit.hpp"

namespace infermeter {
namespace {

using Families = std::set<std::string>;

// The one transformer is unlike all the rest, so it only checks the interval.
const Families never_fitted = {"vit"};
// A board with fewer families than this cannot show by itself how wrong it may be.
constexpr size_t families_for_own_interval = 8;
constexpr size_t families_for_pooled_interval = 6;
constexpr size_t families_for_a_fit = 4;
constexpr double network_noise = 0.08;
constexpr double operator_noise = 0.3;

struct Network {
  std::vector<KernelSpec> kernels;
  std::vector<double> amounts;
  double flops = 0;
};

Network network_of(std::vector<KernelSpec> kernels) {
  Network network{.amounts = board_prices().amounts(kernels)};
  for (const KernelSpec& spec : kernels) network.flops += static_cast<double>(spec.flops);
  network.kernels = std::move(kernels);
  return network;
}

// Held-out predictions, beside what was published.
struct Trials {
  std::vector<double> predicted;
  std::vector<double> measured;
  std::vector<double> flops;
  Families families;

  void add(const std::string& family, const Network& network, std::span<const double> prices,
           double ms) {
    predicted.push_back(dot(network.amounts, prices));
    measured.push_back(ms);
    flops.push_back(network.flops);
    families.insert(family);
  }

  Validation validation() const { return validate(predicted, measured, flops); }

  Interval extremes() const {
    Interval seen{1, 1};
    for (size_t i = 0; i < measured.size(); ++i)
      seen = hull(seen, {measured[i] / predicted[i], measured[i] / predicted[i]});
    return seen;
  }

  static Interval hull(Interval a, Interval b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
};

double rounded(double value) { return round_to_digits(value, 3); }

class BoardFitter {
 public:
  explicit BoardFitter(Path folder) : folder_(std::move(folder)), data_(read_board_data(folder_)) {
    std::erase_if(data_.times, [&](const BoardTimes& times) {
      Families own;
      for (const auto& [name, ms] : times.networks_ms) own.insert(backbone_of(name));
      families_.insert(own.begin(), own.end());
      return times.operators.empty() && own.size() < families_for_a_fit;
    });
  }

  BoardParameters fit(const Families& left_out) {
    BoardParameters parameters{.credits = data_.credits, .boards = data_.boards};
    const Matrix prices = prices_without(left_out);
    const std::vector<Validation> validations = validate_without(left_out);
    std::vector<std::vector<const Network*>> sets;
    for (size_t index = 0; index < data_.times.size(); ++index) {
      const BoardTimes& times = data_.times[index];
      const std::vector<const Network*> used = observed(times, left_out).first;
      const auto place = std::ranges::find(sets, used) - sets.begin();
      if (place == std::ssize(sets))
        parameters.ranges.push_back(ranges_of(sets.emplace_back(used)));
      parameters.boards[times.board].fits.push_back(
          {times.precision,
           times.operators.empty() ? plural(std::ssize(used), "CNN") + " at batch 1"
                                   : plural(std::ssize(used), "lone operator"),
           place, validations[index], map_list(prices[index], rounded)});
    }
    return parameters;
  }

  std::vector<HeldOutCall> hold_out() {
    std::vector<HeldOutCall> calls;
    for (const std::string& family : families_) {
      const BoardParameters parameters = fit(with(never_fitted, family));
      for (const BoardTimes& times : data_.times) {
        const DeviceProfile profile = board_profile(parameters, parameters.boards[times.board]);
        const Setting& setting =
            *std::ranges::find(profile.settings, times.precision, &Setting::precision);
        for (const auto& [name, ms] : times.networks_ms) {
          if (backbone_of(name) != family) continue;
          Plans plans(graph(setting.backend, name));
          calls.push_back(predict_call(profile, setting, plans, name, ms));
        }
      }
    }
    return calls;
  }

 private:
  // Boards of one kind run the same code. It is the runtime, the device, and whether it is int8.
  using Kind = std::tuple<std::string, std::string, bool>;

  static Families with(Families families, const std::string& another) {
    families.insert(another);
    return families;
  }

  Kind kind_of(const BoardTimes& times) const {
    const Board& board = data_.boards[times.board];
    return {board.runtime, board.device, times.precision == Precision::int8};
  }

  const SizedModel& graph(const std::string& runtime, const std::string& name) {
    const Path file = folder_ / runtime / (name + ".onnx");
    if (!graphs_.contains(file)) graphs_.emplace(file, sized_graph(file));
    return graphs_.at(file);
  }

  const Network& network(const BoardTimes& times, const std::string& name) {
    const Board& board = data_.boards[times.board];
    const std::string key = fmt::format("{} {} {}", board.runtime, times.precision, name);
    if (networks_.contains(key)) return networks_.at(key);
    Setting setting = board_setting(board, times.precision);
    // ncnn's own graphs already have a layer for each kernel.
    if (board.runtime == "ncnn") setting.rules = {{"whole", true}, {"absorbed view", true}};
    const Plans::Plan plan = Plans(graph(board.runtime, name)).for_setting(setting);
    return networks_[key] = network_of(map_list(plan.kernels, &PlannedKernel::spec));
  }

  const Network& lone_operator(const TableRow& row) {
    if (networks_.contains(row.key)) return networks_.at(row.key);
    Network& made = networks_[row.key] = network_of({spec_in(row)});
    made.amounts.front() = 0;
    return made;
  }

  std::pair<std::vector<const Network*>, std::vector<double>> observed(const BoardTimes& times,
                                                                       const Families& left_out) {
    auto networks = map_list(times.operators, [&](const auto& row) { return &lone_operator(row); });
    auto times_ms = map_list(times.operators, [](const TableRow& row) { return row.ms.value(); });
    for (const auto& [name, ms] : times.networks_ms) {
      if (left_out.contains(backbone_of(name))) continue;
      networks.push_back(&network(times, name));
      times_ms.push_back(ms);
    }
    return {networks, times_ms};
  }

  static KernelRanges ranges_of(const std::vector<const Network*>& networks) {
    KernelRanges ranges;
    for (const Network* network : networks) {
      for (const KernelSpec& spec : network->kernels) widen_range(ranges[spec.type], spec);
    }
    return ranges;
  }

  // By the data's times. A kind sorts after those that it starts from: Paddle Lite from ncnn's mix,
  // and int8 from the same board's prices in float.
  const Matrix& prices_without(const Families& left_out) {
    if (prices_.contains(left_out)) return prices_.at(left_out);
    std::map<Kind, std::vector<size_t>> kinds;
    for (size_t index = 0; index < data_.times.size(); ++index)
      kinds[kind_of(data_.times[index])].push_back(index);
    Matrix prices(data_.times.size());
    std::map<Kind, std::vector<double>> mixes;
    std::map<size_t, std::vector<double>> float_prices;  // by board
    for (const auto& [kind, members] : kinds) {
      const auto devices = map_list(members, [&](size_t index) {
        const BoardTimes& times = data_.times[index];
        const auto [networks, ms] = observed(times, left_out);
        return PricedTimes{map_list(networks, &Network::amounts), ms,
                           entry_or(float_prices, times.board, usual_prices()),
                           times.operators.empty() ? network_noise : operator_noise};
      });
      const auto& [runtime, device, is_int8] = kind;
      const PooledPrices pooled =
          fit_pooled(devices, entry_or(mixes, Kind{"ncnn", device, is_int8}, {}));
      mixes[kind] = pooled.mix;
      for (size_t i = 0; i < members.size(); ++i) {
        prices[members[i]] = pooled.prices[i];
        float_prices.try_emplace(data_.times[members[i]].board, pooled.prices[i]);
      }
    }
    return prices_[left_out] = prices;
  }

  std::vector<Validation> validate_without(const Families& left_out) {
    std::vector<Trials> own(data_.times.size());
    std::map<Kind, Trials> pooled;
    for (size_t index = 0; index < own.size(); ++index) {
      const BoardTimes& times = data_.times[index];
      for (const auto& [name, ms] : times.networks_ms) {
        const std::string family = backbone_of(name);
        if (left_out.contains(family)) continue;
        const std::vector<double>& prices = prices_without(with(left_out, family))[index];
        for (Trials* trials : {&own[index], &pooled[kind_of(times)]})
          trials->add(family, network(times, name), prices, ms);
      }
    }
    std::vector<Validation> validations;
    for (size_t index = 0; index < own.size(); ++index) {
      const auto [runtime, device, is_int8] = kind_of(data_.times[index]);
      validations.push_back(validation_of(own[index], pooled[{runtime, device, is_int8}],
                                          pooled[{"ncnn", device, is_int8}]));
    }
    return validations;
  }

  static Validation validation_of(const Trials& own, const Trials& alike, const Trials& on_ncnn) {
    Validation validation = own.validation();
    validation.basis = "whole models, one family left out at a time";
    if (own.measured.empty()) {
      validation.basis = "nothing, as no whole model was timed";
    } else if (own.families.size() < families_for_own_interval) {
      validation.basis += ", here and on other boards";
      validation.factors = own.extremes();
      for (const Trials* others : {&alike, &on_ncnn})
        validation.factors = Trials::hull(validation.factors, others->validation().factors);
      if (alike.families.size() < families_for_pooled_interval)
        validation.factors = Trials::hull(validation.factors, Trials().validation().factors);
    }
    for (double* figure : {&validation.mean_error, &validation.flops_error, &validation.factors.low,
                           &validation.factors.high}) {
      *figure = rounded(*figure);
    }
    return validation;
  }

  Path folder_;
  BoardData data_;
  Families families_;
  std::map<Path, SizedModel> graphs_;
  std::map<std::string, Network> networks_;
  std::map<Families, Matrix> prices_;
};

}  // namespace

BoardParameters fit_boards(const Path& folder) {
  // Times that no prices explain are from a run that failed, or that something else disturbed.
  static constexpr double most_error = 0.5;
  BoardParameters parameters = BoardFitter(folder).fit(never_fitted);
  for (Board& board : parameters.boards)
    std::erase_if(board.fits,
                  [](const BoardFit& fit) { return fit.validation.mean_error > most_error; });
  std::erase_if(parameters.boards, [](const Board& board) { return board.fits.empty(); });
  return parameters;
}

std::vector<HeldOutCall> hold_out_boards(const Path& folder) {
  return BoardFitter(folder).hold_out();
}

}  // namespace infermeter
