#pragma once

#include "engine.hpp"

namespace hlogn::arrays::detail {

/// The exchange of one array's ghost cells. Each rank packs what others need. Within a node it does
/// so into an outbox behind its block, which the neighbours read in place; there are two, used in
/// turn, so that nobody waits to hear that the last was read. Ranks on one GPU do not even wait for
/// the packing: their streams follow a counter behind the outboxes, so that one turn on the GPU can
/// run several steps.
class Ghosts {
 public:
  /// One rank's cells that lie in another's ghost layers.
  struct Piece {
    int peer;
    Region region;
    /// Bytes into the outbox, or into the buffer for messages.
    Index offset;
    /// What its owner tells a neighbour in reach, as bytes into the owner's memory.
    struct Notice {
      Index place = 0;
      /// 0 if the piece is packed already.
      Index counter = 0;
    } notice;
  };

  Ghosts(const Distribution& distribution, const Layout& layout, Type type, int rank);

  /// Of both outboxes and the counter.
  [[nodiscard]] Index outbox_bytes() const { return 2 * outgoing_bytes_ + 8; }
  /// Takes the buffers for messages, if some neighbour is out of reach.
  void reserve(Store& store);
  void update(Store& store);

 private:
  std::vector<Piece> outgoing_;
  std::vector<Piece> incoming_;
  Index outgoing_bytes_ = 0;
  Index incoming_bytes_ = 0;
  std::shared_ptr<std::byte> messages_;
  bool on_one_gpu_ = false;
  std::uint32_t turn_ = 0;
};

}  // namespace hlogn::arrays::detail
