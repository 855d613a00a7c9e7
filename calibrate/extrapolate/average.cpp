#include "extrapolate/average.hpp"

#include <algorithm>
#include <cmath>

namespace hlogn {
namespace {

/// A fit is judged on this many scales beyond its own, and only the last few fits are.
constexpr std::size_t kScalesAhead = 2;
constexpr std::size_t kMostFolds = 6;
/// The weight of an error falls by this factor for each scale that lies above it.
constexpr double kErrorRecency = 0.6;
/// Forward errors below this do not tell forms apart.
constexpr double kLeastError = 0.003;
/// A rare form has its full weight when its error is this part of the best usual form's.
constexpr double kRareAdvantage = 0.25;
/// A lighter form would only lengthen the formula.
constexpr double kLeastWeight = 0.02;

class Trial {
 public:
  Trial(const Terms& terms, std::span<const Point> points, const ExtrapolationMethod& method)
      : terms_(terms), points_(points), method_(method), ends_(scale_ends(points)) {}

  [[nodiscard]] std::size_t scales() const { return ends_.size(); }

  /// Too few scales leave the form's last terms out.
  [[nodiscard]] Law fit(Form form, std::size_t scales) const {
    form.resize(std::min(form.size(), scales));
    const auto known = points_.first(ends_[scales - 1]);
    const Law law = terms_.fit(form, known, method_.recency);
    Law anchored{};
    add_to(anchored, law, std::exp(method_.anchor * terms_.residual(law, known.back())));
    return anchored;
  }

  [[nodiscard]] double forward_error(const Form& form) const {
    const std::size_t fewest = scales() >= kManyScales ? 3 : 2;
    double sum = 0;
    double weights = 0;
    for (auto known = std::max(fewest + kMostFolds, scales()) - kMostFolds; known < scales();
         ++known) {
      const Law law = fit(form, known);
      for (auto scale = known; scale < std::min(known + kScalesAhead, scales()); ++scale) {
        const double weight = std::pow(kErrorRecency, scales() - 1 - scale);
        for (std::size_t i = ends_[scale - 1]; i < ends_[scale]; ++i) {
          sum += weight * std::abs(terms_.residual(law, points_[i]));
          weights += weight;
        }
      }
    }
    return sum / weights;
  }

 private:
  const Terms& terms_;
  std::span<const Point> points_;
  const ExtrapolationMethod& method_;
  std::vector<std::size_t> ends_;
};

double total_weight(std::span<const FormWeight> forms) {
  double total = 0;
  for (const FormWeight& form : forms) total += form.weight;
  return total;
}

}  // namespace

std::vector<std::size_t> scale_ends(std::span<const Point> points) {
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i <= points.size(); ++i) {
    if (i == points.size() || points[i].nodes != points[i - 1].nodes) ends.push_back(i);
  }
  return ends;
}

Average average_forms(const Terms& terms, std::span<const Point> points,
                      const ExtrapolationMethod& method, std::span<const std::string> forms,
                      std::span<const std::string> rare_forms) {
  const Trial trial(terms, points, method);
  const bool many = trial.scales() >= kManyScales;
  Average average;
  const auto weigh = [&](const std::string& name) -> FormWeight& {
    const double error = trial.forward_error(form_named(name));
    return average.forms.emplace_back(FormWeight{name, 1 / (error + kLeastError), error});
  };
  for (const std::string& name : forms) {
    if (form_named(name).size() < trial.scales()) weigh(name);
  }
  const double best = std::ranges::min(average.forms, {}, &FormWeight::forward_error).forward_error;
  for (const std::string& name : rare_forms.first(many ? rare_forms.size() : 0)) {
    if (std::ranges::count(forms, name) > 0) continue;
    FormWeight& form = weigh(name);
    const double advantage = kRareAdvantage * best / (form.forward_error + kLeastError);
    form.weight *= std::min(advantage * advantage, 1.0);
  }
  const double least = kLeastWeight * total_weight(average.forms);
  std::erase_if(average.forms, [&](const FormWeight& form) { return form.weight < least; });

  const double total = total_weight(average.forms);
  for (FormWeight& form : average.forms) {
    form.weight /= total;
    add_to(average.law, trial.fit(form_named(form.form), trial.scales()), form.weight);
    average.forward_error += form.weight * form.forward_error;
  }
  return average;
}

}  // namespace hlogn
