#include "place/search.hpp"

#include <cmath>
#include <random>

#include "place/slots.hpp"

namespace hlogn::dataflow {
namespace {

constexpr std::int64_t kMovesForEachTask = 100;
/// A small graph is searched harder, and from several starts.
constexpr std::int64_t kLeastMoves = 60'000;
constexpr std::int64_t kMostStarts = 12;
/// Neighbours in one slot move together, since each alone would cut a pipe between them.
constexpr std::size_t kLargestCluster = 12;
/// A task with more routes is dear to move, so it moves only by its own draw.
constexpr std::size_t kMostRoutesInCluster = 32;
/// Moves are drawn from a window of tasks that slides over the graph, and so stay in the cache.
constexpr std::size_t kWindow = 256;

/// The busiest part alone would leave most moves without effect. A sum of high powers follows it,
/// and also rewards relief for the runners-up.
constexpr double kPower = 8;
double powered(double load) {
  const double square = load * load;
  return square * square * square * square;
}

/// Cuts the tasks, in the order of flow, into stretches whose work suits each rank's threads.
Placement in_stretches(const LoadModel& model) {
  const std::vector<Rank>& ranks = model.ranks();
  std::vector<int> place_in_flow(model.graph().nodes.size());
  for (int k = 0; const int node : in_flow_order(model.graph(), model.wires())) {
    place_in_flow[node] = k++;
  }
  std::vector<int> order(model.tasks().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int t) { return place_in_flow[model.tasks()[t].node]; });

  Placement placement(order.size());
  std::vector<double> work(order.size());
  for (const int task : order) {
    const std::vector<Slot>& choices = model.choices(task);
    const bool on_cpu = !choices.back().on_gpu && model.task_seconds(task, choices.back()) <=
                                                      model.task_seconds(task, choices.front());
    placement[task] = on_cpu ? choices.back() : choices.front();
    if (!placement[task].on_gpu) work[task] = model.task_seconds(task, placement[task]);
  }
  double threads = 0;
  for (const Rank& rank : ranks) threads += rank.threads;
  const double for_a_thread = std::accumulate(work.begin(), work.end(), 0.0) / threads;
  int rank = 0;
  double room = for_a_thread * ranks[0].threads;
  for (const int task : order) {
    while (room < work[task] / 2 && rank + 1 < std::ssize(ranks)) {
      room += for_a_thread * ranks[++rank].threads;
    }
    room -= work[task];
    if (!placement[task].on_gpu || ranks[rank].gpu >= 0) placement[task].rank = rank;
  }
  return placement;
}

class Annealer {
 public:
  explicit Annealer(const LoadModel& model) : model_(model), moving_(model.tasks().size(), false) {}

  Placement run() {
    const std::int64_t tasks = std::ssize(model_.tasks());
    const std::int64_t moves =
        std::max(tasks * kMovesForEachTask, std::min(kLeastMoves, tasks * tasks * 1000));
    const std::int64_t starts =
        std::clamp<std::int64_t>(moves / (8 * tasks * kMovesForEachTask / 2), 1, kMostStarts);
    const Placement first = in_stretches(model_);
    for (std::int64_t start = 0; start < starts; ++start) {
      now_ = first;
      for (std::size_t task = 0; start % 2 == 1 && task < now_.size(); ++task) {
        now_[task] = any_choice(task);
      }
      cool(moves / starts);
    }
    return best_;
  }

 private:
  struct Move {
    int task;
    Slot slot;
  };

  std::size_t below(std::size_t count) { return random_() % count; }
  Slot any_choice(std::size_t task) {
    return model_.choices(task)[below(model_.choices(task).size())];
  }
  [[nodiscard]] int across(int route, int task) const {
    return model_.routes()[route].writer + model_.routes()[route].reader - task;
  }

  void cool(std::int64_t moves) {
    constexpr int kStages = 20;
    constexpr int kGreedyStages = 3;
    constexpr double kCooling = 0.75;
    constexpr int kFewParts = 128;
    // About the part of a rank's load that one task is.
    double heat = 0.15 * std::min(1.0, 1.0 * model_.ranks().size() / now_.size());
    for (int stage = 0; stage < kStages; ++stage, heat *= kCooling) {
      measure();
      if (stage == kStages - kGreedyStages) heat = 0;
      const std::size_t apart = below(now_.size());
      for (std::int64_t k = 0; k < moves / kStages; ++k) {
        const std::size_t window = k * now_.size() / (moves / kStages);
        propose(window, window + apart);
        if (try_moves(heat) && model_.parts() <= kFewParts) keep_if_best();
      }
    }
    measure();
  }

  /// Starts afresh, without the rounding errors of the updates.
  void measure() {
    loads_ = model_.loads(now_);
    scale_ = 1 / std::ranges::max(loads_);
    energy_ = 0;
    for (const double load : loads_) energy_ += powered(load * scale_);
    peak_energy_ = energy_;
    keep_if_best();
  }

  /// Of two that are equally fast, the one that leaves the other parts more slack wins.
  void keep_if_best() {
    constexpr double kSlackWeight = 0.01;
    const double busiest = std::ranges::max(loads_);
    if (busiest > best_score_) return;
    const double score = busiest + kSlackWeight * std::pow(energy_, 1 / kPower) / scale_;
    if (score >= best_score_) return;
    best_score_ = score;
    best_ = now_;
  }

  int task_in(std::size_t window) {
    return static_cast<int>((window + below(std::min(kWindow, now_.size()))) % now_.size());
  }

  void propose(std::size_t window, std::size_t far_window) {
    moves_.clear();
    const int task = task_in(window);
    const std::vector<int>& routes = model_.tasks()[task].routes;
    const bool to_neighbour = !routes.empty() && below(2) == 0;
    const int other =
        to_neighbour ? across(routes[below(routes.size())], task) : task_in(far_window);
    const bool swap = below(3) == 0 && model_.tasks()[other].routes.size() <= kMostRoutesInCluster;
    const Slot target = to_neighbour || swap ? now_[other] : any_choice(task);
    if (target == now_[task]) return;
    add_cluster(task, target);
    if (swap) add_cluster(other, now_[task]);
  }

  void add_cluster(int first, Slot target) {
    const std::size_t begin = moves_.size();
    const std::size_t end = begin + (below(2) == 0 ? 1 : 1 + below(1 + below(kLargestCluster)));
    add_move(first, target);
    for (std::size_t k = begin; k < moves_.size() && moves_.size() < end; ++k) {
      const int task = moves_[k].task;
      const std::vector<int>& routes = model_.tasks()[task].routes;
      const std::size_t turn = below(routes.size() + 1);
      for (std::size_t r = 0; r < routes.size() && moves_.size() < end; ++r) {
        const int next = across(routes[(r + turn) % routes.size()], task);
        if (now_[next].rank == now_[first].rank &&
            model_.tasks()[next].routes.size() <= kMostRoutesInCluster) {
          add_move(next, target);
        }
      }
    }
  }

  /// To the target's rank at least, if the task can run there.
  void add_move(int task, Slot target) {
    const Node& node = model_.graph().nodes[model_.tasks()[task].node];
    if (!can_run(node, model_.ranks(), target)) target.on_gpu = !target.on_gpu;
    if (moving_[task] || !can_run(node, model_.ranks(), target)) return;
    moving_[task] = true;
    moves_.push_back({task, target});
  }

  /// Adds or takes away all that the moving tasks cost, and then lets them change places.
  void charge_and_swap(double sign) {
    charges_.clear();
    for (const Move& move : moves_) {
      model_.charge_task(move.task, now_[move.task], charges_);
      for (const int r : model_.tasks()[move.task].routes) {
        const Route& route = model_.routes()[r];
        if (route.writer != move.task && moving_[route.writer]) continue;
        model_.charge_route(r, now_[route.writer], now_[route.reader], charges_);
      }
    }
    for (const auto& [part, seconds] : charges_) {
      double& load = loads_[part];
      undo_.push_back({part, load});
      energy_ -= powered(load * scale_);
      load += sign * seconds;
      energy_ += powered(load * scale_);
    }
    if (sign < 0) swap_slots();
  }

  void swap_slots() {
    for (Move& move : moves_) std::swap(now_[move.task], move.slot);
  }

  bool try_moves(double heat) {
    if (moves_.empty()) return false;
    const double before = energy_;
    undo_.clear();
    charge_and_swap(-1);
    charge_and_swap(+1);
    for (const Move& move : moves_) moving_[move.task] = false;
    const double luck = (1.0 + below(1 << 20)) / (1 << 20);
    if (energy_ > before && energy_ > before * std::pow(luck, -kPower * heat)) {
      for (; !undo_.empty(); undo_.pop_back()) loads_[undo_.back().part] = undo_.back().seconds;
      energy_ = before;
      swap_slots();
      return false;
    }
    // A sum that has shrunk this much is mostly the rounding error of what it was.
    peak_energy_ = std::max(peak_energy_, energy_);
    if (energy_ < 1e-9 * peak_energy_) measure();
    return true;
  }

  const LoadModel& model_;
  std::mt19937_64 random_;
  Placement now_;
  std::vector<double> loads_;
  double scale_ = 1;
  double energy_ = 0;
  double peak_energy_ = 0;
  Placement best_;
  double best_score_ = HUGE_VAL;

  std::vector<Move> moves_;
  std::vector<bool> moving_;
  std::vector<Charge> charges_;
  std::vector<Charge> undo_;
};

}  // namespace

Placement search_placement(const LoadModel& model) { return Annealer(model).run(); }

}  // namespace hlogn::dataflow
