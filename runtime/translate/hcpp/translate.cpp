#include "hcpp/translate.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "code.hpp"
#include "hcpp/body.hpp"

namespace hlogn::translate {
namespace {

using Kind = Directive::Kind;

/// The outermost statement that begins at the first token after the directive.
CXCursor statement_after(const Source& source, const Directive& directive) {
  const Tokens next = source.tokens_in({directive.span.end, ~0U});
  std::optional<CXCursor> found;
  source.walk_own([&](CXCursor cursor) {
    const Span span = source.span_of(cursor);
    if (found || next.empty() || !span.holds(next[0].span.begin)) return false;
    if (span.begin == next[0].span.begin && clang_isDeclaration(cursor.kind) == 0) found = cursor;
    return true;
  });
  if (found) return *found;
  source.fail(directive.span.begin, "no statement follows this directive",
              "put it directly before one, in a function");
}

/// The two lambdas are the same text. nvcc cannot inline one that serves both devices on the host.
std::string call_of(const Source& source, const Directive& directive, const LoopParts& loop) {
  const auto quoted = [&](Span span) {
    return source.mark(span.begin) + source.text().substr(span.begin, span.end - span.begin);
  };
  const std::string here = source.mark(directive.span.begin);
  std::string out = fmt::format("{{{};{}using HcppIndex = std::remove_reference_t<decltype({})>;",
                                quoted(loop.start), here, loop.index);
  std::vector<std::string> parameters{"[[maybe_unused]] const HcppIndex " + loop.index};
  std::string data;
  const auto declare = [&](const Token& name, const std::string& call, bool reduces) {
    const std::size_t k = parameters.size();
    out += fmt::format(
        "{}const auto hcpp_{} = ::hlogn::loops::{}; using Hcpp{} = {}typename "
        "decltype(hcpp_{})::Pointer{};",
        source.mark(name.span.begin), k, call, k, reduces ? "std::remove_pointer_t<" : "", k,
        reduces ? ">&" : "");
    parameters.push_back(fmt::format("[[maybe_unused]] Hcpp{} {}", k, name.text));
    data += fmt::format(", hcpp_{}", k);
  };
  for (const auto& [name, direction, count, slice, halo] : directive.arrays) {
    declare(name,
            fmt::format("{}(::hlogn::loops::elements_of({}), {}){}",
                        direction == "to"     ? "read"
                        : direction == "from" ? "write"
                                              : "update",
                        name.text, count,
                        slice.empty() ? "" : fmt::format(".sliced({}, {})", slice, halo)),
            false);
  }
  for (const auto& [name, function] : directive.reductions)
    declare(name, fmt::format("{}({})", function, name.text), true);

  std::string captures = "=";
  for (const std::string& global : loop.globals) captures += fmt::format(", {0} = {0}", global);
  const auto lambda = [&](std::string_view attribute) {
    return fmt::format("{}[{}] {}({}) {{ do {{{}{}}} while (false); }}", here, captures, attribute,
                       fmt::join(parameters, ", "), quoted(loop.body), here);
  };
  const std::string body =
      directive.gpu ? fmt::format("::hlogn::loops::Lambdas{{{}\n#ifdef __CUDACC__\n,{}\n#endif{}}}",
                                  lambda(""), lambda("__device__ "), here)
                    : lambda("");
  out += fmt::format(
      "{}::hlogn::loops::Loop hcpp_loop{{}}; hcpp_loop.range = {{static_cast<std::int64_t>({}), "
      "static_cast<std::int64_t>({}){}}};",
      here, loop.index, loop.bound, loop.inclusive ? " + 1" : "");
  out += fmt::format("{}hcpp_loop.name = {:?}; hcpp_loop.uniform = {}; hcpp_loop.grain = {};", here,
                     source.where(directive.span.begin), directive.uniform, directive.grain);
  out += fmt::format("{}::hlogn::loops::run_directive(hcpp_loop, {:?}, {}, {}, {}{});", here,
                     directive.schedule, directive.cpu, directive.gpu, body, data);
  if (loop.index_outlives)
    out += fmt::format(
        "{}if (!hcpp_loop.range.empty()) {} = static_cast<HcppIndex>(hcpp_loop.range.end);", here,
        loop.index);
  return out + "}";
}

void translate_data(Source& source, const Directive& directive) {
  const CXCursor block = statement_after(source, directive);
  const Span span = source.span_of(block);
  if (block.kind != CXCursor_CompoundStmt)
    source.fail(span.begin, "a data directive needs a block", "put its statements in braces");
  std::string out = "{";
  for (const Directive::Array& array : directive.arrays) {
    // A block may swap its pointers, and then write to an array that it was only to read.
    out += fmt::format(
        "{0}const ::hlogn::loops::Resident hcpp_{1}(::hlogn::loops::directives().runtime, "
        "::hlogn::loops::elements_of({1}), {2});",
        source.mark(array.name.span.begin), array.name.text, array.count);
  }
  source.replace(directive.span, out);
  source.replace({span.end, span.end}, "}");
}

void translate_update(Source& source, const Directive& directive) {
  std::string out = "{";
  for (const Directive::Array& array : directive.arrays) {
    out +=
        fmt::format("{}::hlogn::loops::directives().runtime.{}(::hlogn::loops::elements_of({}));",
                    source.mark(array.name.span.begin),
                    array.direction == "from" ? "fetch" : "changed", array.name.text);
  }
  source.replace(directive.span, out + "}");
}

}  // namespace

std::string translate_directives(Source& source) {
  std::set<unsigned> callees;
  Span last_loop;
  for (const Directive& directive : read_directives(source)) {
    if (last_loop.holds(directive.span.begin))
      source.fail(directive.span.begin, "a directive stands within a parallel loop",
                  "keep the outer one");
    if (directive.kind == Kind::Data) translate_data(source, directive);
    if (directive.kind == Kind::Update) translate_update(source, directive);
    if (directive.kind != Kind::Loop) continue;
    const LoopParts loop = analyse_loop(source, directive, statement_after(source, directive));
    last_loop = {directive.span.begin, loop.whole.end};
    source.replace(last_loop, call_of(source, directive, loop));
    callees.insert(loop.callees.begin(), loop.callees.end());
  }
  for (const unsigned function : callees) mark_for_gpu(source, function);
  return "// Written by hlogn-hcpp. Edit the file that #line names.\n#define HLOGN_HCPP "
         "1\n#include <hlogn/loops/directives.hpp>" +
         source.rewritten();
}

}  // namespace hlogn::translate
