#pragma once

#include <hlogn/index_range.hpp>

namespace hlogn::workloads {

using Range = IndexRange;

}  // namespace hlogn::workloads
