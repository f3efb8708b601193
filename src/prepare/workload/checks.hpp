#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "inputs/variants.hpp"
#include "measure/runner.hpp"
#include "result/output_error.hpp"

namespace infermeter {

/// Calls of one kind, whose inputs have the same shapes.
struct CallGroup {
  Feed feed;
  /// For values that the model may not be meant for: their name. A call on which the reference
  /// fails or overflows is then left out.
  std::string guess{};
  bool is_given = false;  ///< whether they are the user's own samples
  int64_t batch = 1;
  bool is_unlikely = false;  ///< as in Variant
  /// After how many samples the last call is only filled up. It is 0 where none is.
  int64_t samples = 0;
};

/// Calls that check a model, numbered from 0, with what a reference makes of them. The outputs of
/// the first calls are kept, and those of the rest are worked out again when they are needed.
class Checks {
 public:
  using Reference = std::function<TensorMap(const TensorMap& inputs)>;
  using Calls = std::vector<size_t>;
  using Take = std::function<void(size_t call, const TensorMap& outputs)>;

  /// `open` loads the reference. What it uses must outlive this. `loaded` is one that is at hand.
  explicit Checks(std::function<Reference()> open, Reference loaded = {})
      : open_(std::move(open)), reference_(std::move(loaded)) {}

  /// `first` are the first call's outputs, if they are known. Throws CaseFailure.
  void add(CallGroup group, const std::optional<TensorMap>& first = std::nullopt);
  /// Runs the reference on other inputs like those of the last group, only to see whether its
  /// outputs follow them.
  void add_witness(const TensorMap& inputs);
  /// Adds a group of guesses only if it makes another output tell something.
  void add_if_telling(CallGroup group);
  /// Ends the reference's worker, until it is needed again.
  void close() const { reference_ = nullptr; }

  Calls all() const;
  /// About that many calls of each of the first groups, spread over it.
  Calls some(size_t of_each) const;
  const CallGroup& group_of(size_t call) const { return groups_[calls_.at(call).group].calls; }
  const std::map<std::string, Shape>& shapes_of(size_t call) const {
    return groups_[calls_.at(call).group].shapes;
  }
  TensorMap inputs(size_t call) const { return group_of(call).feed.inputs(calls_.at(call).number); }
  TensorMap expected(size_t call) const;
  /// Those of calls like this one.
  const OutputScales& scales_for(size_t call) const {
    return groups_[calls_.at(call).group].scales;
  }
  /// How many of its batch are no repeats.
  int64_t samples_in(size_t call) const;

  /// The outputs on which a wrong model would show.
  std::set<std::string> telling() const;
  /// Those on which it would show in the first group alone.
  std::set<std::string> telling_at_first() const { return telling_in(groups_.at(0)); }
  /// Why there is none.
  std::string why_idle() const { return describe_idle(kept_outputs()); }

  /// Calls that one session can make in a row.
  struct Stretch {
    Feed feed;
    Calls calls;
  };
  /// With state, each stretch starts where its group does, whatever `calls` leave out.
  std::vector<Stretch> stretches(const Calls& calls, bool needs_one_shape) const;
  /// Makes the calls, which are in order, in fresh workers. Throws CaseFailure.
  void run(Runtimes& runtimes, SessionConfig config, const Calls& calls, const Take& take) const;

 private:
  struct Group {
    CallGroup calls;
    std::map<std::string, Shape> shapes{};
    OutputScales scales{};
    std::vector<TensorMap> distinct{};  // the kept outputs, one for each set of inputs
    size_t first_call = 0;
  };
  struct Call {
    size_t group;
    int64_t number;  // in the group's feed
    std::optional<TensorMap> outputs{};
  };

  TensorMap ask_reference(const TensorMap& inputs) const;
  std::optional<TensorMap> try_guess(const TensorMap& inputs) const;
  std::vector<TensorMap> kept_outputs() const;
  static std::set<std::string> telling_in(const Group& group) {
    return telling_outputs(group.distinct, group.calls.is_given);
  }

  std::function<Reference()> open_;
  mutable Reference reference_;
  std::vector<Group> groups_;
  std::vector<Call> calls_;
  size_t kept_bytes_ = 0;
};

/// Changes when any of the values does.
std::string digest_of_all(const TensorMap& tensors);

/// A few calls on a variant's values.
CallGroup guessed_calls(const Variant& variant, const StateLinks& state, uint64_t seed);
/// The calls that cover a plan's own samples, or one if it has none.
CallGroup given_calls(const FeedPlan& plan, const StateLinks& state, uint64_t seed);
/// Calls on generated inputs, or on the user's own samples in turn. The first is what `bench`
/// feeds.
Feed feed_of(const FeedPlan& plan, const StateLinks& state, int64_t calls, uint64_t seed);

Checks::Reference as_reference(std::shared_ptr<Reference> model);
/// The reference for `Checks`, from a model on the reference runtime. Throws CaseFailure.
Checks::Reference open_reference(Runtimes& runtimes, const SessionConfig& config);

}  // namespace infermeter
