// Making a plate, and looping over it.

#include "Distributions/Families/SiteFamilies.h"
#include "Effects/Plates/PlateState.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

namespace ppl {

using detail::PlateState;

namespace {

bool isBelow(const Size &size, int64_t bound) {
  return size.peek() != Size::unknown && size.peek() < bound;
}

bool sameTensor(const Tensor &a, const Tensor &b) {
  return &detail::nodeOf(a) == &detail::nodeOf(b);
}

/// Whether two sizes are equal for any data.
bool alwaysEqual(const Size &a, const Size &b) {
  if (a.isSymbolic() != b.isSymbolic())
    return false;
  return a.isSymbolic() ? sameTensor(a, b) : a.peek() == b.peek();
}

void checkOptions(const Size &size, const PlateOptions &options) {
  if (isBelow(size, 1))
    throw Error(ErrorKind::BadPlate,
                fmt::format("the plate has size {}, but needs at least one element", size.peek()));
  if (options.dim && *options.dim >= 0)
    throw Error(ErrorKind::BadPlate,
                fmt::format("the plate's dim is {}, but must be negative: it counts batch axes "
                            "from the right, starting at -1",
                            *options.dim));
  const std::optional<Size> &count = options.subsampleSize;
  if (!count || options.subsample.defined())
    return;
  if (isBelow(*count, 1) || isBelow(size, count->peek()))
    throw Error(ErrorKind::BadPlate,
                fmt::format("subsampleSize is {}, but must be from 1 to the plate's size, {}",
                            count->peek(), size.peek()));
}

void checkIndicesShape(const Tensor &indices) {
  if (indices.rank() != 1 || indices.dtype() == DType::Bool || isBelow(indices.size(0), 1))
    throw Error(ErrorKind::BadPlate,
                fmt::format("the subsample must be a vector of at least one index, but it has {}",
                            indices.dtype() == DType::Bool ? "booleans"
                                                           : "shape " + indices.shape().str()));
}

/// The indices that the caller or a handler has chosen, as integers.
Tensor checkedIndices(const Tensor &indices, const Size &size, const std::optional<Size> &count) {
  checkIndicesShape(indices);
  if (count && detail::differ(*count, indices.size(0)))
    throw Error(ErrorKind::BadPlate,
                fmt::format("subsampleSize is {}, but the subsample has {} indices; a model and "
                            "the trace that it replays must agree",
                            count->peek(), indices.size(0).peek()));
  Tensor integers = cast(indices, DType::Int);
  Tensor valid = (integers == indices) & (integers >= 0) & (integers < Tensor(size));
  if (auto failure = detail::describeFailure(valid, indices))
    throw Error(ErrorKind::BadIndex,
                fmt::format("the subsample must hold whole numbers from 0 to below {}, but {}",
                            size.peek(), *failure));
  if (detail::Recording *recording = detail::Recording::current())
    recording->repeatAtBind(
        {ErrorKind::BadIndex,
         "the subsample must hold whole numbers from 0 to below the plate's size", valid, indices});
  return integers;
}

/// A plate whose indices are still to be chosen.
std::shared_ptr<PlateState> makeState(std::string name, const Size &size,
                                      std::optional<int64_t> dim, Location location) {
  auto state = std::make_shared<PlateState>();
  state->name = std::move(name);
  state->location = location.known() ? location : detail::LocationScope::current();
  state->size = size;
  state->use = dim.value_or(PlateState::unused);
  return state;
}

} // namespace

IndepMessenger::IndepMessenger(std::string name, const Size &size, std::optional<int64_t> dim,
                               std::source_location location)
    : plate_(makeState(std::move(name), size, dim, location)) {
  PlateState &state = *plate_.state_;
  detail::atSite({.name = state.name, .location = location}, [&] {
    checkOptions(size, {.dim = dim});
    state.indices = arange(size);
  });
  state.subsampleSize = size;
  state.whole = true;
}

Plate plate(std::string name, const Size &size, const PlateOptions &given,
            std::source_location location) {
  const PlateOptions options =
      detail::Stack::current().wholePlates ? PlateOptions{.dim = given.dim} : given;
  Message site{.kind = SiteKind::PlateIndices, .name = std::move(name), .location = location};
  return detail::atSite(site, [&] {
    checkOptions(size, options);
    std::optional<Size> count = options.subsampleSize;
    Tensor all;
    if (options.subsample.defined()) {
      checkIndicesShape(options.subsample);
      site.value = options.subsample;
      count = site.value.size(0);
    } else if (!count || alwaysEqual(*count, size)) {
      site.value = all = arange(size);
      count.reset();
    }
    site.fn = detail::Subsample(size, count);
    site.payload = detail::PlateRequest{size, options.dim};
    applyStack(site);

    auto state = makeState(site.name, size, options.dim, location);
    bool untouched = all.defined() && sameTensor(site.value, all);
    state->indices = untouched ? all : checkedIndices(site.value, size, options.subsampleSize);
    state->subsampleSize = untouched ? size : state->indices.size(0);
    if (alwaysEqual(state->subsampleSize, size))
      state->whole = untouched || detail::nodeOf(site.value).op == detail::Op::Iota;
    else
      state->scale = Tensor(size) / Tensor(state->subsampleSize);
    return Plate(std::move(state));
  });
}

const std::string &Plate::name() const { return state_->name; }
const Size &Plate::size() const { return state_->size; }
const Size &Plate::subsampleSize() const { return state_->subsampleSize; }
const Tensor &Plate::indices() const { return state_->indices; }

std::optional<int64_t> Plate::dim() const {
  int64_t use = state_->use;
  return use < 0 ? std::optional(use) : std::nullopt;
}

struct Plate::Iterator::Loop {
  explicit Loop(const Plate &plate) : state(*plate.state_), messenger(plate) {}

  bool finished() const { return position >= indices.size(); }
  void enterIteration() {
    if (finished())
      return;
    messenger.counter_ = ++state.counter;
    installation.emplace(messenger);
  }

  PlateState &state;
  std::vector<double> indices;
  size_t position = 0;
  PlateMessenger messenger;
  std::optional<detail::Installation> installation;
};

Plate::Iterator::Iterator(const Plate &plate) : loop_(std::make_unique<Loop>(plate)) {
  PlateState &state = loop_->state;
  detail::LocationScope scope(state.location);
  int64_t use = PlateState::unused;
  if (!state.use.compare_exchange_strong(use, PlateState::sequential) && use < 0)
    throw Error(ErrorKind::BadPlate,
                fmt::format("plate '{}' is vectorised at dim {}, and cannot also be looped over; "
                            "make a second plate for the loop",
                            state.name, use));
  loop_->indices = state.indices.toVector();
  loop_->enterIteration();
}

Plate::Iterator::Iterator(Iterator &&) noexcept = default;
Plate::Iterator &Plate::Iterator::operator=(Iterator &&) noexcept = default;
Plate::Iterator::~Iterator() = default;

int64_t Plate::Iterator::operator*() const {
  return static_cast<int64_t>(loop_->indices[loop_->position]);
}

Plate::Iterator &Plate::Iterator::operator++() {
  loop_->installation.reset();
  ++loop_->position;
  loop_->enterIteration();
  return *this;
}

bool Plate::Iterator::operator==(std::default_sentinel_t) const { return loop_->finished(); }

} // namespace ppl
