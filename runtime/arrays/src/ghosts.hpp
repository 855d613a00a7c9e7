#pragma once

#include "engine.hpp"

namespace hlogn::arrays::detail {

/// The exchange of one array's ghost cells. Each rank packs what others need. Within a node it does
/// so into an outbox behind its block, which the neighbours read in place; there are two, used in
/// turn, so that nobody waits to hear that the last was read.
class Ghosts {
 public:
  /// One rank's cells that lie in another's ghost layers.
  struct Piece {
    int peer;
    Region region;
    /// Bytes into the outbox, or into the buffer for messages.
    Index offset;
    /// Bytes into its owner's memory, in this update.
    Index place = 0;
  };

  Ghosts(const Distribution& distribution, const Layout& layout, Type type, int rank);

  /// Of both outboxes together.
  [[nodiscard]] Index outbox_bytes() const { return 2 * outgoing_bytes_; }
  /// Takes the buffers for messages, if some neighbour is out of reach.
  void reserve(Store& store);
  void update(Store& store);

 private:
  std::vector<Piece> outgoing_;
  std::vector<Piece> incoming_;
  Index outgoing_bytes_ = 0;
  Index incoming_bytes_ = 0;
  std::shared_ptr<std::byte> messages_;
  Index turn_ = 0;
};

}  // namespace hlogn::arrays::detail
