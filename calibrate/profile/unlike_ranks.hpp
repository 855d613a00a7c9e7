// The steps of a program whose ranks fall into classes, such as a master and its workers.
#pragma once

#include "profile/like_ranks.hpp"
#include "profile/rank_classes.hpp"

namespace hlogn {

/// With their waiting. `classes` are those of the last run. Empty if the runs cannot tell them
/// apart; a note then says so.
[[nodiscard]] std::optional<InferredSteps> steps_of_unlike_ranks(const ProfileSeries& series,
                                                                 const RankClasses& classes,
                                                                 std::vector<std::string>& notes);

}  // namespace hlogn
