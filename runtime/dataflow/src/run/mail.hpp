// A rank's messages. No call waits for another rank to do anything but poll.
#pragma once

#include <optional>

#include "run/engine.hpp"

namespace hlogn::dataflow {

class Mail {
 public:
  /// A message of tokens that waits to be received.
  struct Arrival {
    MPI_Message message = MPI_MESSAGE_NULL;
    int lane = 0;
    std::int64_t bytes = 0;
  };
  struct News {
    std::vector<Transfer*> done;
    std::vector<Note> notes;
    std::vector<Arrival> arrivals;
  };

  /// Throws InputError if MPI has too few tags for the lanes.
  Mail(MPI_Comm ranks, std::size_t lanes);

  void send(Transfer& transfer);
  void send(const Engine::Notes& notes);
  void receive(Arrival& arrival, Transfer& transfer);
  void poll(News& news);
  [[nodiscard]] bool busy() const { return !requests_.empty(); }

  /// Joins a count of all ranks' messages, unless it is in one. Only an idle rank may, and with no
  /// news that it has not acted on.
  void offer_rest(int live_tasks);
  /// Once all ranks are idle for good, the number of their tasks that have not ended.
  [[nodiscard]] std::optional<std::int64_t> at_rest();

 private:
  struct Pending {
    Transfer* transfer = nullptr;
    std::vector<Note> notes;
  };
  struct Count {
    std::int64_t sent = 0;
    std::int64_t received = 0;
    std::int64_t live_tasks = 0;
  };
  MPI_Request* track(Pending pending);

  MPI_Comm ranks_;
  std::vector<MPI_Request> requests_;
  std::vector<Pending> pending_;
  std::vector<int> completed_;
  Count own_;
  Count all_;
  std::int64_t received_before_ = -1;
  MPI_Request counting_ = MPI_REQUEST_NULL;
};

}  // namespace hlogn::dataflow
