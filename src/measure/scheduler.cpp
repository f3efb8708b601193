#include "measure/scheduler.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <memory>

#include "base/random.hpp"
#include "base/signals.hpp"

namespace infermeter {
namespace {

constexpr size_t max_resident_workers = 16;

struct Row {
  std::optional<Task> task;
  std::optional<size_t> twin;  // the other side of its pair, while both go on
  bool checked = false;
  double needed_bytes = 0;  // as far as is known
};

struct Resident {
  size_t row;
  std::unique_ptr<Observer> observer;
};

class Scheduler {
 public:
  Scheduler(Runtimes& runtimes, std::span<Record> records, const Effort& effort,
            const SchedulerHooks& hooks)
      : runtimes_(runtimes),
        records_(records),
        rows_(records.size()),
        effort_(effort),
        hooks_(hooks) {}

  // In each turn, the first groups that are still open get one fresh worker for each of their rows.
  void run(std::list<RowGroup> open) {
    for (const Record& record : records_) {
      for (const Observation& seen : record.measurement.observations)
        turn_ = std::max(turn_, seen.turn + 1);
    }
    // After the first turn, only the groups that had a place in the one before can have changed.
    for (size_t changed = open.size();; ++turn_, changed = max_resident_workers) {
      for (auto group = open.begin(); changed > 0 && group != open.end(); --changed) {
        close_finished_rows(*group);
        group = group->empty() ? open.erase(group) : std::next(group);
      }
      if (open.empty()) return;

      std::vector<RowGroup> next;
      size_t workers = 0;
      for (const RowGroup& group : open) {
        workers += group.size();
        if (workers > max_resident_workers) break;
        next.push_back(group);
      }
      prepare(next);
      std::vector<Resident> residents;
      std::erase_if(next, [&](const RowGroup& group) { return run_on_accelerator(group); });
      for (const RowGroup& group : next) {
        if (!admit(group, residents)) break;
      }
      run_rounds(residents);
    }
  }

 private:
  bool attempt(size_t row, const std::function<void()>& step) {
    throw_if_interrupted();
    // A file that has changed is the cause of whatever else went wrong.
    const auto watched_step = [&] {
      WatchedFiles& files = runtimes_.watched();
      files.check(records_[row].point);
      try {
        step();
      } catch (const std::exception&) {
        files.check(records_[row].point);
        throw;
      }
      files.check(records_[row].point);
    };
    if (infermeter::attempt(records_[row], watched_step)) return true;
    hooks_.changed(row);
    return false;
  }

  // What counts against a row's effort. A turn that one side of a pair had alone compares nothing.
  Measurement counted(size_t row) const {
    const Measurement& own = records_[row].measurement;
    const auto twin = rows_[row].twin;
    return twin ? in_shared_turns(own, records_[*twin].measurement) : own;
  }

  bool has_enough(const RowGroup& group) const {
    const Effort effort = effort_.on_device(records_[group[0]].point.device);
    const Measurement first = counted(group[0]);
    if (first.observations.empty()) return false;
    if (group.size() == 1) return is_finished(effort, first);
    const Measurement second = counted(group[1]);
    const std::array both = {&first, &second};
    const std::vector<double> ratios = paired_ratios(first, second);
    if (ratios.empty()) return false;
    if (hooks_.is_decided) return hooks_.is_decided(group) || is_out_of_time(effort, both);
    return is_finished(effort, both, estimate_typical(ratios));
  }

  void close_finished_rows(RowGroup& group) {
    // A row whose twin has just left may have enough by itself.
    for (size_t before = 0; group.size() != before;) {
      std::erase_if(group, [&](size_t row) { return records_[row].complete; });
      before = group.size();
      if (group.empty()) return;
      rows_[group.front()].twin = before == 2 ? std::optional(group.back()) : std::nullopt;
      if (before == 2) rows_[group.back()].twin = group.front();
      const bool finished = has_enough(group);
      std::erase_if(group, [&](size_t row) {
        if (!finished && (!effort_.iterations || counted(row).calls() < *effort_.iterations))
          return false;
        records_[row].complete = true;
        hooks_.changed(row);
        return true;
      });
    }
  }

  void prepare(const std::vector<RowGroup>& groups) {
    std::vector<size_t> rows;
    for (const RowGroup& group : groups)
      std::ranges::copy_if(group, std::back_inserter(rows),
                           [&](size_t row) { return !rows_[row].task; });
    for (size_t next = 0, begun = 0; next < rows.size(); ++next) {
      for (; hooks_.begin && begun < std::min(next + hooks_.most_begun, rows.size()); ++begun)
        attempt(rows[begun], [&] { hooks_.begin(rows[begun]); });
      const size_t row = rows[next];
      if (!records_[row].complete) attempt(row, [&] { rows_[row].task = hooks_.prepare(row); });
    }
  }

  // A stopped worker keeps its device memory, so each row has its turn alone. False for a CPU's
  // group.
  bool run_on_accelerator(RowGroup group) {
    if (std::ranges::none_of(
            group, [&](size_t row) { return is_accelerator(records_[row].point.device); }))
      return false;
    random_.shuffle(group);
    for (const size_t row : group) {
      std::vector<Resident> alone;
      admit({row}, alone);
      run_rounds(alone);
    }
    return true;
  }

  // Starts a group's workers. False when it must wait for a turn with more memory to spare.
  bool admit(RowGroup group, std::vector<Resident>& residents) {
    std::erase_if(group, [&](size_t row) { return records_[row].complete; });
    const size_t others = residents.size();
    double needed = 0;
    for (const size_t row : group) {
      // With the margin below, a group that has never run gets a try while half the memory is free.
      const double unknown = limits_.memory_bytes / 4 / static_cast<double>(group.size());
      needed += rows_[row].needed_bytes > 0 ? rows_[row].needed_bytes : unknown;
    }
    if (others > 0 && limits_.memory_bytes > 0 && 2 * needed > spare_bytes(residents)) return false;

    random_.shuffle(group);
    for (const size_t row : group) {
      bool crowded = false;
      attempt(row, [&] { crowded = !start(row, others > 0, residents); });
      if (crowded) {
        residents.erase(residents.begin() + static_cast<ptrdiff_t>(others), residents.end());
        return false;
      }
    }
    return true;
  }

  // False when the worker ran out of memory that other cases were holding.
  bool start(size_t row, bool shares_memory, std::vector<Resident>& residents) {
    WorkerLimits limits = limits_;
    if (limits.memory_bytes > 0) limits.memory_bytes = std::max(spare_bytes(residents), 1.0);
    try {
      Host& host = runtimes_.host();
      std::unique_ptr<Observer> observer;
      runtimes_.watched().read_steadily(records_[row].point, [&] {
        observer.reset();
        observer = std::make_unique<Observer>(host.start(limits), *rows_[row].task, effort_,
                                              counted(row), host.machine().cpu_quota);
      });
      rows_[row].needed_bytes = std::max(rows_[row].needed_bytes, observer->resident_bytes());
      residents.push_back({row, std::move(observer)});
      return true;
    } catch (const CaseFailure& failure) {
      if (!failure.out_of_memory || !shares_memory) throw;
      rows_[row].needed_bytes = limits_.memory_bytes;
      return false;
    }
  }

  double spare_bytes(const std::vector<Resident>& residents) const {
    double spare = limits_.memory_bytes;
    for (const Resident& resident : residents) spare -= resident.observer->resident_bytes();
    return spare;
  }

  void run_rounds(std::vector<Resident>& residents) {
    int cpu = -1;
    if (hooks_.between_rounds && !residents.empty()) hooks_.between_rounds(cpu);
    while (!residents.empty()) {
      random_.shuffle(residents);
      for (Resident& resident : residents) {
        if (!attempt(resident.row, [&] { resident.observer->run_round(cpu); }))
          resident.observer.reset();
      }
      if (hooks_.between_rounds) hooks_.between_rounds(cpu);
      // Only between cycles, so that nothing comes between the rounds of a compared pair.
      for (Resident& resident : residents) {
        if (resident.observer && !resident.observer->wants_round()) retire(resident);
      }
      std::erase_if(residents, [](const Resident& resident) { return !resident.observer; });
    }
  }

  void retire(Resident& resident) {
    Record& record = records_[resident.row];
    const bool kept = attempt(resident.row, [&] {
      if (hooks_.observed) hooks_.observed(resident.row, *resident.observer);
      // On a copy, so that an interrupt cannot leave figures whose outputs were never checked.
      Measurement measurement = record.measurement;
      resident.observer->finish(turn_, measurement);
      if (!std::exchange(rows_[resident.row].checked, true)) {
        hooks_.check(resident.row, resident.observer->effective(),
                     resident.observer->outputs(runtimes_.scratch()));
      }
      record.summary = summarise(measurement);
      if (const Arrivals& arrivals = rows_[resident.row].task->arrivals; arrivals.rate > 0) {
        record.load = summarise_load(measurement, effort_.limit);
        record.load->arrivals = arrivals.is_even ? "even" : "poisson";
      }
      record.measurement = std::move(measurement);
    });
    resident.observer.reset();
    if (kept) hooks_.changed(resident.row);
  }

  Runtimes& runtimes_;
  const WorkerLimits& limits_ = runtimes_.settings().limits;
  std::span<Record> records_;
  std::vector<Row> rows_;
  int64_t turn_ = 0;
  const Effort& effort_;
  const SchedulerHooks& hooks_;
  // From the clock, not from --seed: a fixed order would favour the same side in every run.
  Random random_{static_cast<uint64_t>(Clock::now().time_since_epoch().count())};
};

}  // namespace

void measure_rows(Runtimes& runtimes, std::span<Record> records, std::span<const RowGroup> groups,
                  const Effort& effort, const SchedulerHooks& hooks) {
  Scheduler(runtimes, records, effort, hooks).run({groups.begin(), groups.end()});
}

}  // namespace infermeter
