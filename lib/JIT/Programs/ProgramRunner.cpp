// A program as a model: each site op becomes the call of a primitive.

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Effects/Plates/PlateState.h"
#include "Effects/Stack.h"
#include "JIT/Session.h"
#include "Tensor/Graph/Interner.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <limits>

namespace ppl {

using namespace detail;

namespace {

/// The plates that have a site for their indices, by name.
using Plates = std::map<std::string, Plate>;

[[noreturn]] void rejectLowered(const std::string &what) {
  throw Error(ErrorKind::Unsupported, "a program that has " + what + " cannot run as a model");
}

Size sizeOf(const Argument &argument) {
  const auto *number = std::get_if<int64_t>(&argument.value);
  return number ? Size(*number) : Size(std::get<Tensor>(argument.value));
}

/// Does to one site's message what the plates and handlers did that the op has as operands.
class Operands : public Messenger {
public:
  Operands(const ir::Site &site, const Plates &plates) : site_(site), plates_(plates) {}

  void process(Message &message) override {
    message.location = site_.location;
    for (const ir::PlateFrame &plate : site_.plates) {
      auto whole = plates_.find(plate.name);
      message.condIndepStack.push_back({plate.name, plate.dim, plate.size,
                                        whole == plates_.end() ? plate.size : whole->second.size(),
                                        plate.iteration.value_or(0), plate.location});
    }
    for (const Tensor &scale : site_.scales)
      message.scaleBy(scale);
    for (const Tensor &mask : site_.masks)
      message.maskBy(mask);
  }

  /// An automatic guide asks for its part of the coordinates while the site is on its way.
  void postprocess(Message &message) override {
    for (const ir::PlateFrame &plate : site_.plates)
      if (auto whole = plates_.find(plate.name);
          message.type == MessageType::Subsample && plate.dim && whole != plates_.end())
        message.value = selectIndices(whole->second, message.value, *plate.dim - *message.eventDim,
                                      Stack::current().wholePlates);
  }

private:
  const ir::Site &site_;
  const Plates &plates_;
};

class Runner : public ir::ModelVisitor {
public:
  explicit Runner(const Data &data) : data_(data) {}

  Tensor data(const std::string &key, const ir::DataType &type) override {
    Recording *recording = Recording::current();
    // The lookup below would make the same stand-in, but with no word of its type.
    if (recording && !data_.contains(key))
      recording->standIn(key, type.dtype, type.sizes);
    Tensor entry = data_[key];
    // Only a conversion that could fail on other data rests on the numbers.
    if (recording && type.dtype < entry.dtype())
      recording->assume(entry, {});
    {
      Recording::Pause pause;
      ir::conform(key, entry, type);
    }
    return cast(entry, type.dtype);
  }

  // A program has the size of its minibatch written into every op that follows the plate. If plates
  // are whole, that stands for the plate's size.
  Size fixedSize(int64_t number) override { return size(number); }
  Size size(const Tensor &scalar) override {
    for (const auto &[batch, whole] : minibatches_)
      if (computeTheSame(scalar, batch))
        return whole;
    return scalar;
  }

  Tensor site(const ir::Site &site) override {
    if (site.stepNames)
      rejectLowered("been rolled");
    if (site.subtracted)
      rejectLowered("been linked to a guide");
    auto scope = with(Operands(site, plates_));
    switch (site.kind) {
    case ir::Site::Kind::Param:
      return site.given.defined() ? site.given
                                  : param(site.name, site.own, {.constraint = *site.support});
    case ir::Site::Kind::Factor:
      factor(site.name, expand(site.own, ir::termShape(site)));
      return {};
    case ir::Site::Kind::Deterministic:
      return deterministic(site.name, site.given.defined() ? site.given : site.own);
    case ir::Site::Kind::Sample:
      break;
    }
    if (isSubsample(site.fn))
      return indices(site);
    Infer infer{.isObserved = site.observed};
    if (site.enumerate)
      infer.enumerate = Enumerate::Parallel;
    return sample(site.name, site.fn, {.infer = infer, .obs = site.given});
  }

  void check(const ir::Check &check) override {
    if (!check.holds.isAbstract() && !check.value.isAbstract())
      return check.enforce();
    if (Recording *recording = Recording::current(); recording && !Stack::current().recorder)
      return recording->undecided.push_back(check.holds);
    if (!Stack::current().scanRecorder)
      factor("check " + std::to_string(checks_++),
             sum(where(check.holds, 0.0, -std::numeric_limits<double>::infinity())));
  }

  void assume(const ir::Assumption &assumption) override {
    assumption.enforce(constant(assumption.value));
  }

  Tensor input(const std::string &, const Tensor &) override { rejectLowered("inputs"); }
  void output(const std::string &, const Tensor &) override { rejectLowered("outputs"); }
  void objective(const Tensor &) override { rejectLowered("an objective"); }

private:
  Tensor indices(const ir::Site &site) {
    const std::vector<Argument> arguments = site.fn.describe().arguments;
    PlateOptions options{.subsample = site.given};
    if (arguments.size() > 1)
      options.subsampleSize = sizeOf(arguments[1]);
    const Plate chosen = plate(site.name, sizeOf(arguments[0]), options);
    plates_.insert_or_assign(site.name, chosen);
    if (Stack::current().wholePlates)
      minibatches_.push_back(
          {site.given.defined() ? site.given.size(0) : site.fn.eventShape()[0], chosen.size()});
    return chosen.indices();
  }

  const Data &data_;
  Plates plates_;
  /// If plates are whole, the size of each subsample, and that of its plate.
  std::vector<std::pair<Tensor, Size>> minibatches_;
  int checks_ = 0;
};

} // namespace

void Program::operator()(const Data &data) const {
  Recording *recording = Recording::current();
  Session session(*this);
  Recording::Pause resume(recording);
  Runner runner(data);
  ir::execute(session.onlyModel(), runner);
}

} // namespace ppl
