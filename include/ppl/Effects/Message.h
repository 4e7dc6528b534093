#pragma once

#include "ppl/Distributions/Distribution.h"

#include <any>
#include <functional>
#include <map>
#include <variant>

namespace ppl {

/// Later releases may add to the end of the list.
enum class MessageType : uint8_t {
  Sample,
  Param,
  /// From subsample(). It has no name, and is not traced.
  Subsample,
  /// The nodes "_INPUT" and "_RETURN" of a Trace. They never pass through the stack.
  Input,
  Return,
  /// From a function that effectful() has made; see Message::effect(). It is not traced.
  Effect,
  /// From getMask() and getPlates(). It has no value, and is not traced.
  Inspect,
};

/// Which primitive made a sample site.
enum class SiteKind : uint8_t {
  /// sample() or observe().
  Random,
  Factor,
  Deterministic,
  /// The indices of a plate, under the plate's name.
  PlateIndices,
};

/// How the values of a site are gone through: all at once along an axis, or one in each run.
enum class Enumerate : uint8_t { Parallel, Sequential };

/// How draws that stand in for a support choose among the draws of the sites before them: the one
/// of the same number, or any.
enum class Tmc : uint8_t { Diagonal, Mixture };

/// What a site tells inference algorithms.
struct Infer {
  using Value = std::variant<bool, int64_t, double, std::string, Tensor>;

  /// Keeps the site out of traces. It must be auxiliary and latent.
  bool doNotTrace = false;
  /// Marks a latent site to be summed out.
  std::optional<Enumerate> enumerate = {};
  /// Whether its values are expanded to the batch shape. By default they are not.
  std::optional<bool> expand = {};
  /// The site has no counterpart in the model, or in the guide.
  bool isAuxiliary = false;
  /// Tells sample(), which clears it, whether `obs` is an observation or the value of a latent
  /// site.
  std::optional<bool> isObserved = {};
  /// Enumerates this many draws, in place of the support.
  std::optional<int64_t> numSamples = {};
  /// Of a site that a handler has made latent: the value that it was observed to have.
  Tensor obs = {};
  /// Of a site whose distribution a guide has replaced: the model's.
  Distribution prior = {};
  /// For `numSamples` draws that are not expanded. By default, Tmc::Diagonal.
  std::optional<Tmc> tmc = {};
  /// Keys that mean nothing to pplc.
  std::map<std::string, Value> user = {};
  /// A handler has made this observed site latent.
  bool wasObserved = false;
};

/// What the batch axes of a site mean to the left of its plates, under enumerate().
struct EnumeratedDims {
  /// The rightmost axis that no plate may use.
  int64_t firstAvailableDim = -1;
  /// For each axis that the site may vary along, the number of the enumerated site that has it.
  std::map<int64_t, int64_t> ids;
  /// The axis of the site's own values, if it is enumerated.
  std::optional<int64_t> own;
};

/// One plate round a site.
struct CondIndepStackFrame {
  bool vectorized() const { return dim.has_value(); }

  std::string name;
  /// The batch axis of a vectorised plate, which is negative.
  std::optional<int64_t> dim;
  /// The number of indices in use, and the number that they were chosen from.
  Size size;
  Size fullSize;
  /// The iteration of a sequential plate, from 1. It is 0 in a vectorised one.
  int64_t counter = 0;
  /// Where the plate was made.
  Location location;
};

/// A call of a function that effectful() has made.
struct EffectCall {
  /// An argument, which a handler may change. Throws ErrorKind::BadUsage unless there is one at
  /// that position, and T is the type of the function's parameter, without const and reference.
  template <class T>
  T &arg(size_t position) {
    if (T *value = position < args.size() ? std::any_cast<T>(&args[position]) : nullptr)
      return *value;
    throw badArgument(position);
  }

  std::string type;
  std::vector<std::any> args;
  /// What the default step calls, unless the message has a value or is done.
  std::function<Tensor(EffectCall &)> fn;

private:
  Error badArgument(size_t position) const;
};

/// A call of a primitive on its way through the handlers, and afterwards a node of a Trace. To
/// make one, start from an empty one and set its fields.
struct Message {
  /// Multiplies the scale by a tensor, and narrows the mask by a boolean one.
  void scaleBy(const Tensor &factor);
  void maskBy(const Tensor &keep);

  /// Of a sample site with a value: its log probability before scaling, which is zero where the
  /// mask is false; the same, scaled; and the sum of that.
  Tensor unscaledLogProb() const;
  Tensor logProb() const;
  Tensor logProbSum() const;
  /// What was given to factor(), broadcast to the plates round it.
  Tensor logFactor() const;
  /// Distribution::scoreParts() under the mask, with all but the score function scaled.
  ScoreParts scoreParts() const;

  /// "sample", "param", "subsample", "input", "return", "inspect", or the type of an effect.
  std::string_view typeName() const;
  /// The type, the arguments and the function of a MessageType::Effect. Throws ErrorKind::BadUsage
  /// for any other message.
  EffectCall &effect();
  const EffectCall &effect() const;

  MessageType type = MessageType::Sample;
  SiteKind kind = SiteKind::Random;
  bool isObserved = false;
  /// The value is final: nothing is drawn, and plates leave the distribution as it is. If the
  /// message is also stopped, it is not checked.
  bool done = false;
  /// Hides the message from the handlers outside the one that sets it.
  bool stop = false;

  std::string name;
  /// The line that called the primitive.
  Location location;
  /// The distribution of a sample site.
  Distribution fn;
  /// Undefined until the caller, a handler or the default step supplies it.
  Tensor value;
  /// These broadcast against the log probability. Undefined stands for 1, and for true.
  Tensor scale;
  Tensor mask;
  /// Outermost first.
  std::vector<CondIndepStackFrame> condIndepStack;
  /// Of a sample site: an integer scalar for each scan that it has left, outermost first. A handler
  /// sees the steps of the scans inside itself.
  std::vector<Tensor> steps;
  Infer infer;
  /// Null unless enumerate() has seen the site.
  std::shared_ptr<const EnumeratedDims> enumerated;

  /// Of a param: its range, and what gives its first value. The latter is empty if the call gave
  /// none, and once the message has been through the stack.
  Constraint constraint = real;
  std::function<Tensor()> init;
  /// Of a param, a subsample or a deterministic site: the number of trailing axes that plates leave
  /// alone. A param without one is never subsampled.
  std::optional<int64_t> eventDim;

  /// Runs once the handlers have post-processed the message.
  std::function<void(Message &)> continuation;
  /// What fits no other field. "_INPUT" holds the model's argument here if that is one Data, and
  /// "_RETURN" a result that can be copied and is neither a tensor nor a number.
  std::any payload;
};

/// Whether a message is a sample site that factor() has made, or the index site of a plate.
inline bool siteIsFactor(const Message &site) {
  return site.type == MessageType::Sample && site.kind == SiteKind::Factor;
}
inline bool siteIsSubsample(const Message &site) {
  return site.type == MessageType::Sample && site.kind == SiteKind::PlateIndices;
}

} // namespace ppl
