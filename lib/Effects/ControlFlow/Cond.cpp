// Merging the sites of two branches.

#include "Distributions/Axes.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Effects/ControlFlow/Branch.h"
#include "Effects/Site.h"
#include "Tensor/Graph/Recording.h"
#include "Tensor/Regions/While.h"
#include "ppl/Distributions/Families.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

[[noreturn]] void refuse(const Message &site, const std::string &cause) {
  throw Error(ErrorKind::Unsupported, cause, site.location).atSite(site.name);
}

/// where(), but for tensors that are the same anyway. An undefined one stands for `absent`.
Tensor either(const Tensor &condition, const Tensor &a, const Tensor &b, const Tensor &absent) {
  if (rawNode(a) == rawNode(b) ||
      (a.defined() && b.defined() && isConstant(a) && isConstant(b) && sameValue(a, b)))
    return a;
  return where(condition, a.defined() ? a : absent, b.defined() ? b : absent);
}

bool sameFrame(const CondIndepStackFrame &a, const CondIndepStackFrame &b) {
  return a.name == b.name && a.dim == b.dim && !differ(a.size, b.size);
}

Message merge(const Tensor &condition, Message a, const Message &b) {
  if (a.kind != b.kind || a.isObserved != b.isObserved || a.value.defined() != b.value.defined())
    refuse(a, fmt::format("the site{} in the other branch of cond is of another kind; the two must "
                          "both be latent, both observed, or both factors",
                          at(b.location)));
  if (!std::ranges::equal(a.condIndepStack, b.condIndepStack, sameFrame))
    refuse(a, fmt::format("the site{} in the other branch of cond is in other plates; enter the "
                          "plates outside the cond",
                          at(b.location)));
  if (a.kind == SiteKind::PlateIndices) {
    if (!compatible(a.fn.shape(), b.fn.shape()))
      refuse(a, "the plate has another size in the other branch of cond; rename one of them");
    return a;
  }
  atSite(a, [&] {
    if (a.kind == SiteKind::Factor) {
      a.fn = Unit(where(condition, a.logFactor(), b.logFactor()));
      a.value = zeros(a.fn.shape());
    } else if (a.kind == SiteKind::Deterministic && !a.eventDim) {
      // Such a value has only event axes, so it lines up with the predicate as a result does.
      a.value = where(condition, a.value, b.value);
      a.fn = unscoredPoint(a.value, a.value.rank()).expand(plateShape(a));
    } else {
      a.fn = Choice(condition, a.fn, b.fn);
      if (a.value.defined())
        a.value = either(withTrailingAxes(condition, a.fn.eventRank()), a.value, b.value, {});
    }
    a.mask = either(condition, a.mask, b.mask, true);
    a.scale = either(condition, a.scale, b.scale, 1.0);
  });
  a.done = a.done && b.done;
  if (!a.infer.enumerate)
    a.infer.enumerate = b.infer.enumerate;
  return a;
}

/// Sends a site through the handlers outside. The result is undefined if they left its value alone.
Tensor send(Message &site) {
  const Tensor given = site.value;
  applyStack(site);
  return rawNode(site.value) == rawNode(given) ? Tensor() : site.value;
}

bool isPending(const Branch &branch, const std::string &name) {
  return std::ranges::find(branch.pending(), name, &Message::name) != branch.pending().end();
}

/// How sure it is that the next site of a branch is not in the other: 0 if it is there, or if there
/// is no next site. A site without a value may still be observed by a handler outside.
int solitude(const Branch &branch, const Branch &other) {
  if (branch.pending().empty() || isPending(other, branch.pending().front().name))
    return 0;
  return other.finished() ? 3 : branch.pending().front().value.defined() ? 2 : 1;
}

class Merger {
public:
  Merger(const Tensor &condition, const CondBranch &thenFn, const CondBranch &elseFn)
      : a_(thenFn, condition), b_(elseFn, !condition) {}

  std::vector<Tensor> run() {
    // A site needs its parameters whichever branch is taken.
    const bool maySkip = a_.taken().rank() == 0 && a_.pending().empty() && b_.pending().empty();
    while (!a_.pending().empty() || !b_.pending().empty())
      sendNext();
    if (a_.result().size() != b_.result().size())
      throw Error(ErrorKind::BadUsage,
                  fmt::format("one branch of cond returns {} tensors, and the other {}",
                              a_.result().size(), b_.result().size()));
    auto resultsOf = [&](const Branch &branch) {
      return maySkip ? onlyIf(branch.taken(), branch.result(), start_) : branch.result();
    };
    const std::vector<Tensor> firsts = resultsOf(a_), seconds = resultsOf(b_);
    std::vector<Tensor> results;
    // The value of a merged site must not seem to depend on the predicate a second time.
    for (size_t i = 0; i < firsts.size(); ++i)
      results.push_back(rawNode(a_.result()[i]) == rawNode(b_.result()[i])
                            ? a_.result()[i]
                            : where(a_.taken(), firsts[i], seconds[i]));
    return results;
  }

private:
  void sendNext() {
    const int first = solitude(a_, b_), second = solitude(b_, a_);
    if (first > 0 || second > 0)
      return sendAlone(first >= second ? a_ : b_);
    if (a_.pending().front().name != b_.pending().front().name)
      refuseOrder(a_.pending().front());
    Message site = merge(a_.taken(), a_.pending().front(), b_.pending().front());
    const Tensor value = send(site);
    a_.settle(value);
    b_.settle(value);
  }

  void sendAlone(Branch &branch) {
    Message site = branch.pending().front();
    if (auto [earlier, isNew] = alone_.emplace(site.name, &branch); earlier->second != &branch)
      refuseOrder(site);
    const bool isPlate = site.kind == SiteKind::PlateIndices;
    if (!isPlate)
      atSite(site, [&] { site.maskBy(branch.taken()); });
    const Tensor value = send(site);
    if (!isPlate && !site.isObserved)
      refuse(site, "the site is latent in only one branch of a cond whose branches are merged; "
                   "sample it before the cond, or at the same point of both branches");
    branch.settle(value);
  }

  [[noreturn]] static void refuseOrder(const Message &site) {
    refuse(site, "the branches of cond visit the sites that they share in different orders; put "
                 "them in the same order");
  }

  uint64_t start_ = nodesMade();
  Branch a_;
  Branch b_;
  std::map<std::string, const Branch *> alone_;
};

} // namespace

std::vector<Tensor> cond(const Operand &predicate, const CondBranch &thenFn,
                         const CondBranch &elseFn) {
  LocationScope scope(predicate);
  if (predicate.rank() == 0 && !predicate.isAbstract() &&
      !(Recording::current() && predicate.isTracked()))
    return predicate.item<bool>() ? thenFn() : elseFn();
  return Merger(asBool(predicate), thenFn, elseFn).run();
}

} // namespace ppl::detail
