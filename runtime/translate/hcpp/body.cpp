#include "hcpp/body.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <hlogn/error.hpp>
#include <hlogn/units.hpp>

#include "code.hpp"

namespace hlogn::translate {
namespace {

constexpr const char* kUsualForm = "write it as for (int i = first; i < end; ++i)";

class Analyser {
 public:
  Analyser(const Source& source, const Directive& directive)
      : source_(source), directive_(directive) {}

  LoopParts analyse(CXCursor statement) {
    parts_.whole = source_.span_of(statement);
    const Tokens tokens = source_.tokens_in({parts_.whole.begin, ~0U});
    if (statement.kind != CXCursor_ForStmt || tokens[0].text != "for") {
      source_.fail(parts_.whole.begin, "this is not a counted for loop", kUsualForm);
    }
    const Tokens head = bracketed(tokens.subspan(1)).value_or(Tokens{});
    const std::vector<CXCursor> children = children_of(statement);
    read_head(split(head, ";"), children);
    parts_.body = {tokens[head.size() + 3].span.begin, parts_.whole.end};
    // A statement's extent leaves out its last semicolon.
    const Tokens after = source_.tokens_in({parts_.whole.end, ~0U});
    if (children.back().kind != CXCursor_CompoundStmt && !after.empty() && after[0].text == ";") {
      parts_.whole.end = parts_.body.end = after[0].span.end;
    }
    check_jumps(children.back(), false);
    walk(children.back(), [&](CXCursor cursor) { return check(cursor), true; });
    check_subscripts();
    return parts_;
  }

 private:
  [[noreturn]] void fail(CXCursor at, std::string_view problem, std::string_view remedy) const {
    source_.fail(source_.span_of(at).begin, problem, remedy);
  }

  void read_head(const std::vector<Tokens>& head, const std::vector<CXCursor>& children) {
    if (head.size() != 3 || children.size() != 4)
      source_.fail(parts_.whole.begin, "this loop lacks its start, its test or its step",
                   kUsualForm);
    parts_.start = {head[0].front().span.begin, head[0].back().span.end};
    const std::vector<CXCursor> declared = children_of(children[0]);
    parts_.index_outlives = children[0].kind != CXCursor_DeclStmt;
    const auto assigned = target_of(children[0]);
    if (parts_.index_outlives ? !assigned || assigned->kind != CXCursor_DeclRefExpr
                              : declared.size() != 1) {
      fail(children[0], "this loop does not start by setting one index", kUsualForm);
    }
    const CXCursor index =
        parts_.index_outlives ? clang_getCursorReferenced(*assigned) : declared[0];
    const std::string& i = parts_.index = name_of(index);
    const CXTypeKind type = value_type(index).kind;
    if ((type < CXType_Char_U || type > CXType_Int128) && type != CXType_Unexposed) {
      fail(children[0], fmt::format("the index {} is not a whole number", in_quotes(i)),
           kUsualForm);
    }
    const CXBinaryOperatorKind test = clang_getCursorBinaryOperatorKind(bare(children[1]));
    const Tokens bound = head[1].subspan(std::min<std::size_t>(head[1].size(), 2));
    if (head[1][0].text != i ||
        (test != CXBinaryOperator_LT && test != CXBinaryOperator_LE &&
         test != CXBinaryOperator_NE) ||
        !head[1][1].text.starts_with(test == CXBinaryOperator_NE ? "!" : "<") ||
        std::ranges::count(bound, i, &Token::text) > 0) {
      fail(children[1], fmt::format("this test does not compare {} with a fixed end", in_quotes(i)),
           kUsualForm);
    }
    parts_.inclusive = test == CXBinaryOperator_LE;
    parts_.bound = joined(bound);
    for (const Token& token : bound) {
      if (!directive_.declares(token.text) || directive_.array(token.text) != nullptr) continue;
      source_.fail(token.span.begin, "the loop's end is changed by its reduction", "copy it first");
    }
    const std::string step = joined(head[2], "");
    if (step != "++" + i && step != i + "++" && step != i + "+=1" &&
        step != fmt::format("{0}={0}+1", i)) {
      fail(children[2], "this loop does not step up by one",
           "count its turns, and work out the index in the body");
    }
  }

  void check_jumps(CXCursor cursor, bool may_break) const {
    const CXCursorKind kind = cursor.kind;
    if (kind == CXCursor_LambdaExpr) return;
    if (kind == CXCursor_ReturnStmt || kind == CXCursor_GotoStmt ||
        (kind == CXCursor_BreakStmt && !may_break)) {
      fail(cursor, "a parallel loop cannot be left early",
           "use continue, and a reduction to tell what was found");
    }
    if (kind == CXCursor_CXXThrowExpr && directive_.gpu)
      fail(cursor, "a GPU cannot throw", "add device(cpu), or use a reduction");
    may_break = may_break || kind == CXCursor_ForStmt || kind == CXCursor_CXXForRangeStmt ||
                kind == CXCursor_WhileStmt || kind == CXCursor_DoStmt ||
                kind == CXCursor_SwitchStmt;
    for (const CXCursor child : children_of(cursor)) check_jumps(child, may_break);
  }

  /// The variable that an expression names, if the body does not declare it.
  [[nodiscard]] std::optional<CXCursor> outer_variable(CXCursor expression) const {
    const CXCursor variable = clang_getCursorReferenced(expression);
    if (expression.kind != CXCursor_DeclRefExpr ||
        (variable.kind != CXCursor_VarDecl && variable.kind != CXCursor_ParmDecl) ||
        parts_.body.holds(source_.span_of(variable).begin)) {
      return std::nullopt;
    }
    return variable;
  }

  void check(CXCursor cursor) {
    if (cursor.kind == CXCursor_CXXThisExpr ||
        (cursor.kind == CXCursor_MemberRefExpr && children_of(cursor).empty())) {
      fail(cursor, "the object around this loop is not on every device",
           "copy the member to a local variable first");
    }
    if (cursor.kind == CXCursor_VarDecl && clang_Cursor_hasVarDeclGlobalStorage(cursor) == 1 &&
        !is_constant(cursor)) {
      fail(cursor, "a static variable would be shared by some iterations only",
           "make it a local one");
    }
    if (const auto target = target_of(cursor)) check_assignment(cursor, *target);
    if (const auto variable = outer_variable(cursor)) check_use(cursor, *variable);
    if (cursor.kind == CXCursor_CallExpr && directive_.gpu) {
      follow_gpu_call(source_, cursor, "add device(cpu)", parts_.callees);
    }
  }

  void check_use(CXCursor use, CXCursor variable) {
    const std::string name = name_of(variable);
    const Tokens next = source_.tokens_in({source_.span_of(use).end, ~0U});
    if (directive_.array(name) != nullptr && next[0].text == ".") {
      fail(use, fmt::format("within the loop, {} is a plain pointer", in_quotes(name)),
           "only index it; take its size before the loop");
    }
    if (directive_.declares(name)) return;
    if (holds_elements(value_type(variable))) {
      if (!directive_.gpu &&
          clang_Location_isInSystemHeader(clang_getCursorLocation(variable)) != 0)
        return;
      fail(use, fmt::format("the array {} has no map", in_quotes(name)),
           fmt::format(
               "add map(to: {0}[0:n]) if it is read, or map(from: {0}[0:n]) if it is written",
               name));
    }
    const bool plain = source_.tokens_in(source_.span_of(use)).size() == 1;
    if (clang_Cursor_hasVarDeclGlobalStorage(variable) == 1 && plain && !is_constant(variable))
      parts_.globals.insert(name);
  }

  void check_assignment(CXCursor assignment, CXCursor target) const {
    bool element = false;
    while (target.kind == CXCursor_ArraySubscriptExpr || target.kind == CXCursor_MemberRefExpr ||
           (target.kind == CXCursor_CallExpr && name_of(target) == "operator[]")) {
      const std::vector<CXCursor> inner = children_of(target);
      if (inner.empty()) return;
      element = element || target.kind != CXCursor_MemberRefExpr;
      target = bare(inner.front());
    }
    const auto variable = outer_variable(target);
    if (!variable) return;
    const std::string name = name_of(*variable);
    const Directive::Array* array = directive_.array(name);
    if (name == parts_.index)
      fail(target, "the body changes the loop's index", "use a variable of its own");
    if (element && array != nullptr && array->direction == "to") {
      fail(target, fmt::format("{} is written, but mapped only to the devices", in_quotes(name)),
           "map it with from or tofrom");
    }
    if (element && array != nullptr && array->direction == "from" &&
        assignment.kind != CXCursor_BinaryOperator &&
        !is_set_before(name, source_.span_of(target).begin)) {
      fail(target,
           fmt::format("{} is read here, but mapped only from the devices", in_quotes(name)),
           "map it with tofrom");
    }
    if (element ? holds_elements(value_type(*variable))
                : directive_.declares(name) && array == nullptr)
      return;
    fail(target, fmt::format("every iteration would write {}", in_quotes(name)),
         fmt::format("declare it inside the loop, or add reduction(+: {})", name));
  }

  [[nodiscard]] bool is_set_before(const std::string& name, unsigned place) const {
    return std::ranges::count(source_.tokens_in({parts_.body.begin, place}), name, &Token::text) >
           0;
  }

  /// Only the commonest slip is caught: a[i + 1] with no halo.
  void check_subscripts() const {
    for (Tokens rest = source_.tokens_in(parts_.body); rest.size() > 5; rest = rest.subspan(1)) {
      const Directive::Array* array = directive_.array(rest[0].text);
      if (array == nullptr || array->slice != "1" || rest[1].text != "[" ||
          rest[2].text != parts_.index || (rest[3].text != "+" && rest[3].text != "-") ||
          rest[5].text != "]") {
        continue;
      }
      const auto halo = parse_number(array->halo);
      if (!halo || parse_number(rest[4].text).value_or(*halo > 0 ? 0 : 1) <= *halo) continue;
      source_.fail(
          rest[0].span.begin,
          fmt::format("{} lies outside the iteration's slice", joined(rest.first(6), "")),
          fmt::format("add halo({}) if it is only read, or do not slice it", rest[4].text));
    }
  }

  const Source& source_;
  const Directive& directive_;
  LoopParts parts_;
};

}  // namespace

LoopParts analyse_loop(const Source& source, const Directive& directive, CXCursor statement) {
  return Analyser(source, directive).analyse(statement);
}

}  // namespace hlogn::translate
