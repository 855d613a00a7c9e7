#include "hcpp/directive.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include <hlogn/error.hpp>
#include <hlogn/schedule.hpp>

namespace hlogn::translate {
namespace {

using Names = std::vector<std::string>;
using Kind = Directive::Kind;

const std::map<std::string, std::string> kReductions{
    {"+", "sum"},  {"*", "product"},     {"min", "minimum"},  {"max", "maximum"},  {"&&", "all"},
    {"||", "any"}, {"&", "bitwise_and"}, {"|", "bitwise_or"}, {"^", "bitwise_xor"}};

class Reader {
 public:
  Reader(const Source& source, Span span) : source_(source) { directive_.span = span; }

  Directive read(Tokens rest) {
    Names clauses{"map", "reduction", "schedule", "device", "grain", "uniform"};
    if (rest.size() >= 2 && joined(rest.first(2)) == "parallel for") {
      rest = rest.subspan(2);
    } else if (!rest.empty() && (rest[0].text == "data" || rest[0].text == "update")) {
      directive_.kind = rest[0].text == "data" ? Kind::Data : Kind::Update;
      clauses = directive_.kind == Kind::Data ? Names{"map"} : Names{"to", "from"};
      rest = rest.subspan(1);
    } else {
      fail(rest, "this is no directive of hcpp", "write parallel for, data or update");
    }
    for (Names seen; !rest.empty();
         rest = rest.subspan(!rest.empty() && rest[0].text == "," ? 1 : 0)) {
      const Tokens at = rest;
      const std::string& name = at[0].text;
      if (name == "private" || name == "firstprivate" || name == "shared") {
        fail(
            at, "unknown clause " + in_quotes(name),
            "scalars are copied, arrays need a map, and a loop's own variables are declared in it");
      }
      if (std::ranges::count(clauses, name) == 0)
        fail(at, "unknown clause " + in_quotes(name), suggest(name, clauses));
      if (std::ranges::count(seen, name) > 0) fail(at, "a second " + name + " clause", "keep one");
      if (name == "schedule" || name == "device" || name == "grain") seen.push_back(name);
      rest = rest.subspan(1);
      if (name == "uniform") {
        directive_.uniform = true;
      } else {
        read_clause(name, take_brackets(rest, "(", at));
      }
    }
    if (directive_.kind != Kind::Loop && directive_.arrays.empty())
      fail({}, "this directive names no array", "add one");
    return directive_;
  }

 private:
  [[noreturn]] void fail(Tokens at, std::string_view problem, std::string_view remedy) const {
    source_.fail(at.empty() ? directive_.span.begin : at[0].span.begin, problem, remedy);
  }

  Tokens take_brackets(Tokens& rest, std::string_view opening, Tokens owner) const {
    const auto inner = !rest.empty() && rest[0].text == opening ? bracketed(rest) : std::nullopt;
    if (!inner || inner->empty()) {
      fail(owner,
           in_quotes(owner[0].text) + (opening == "(" ? " lacks its (...)" : " lacks its length"),
           opening == "(" ? "give its arguments in parentheses" : "write it as in a[0:n]");
    }
    rest = rest.subspan(inner->size() + 2);
    return *inner;
  }

  [[nodiscard]] Token read_name(Tokens item) const {
    if (item.empty() || (std::isalpha(static_cast<unsigned char>(item[0].text[0])) == 0 &&
                         item[0].text[0] != '_')) {
      fail(item, "a variable's name is missing here",
           "list plain names; for a member, make a local pointer");
    }
    if (directive_.declares(item[0].text))
      fail(item, in_quotes(item[0].text) + " is named twice",
           "keep one; tofrom both reads and writes");
    return item[0];
  }

  [[nodiscard]] Token read_lone_name(Tokens item) const {
    if (item.size() > 1) fail(item, "only a variable's name can stand here", "leave out the rest");
    return read_name(item);
  }

  void read_clause(const std::string& name, Tokens inner) {
    if (name == "schedule") return read_schedule(inner);
    if (name == "device") return read_device(inner);
    if (name == "grain") {
      directive_.grain = joined(inner);
    } else if (directive_.kind == Kind::Update) {
      for (const Tokens item : split(inner, ","))
        directive_.arrays.push_back({read_lone_name(item), name});
    } else if (inner.size() < 3 || inner[1].text != ":") {
      if (name != "map")
        fail(inner, "this reduction has no operator", "write it as in reduction(+: sum)");
      for (const Tokens item : split(inner, ",")) read_array("tofrom", item);
    } else if (name == "map") {
      const Names directions{"to", "from", "tofrom"};
      if (std::ranges::count(directions, inner[0].text) == 0)
        fail(inner, "unknown direction " + in_quotes(inner[0].text),
             suggest(inner[0].text, directions));
      for (const Tokens item : split(inner.subspan(2), ",")) read_array(inner[0].text, item);
    } else {
      const auto known = kReductions.find(inner[0].text);
      if (known == kReductions.end())
        fail(inner, "unknown reduction " + in_quotes(inner[0].text),
             "use + * min max && || & | or ^");
      for (const Tokens item : split(inner.subspan(2), ","))
        directive_.reductions.push_back({read_lone_name(item), known->second});
    }
  }

  void read_schedule(Tokens inner) {
    directive_.schedule = joined(inner, "");
    try {
      if (directive_.schedule != "runtime") std::ignore = parse_schedule(directive_.schedule);
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      const std::size_t remedy = message.rfind("; ");
      fail(inner, message.substr(0, remedy), message.substr(remedy + 2));
    }
  }

  void read_device(Tokens inner) {
    directive_.cpu = directive_.gpu = false;
    for (const Tokens item : split(inner, ",")) {
      const std::string device = joined(item);
      if (device != "cpu" && device != "gpu")
        fail(item, "unknown device " + in_quotes(device), "name cpu, gpu or both");
      (device == "cpu" ? directive_.cpu : directive_.gpu) = true;
    }
  }

  void read_array(const std::string& direction, Tokens item) {
    Directive::Array array{read_name(item), direction};
    Tokens rest = item.subspan(1);
    Tokens bounds = take_brackets(rest, "[", item);
    if (bounds[0].text == "0") bounds = bounds.subspan(1);
    if (bounds.size() < 2 || bounds[0].text != ":")
      fail(item, "a map covers an array from its start", "write it as in a[0:n]");
    array.count = joined(bounds.subspan(1));
    while (!rest.empty()) {
      const Tokens word = rest;
      if (directive_.kind == Kind::Data)
        fail(word, "a data directive takes whole arrays", "slice them in each loop's own map");
      if (word[0].text != "slice" && word[0].text != "halo")
        fail(word, in_quotes(word[0].text) + " cannot follow an array",
             "write slice(n), halo(n) or a comma");
      rest = rest.subspan(1);
      (word[0].text == "slice" ? array.slice : array.halo) = joined(take_brackets(rest, "(", word));
    }
    if (array.halo != "0" && direction != "to")
      fail(item, "an array with a halo is written, so iterations depend on each other",
           "write to a second array");
    if (array.halo != "0" && array.slice.empty()) array.slice = "1";
    directive_.arrays.push_back(array);
  }

  const Source& source_;
  Directive directive_;
};

}  // namespace

const Directive::Array* Directive::array(std::string_view name) const {
  const auto found = std::ranges::find(arrays, name, [](const Array& a) { return a.name.text; });
  return found == arrays.end() ? nullptr : &*found;
}

bool Directive::declares(std::string_view name) const {
  return array(name) != nullptr ||
         std::ranges::any_of(reductions, [&](auto& r) { return r.name.text == name; });
}

std::vector<Directive> read_directives(const Source& source) {
  std::vector<Directive> all;
  for (Tokens rest = source.tokens(); rest.size() >= 3; rest = rest.subspan(1)) {
    if (rest[0].text == "_Pragma" && rest[2].text.starts_with("\"hcpp")) {
      source.fail(rest[0].span.begin, "a directive cannot be translated from _Pragma",
                  "write #pragma hcpp");
    }
    if (rest[0].text != "#" || joined(rest.first(3)) != "# pragma hcpp") continue;
    const Span span{rest[0].span.begin, source.end_of_line(rest[2].span.begin)};
    all.push_back(Reader(source, span).read(source.tokens_in(span).subspan(3)));
  }
  return all;
}

}  // namespace hlogn::translate
