#pragma once

namespace hlogn::loops {

/// On the runtime's own communicator.
enum Tag { kDataTag, kRequestTag, kChunkTag, kFailureTag };

}  // namespace hlogn::loops
