#include "history/job_names.hpp"

#include <array>

#include "read/text/words.hpp"

namespace hlogn {
namespace {

/// Further names are taken for no application's.
constexpr std::size_t kMostNames = 1 << 18;
constexpr std::size_t kMostWordsOfName = 3;
constexpr std::size_t kLongestWord = 24;
/// A shorter login counts only as a whole word.
constexpr std::size_t kShortestWithin = 3;

struct KnownApplication {
  std::string_view name;
  std::string_view kind;
  /// Patterns for one word of a job's or a step's name.
  std::string_view words;
};

constexpr auto kKnownApplications = std::to_array<KnownApplication>({
    {"gromacs", "particles", "*gromacs* gmx* mdrun*"},
    {"lammps", "particles", "*lammps* lmp"},
    {"namd", "particles", "namd*"},
    {"amber", "particles", "pmemd*"},
    {"gadget", "particles", "gadget*"},
    {"openfoam", "solver", "*foam"},
    {"fluent", "solver", "fluent"},
    {"starccm", "solver", "starccm*"},
    {"abaqus", "solver", "abaqus*"},
    {"amg", "solver", "amg"},
    {"minife", "solver", "minife*"},
    {"hpcg", "solver", "hpcg xhpcg"},
    {"wrf", "stencil", "wrf*"},
    {"icon", "stencil", "icon"},
    {"nemo", "stencil", "nemo"},
    {"cesm", "stencil", "cesm*"},
    {"opensbli", "stencil", "opensbli*"},
    {"lulesh", "stencil", "lulesh*"},
    {"kripke", "stencil", "kripke*"},
    {"vasp", "spectral", "vasp*"},
    {"castep", "spectral", "castep*"},
    {"espresso", "spectral", "*espresso* pwscf qe"},
    {"cp2k", "dense", "cp2k*"},
    {"nwchem", "dense", "nwchem*"},
    {"gaussian", "dense", "g09 g16"},
    {"hpl", "dense", "hpl xhpl linpack"},
});

bool says_nothing(std::string_view word) {
  return is_one_of(word,
                   {"run",         "job",    "jobs",  "test",  "submit", "sub",        "script",
                    "batch",       "sbatch", "slurm", "srun",  "sh",     "bash",       "wrap",
                    "interactive", "extern", "exe",   "out",   "mpirun", "mpiexec",    "orted",
                    "prted",       "hydra",  "pmi",   "proxy", "bstrap", "allocation", "null"});
}

/// In lower case, and without the numbers around them; "cp2k" keeps its own.
void for_each_word(std::string_view name, const auto& visit) {
  std::string word;
  for (std::size_t at = 0; at <= name.size(); ++at) {
    const char c = at < name.size() ? name[at] : ' ';
    if (is_letter(c) || (is_digit(c) && !word.empty())) {
      word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    } else if (!word.empty()) {
      if (word != "g09" && word != "g16") word.resize(word.find_last_not_of(kDigits) + 1);
      visit(word);
      word.clear();
    }
  }
}

const KnownApplication* known_among(const Words& words) {
  static const std::vector<Words> patterns = [] {
    std::vector<Words> all;
    all.reserve(kKnownApplications.size());
    for (const KnownApplication& known : kKnownApplications) all.push_back(words_of(known.words));
    return all;
  }();
  for (const std::string_view word : words) {
    for (std::size_t k = 0; k < patterns.size(); ++k) {
      const auto fits = [&](std::string_view pattern) { return matches(pattern, word); };
      if (std::ranges::any_of(patterns[k], fits)) return &kKnownApplications[k];
    }
  }
  return nullptr;
}

}  // namespace

std::string kind_of_application(std::string_view application) {
  const auto* known = std::ranges::find(kKnownApplications, application, &KnownApplication::name);
  return known == kKnownApplications.end() ? "" : std::string(known->kind);
}

std::uint32_t JobNames::add(const std::string& name, Tells tells) {
  // A name that the user gave stays apart from the same words in a job's.
  const auto [entry, is_new] = numbers_.try_emplace(static_cast<char>(tells) + name,
                                                    static_cast<std::uint32_t>(names_.size()));
  if (is_new) names_.emplace_back(name, tells);
  return entry->second;
}

std::uint32_t JobNames::number_of_application(const std::string& name) {
  return names_.size() < kMostNames ? add(name, Tells::Known) : 0;
}

std::uint32_t JobNames::number_of(std::string_view name) {
  for (const auto& [application, pattern] : patterns_) {
    if (matches(pattern, name)) return add(application, Tells::Given);
  }
  if (name.starts_with('/') || name.starts_with('.') || name.starts_with('~')) {
    name.remove_prefix(name.rfind('/') + 1);
  }
  std::string joined;
  for_each_word(name, [&](const std::string& word) {
    // Identifiers such as "a3f9c2d" would give each job a name of its own.
    if (word.size() > kLongestWord || std::ranges::count_if(word, is_digit) > 2) return;
    joined.append(word).push_back(' ');
  });
  if (const auto seen = of_words_.find(joined); seen != of_words_.end()) return seen->second;
  Words words = words_of(joined);
  std::uint32_t number = 0;
  if (const KnownApplication* known = known_among(words)) {
    number = add(std::string(known->name), Tells::Known);
  } else if (std::erase_if(words, says_nothing); !words.empty() && names_.size() < kMostNames) {
    words.resize(std::min(words.size(), kMostWordsOfName));
    std::string kept;
    for (const std::string_view word : words) kept.append(word).push_back(' ');
    number = add(kept, Tells::Something);
  }
  if (of_words_.size() < kMostNames) of_words_.emplace(std::move(joined), number);
  return number;
}

void JobNames::add_user(std::string_view user) {
  if (user.empty() || logins_.size() >= kMostNames || !logins_.emplace(user).second) return;
  for_each_word(user, [&](const std::string& word) {
    users_.insert(word);
    // The surname of "jsmith".
    if (word.size() > kShortestWithin + 2) users_.insert(word.substr(1));
  });
}

void JobNames::add_owner(std::string_view user, std::uint32_t number) {
  if (tells(number) != Tells::Something) return;
  const Words words = words_of(names_[number].first);
  for_each_word(user, [&](const std::string& login) {
    for (const std::string_view word : words) {
      if (word.size() >= kShortestWithin && (login.starts_with(word) || login.ends_with(word))) {
        parts_of_users_.emplace(word);
      }
    }
  });
}

bool JobNames::holds_a_user(std::string_view word) const {
  if (parts_of_users_.contains(std::string(word))) return true;
  for (std::size_t length = std::min(word.size(), kShortestWithin); length <= word.size();
       ++length) {
    for (std::size_t at = 0; at + length <= word.size(); ++at) {
      if (users_.contains(std::string(word.substr(at, length)))) return true;
    }
  }
  return false;
}

std::vector<std::string> JobNames::applications() const {
  std::vector<std::string> all;
  all.reserve(names_.size());
  for (const auto& [name, tells] : names_) {
    std::string& application = all.emplace_back(tells >= Tells::Known ? name : "");
    for (const std::string_view word : tells == Tells::Something ? words_of(name) : Words{}) {
      if (!holds_a_user(word)) application.append(application.empty() ? "" : "_").append(word);
    }
    if (application.empty()) application = kUnnamedJobs;
  }
  return all;
}

}  // namespace hlogn
