#include "streamcc/translate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "code.hpp"
#include "streamcc/graph.hpp"
#include "streamcc/leaf.hpp"

namespace hlogn::translate {

const std::string_view kStreamPrelude = R"(
#include <initializer_list>
#define VNODE(kind, ...) HLOGN_VNODE_##kind
#define HLOGN_VNODE_cpu void
#define HLOGN_VNODE_gpu void
#define HLOGN_VNODE_either void
#define HLOGN_VNODE_cuda void
#define HLOGN_VNODE_graph void
#define HLOGN_VNODE_end if (false)
#define HLOGN_VNODE_replicas(count) (void)(count),
#define PIPE(type, ...) ::hlogn_pipe<type>
#define IN const
#define OUT
#define UPTO(count) (count)
#define main hlogn_main
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__
#define __launch_bounds__(...)
template <class T>
struct hlogn_pipe {
  hlogn_pipe();
  hlogn_pipe(std::initializer_list<T>);
  operator T*() const;
};
long vnode_index(), vnode_item(), pipe_count(const void*);
int vnode_cores();
void* vnode_stream();
void vnode_stop(), pipe_put(void*, long), pipe_want(const void*, long);
[[noreturn]] void vnode_fail(const char*, ...);
)";

namespace {

constexpr const char* kStreamHead = R"(// Written by hlogn-streamcc. Edit the file that #line names.
#define HLOGN_STREAMCC 1
#include <hlogn/dataflow.hpp>
namespace dataflow = ::hlogn::dataflow;
#define vnode_fail ::hlogn::dataflow::fail)";

/// libclang reads the file as C++. The bodies that hold CUDA's own syntax are for nvcc to check.
void excuse_cuda(Source& source) {
  for (Tokens rest = source.tokens(); rest.size() > 2; rest = rest.subspan(1)) {
    const std::string& word = rest[0].text;
    if (word != "__global__" && word != "__device__" &&
        (word != "VNODE" || rest[2].text != "cuda")) {
      continue;
    }
    const Tokens body{std::ranges::find_if(
                          rest, [](auto& token) { return token.text == "{" || token.text == ";"; }),
                      rest.end()};
    if (const auto inner = bracketed(body)) source.excuse(extent(body.first(inner->size() + 2)));
  }
}

void refuse_strays(const Source& source, const std::vector<Vnode>& vnodes) {
  for (const Token& token : source.tokens()) {
    const auto holds = [&](const Vnode& vnode) { return vnode.whole.holds(token.span.begin); };
    if ((token.text == "PIPE" || is_builtin(token.text)) && std::ranges::none_of(vnodes, holds)) {
      source.fail(token.span.begin, token.text + " stands outside every VNODE",
                  "move it into the body of one");
    }
  }
}

}  // namespace

std::string translate_stream(Source& source) {
  excuse_cuda(source);
  const std::vector<Vnode> vnodes = read_vnodes(source);
  refuse_strays(source, vnodes);
  refuse_recursion(source, vnodes);
  std::set<unsigned> callees;
  for (const Vnode& vnode : vnodes) {
    if (vnode.body.empty()) {
      source.replace(vnode.whole, signature_of(vnode) + ";");
    } else if (vnode.kind == "graph") {
      translate_graph(source, vnode, vnodes);
    } else {
      translate_leaf(source, vnode, vnodes, callees);
    }
  }
  source.require_valid();
  for (const unsigned function : callees) mark_for_gpu(source, function);
  return kStreamHead + source.rewritten();
}

}  // namespace hlogn::translate
