#include "Effects/ControlFlow/MarkovScopes.h"
#include "Effects/Stack.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

#include <atomic>

namespace ppl {

namespace detail {

void MarkovScopes::enter(const MarkovChain &chain) {
  Chain &state = chains_[chain.id_];
  state.history = chain.history();
  if (state.length++ == 0)
    open_.push_back(&state);
  if (state.steps.size() < state.length)
    state.steps.emplace_back();
}

void MarkovScopes::exit(const MarkovChain &chain) noexcept {
  auto found = chains_.find(chain.id_);
  Chain &state = found->second;
  if (--state.length == 0)
    std::erase(open_, &state);
  if (chain.keep())
    return;
  state.steps.pop_back();
  if (state.steps.empty())
    chains_.erase(found);
}

DimIds MarkovScopes::visible() const {
  DimIds ids;
  std::map<const Site *, size_t> counts;
  for (const Chain *chain : open_) {
    size_t first = chain->length - 1 - std::min(chain->history, chain->length - 1);
    for (size_t step = first; step < chain->length; ++step)
      for (const std::shared_ptr<const Site> &site : chain->steps[step])
        if (++counts[site.get()] == site->depth)
          for (auto [dim, id] : site->ids)
            ids[dim] = id;
  }
  return ids;
}

void MarkovScopes::add(DimIds ids) {
  if (ids.empty())
    return;
  auto site = std::make_shared<const Site>(Site{open_.size(), std::move(ids)});
  for (Chain *chain : open_)
    chain->steps[chain->length - 1].push_back(site);
}

} // namespace detail

MarkovChain::MarkovChain(MarkovOptions options, std::source_location location) : options_(options) {
  if (options.history < 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the history is {}, but cannot be negative", int64_t{options.history}),
                location);
  static std::atomic<uint64_t> chains = 0;
  id_ = chains.fetch_add(1, std::memory_order_relaxed);
}

void MarkovMessenger::enter() {
  scopes_ = detail::Stack::current().markovScopes;
  if (scopes_)
    scopes_->enter(chain_);
}

void MarkovMessenger::exit() noexcept {
  if (scopes_)
    scopes_->exit(chain_);
  scopes_.reset();
}

struct Markov::Iterator::Steps : detail::OpenSteps {
  using OpenSteps::OpenSteps;
};

Markov::Iterator::Iterator(const Markov &range) : size_(range.size_) {
  if (const auto &scopes = detail::Stack::current().markovScopes; scopes && size_ > 0) {
    steps_ = std::make_unique<Steps>(scopes, range.chain_);
    steps_->advance();
  }
}

Markov::Iterator::Iterator(Iterator &&) noexcept = default;
Markov::Iterator &Markov::Iterator::operator=(Iterator &&) noexcept = default;
Markov::Iterator::~Iterator() = default;

Markov::Iterator &Markov::Iterator::operator++() {
  if (++step_ >= size_)
    steps_.reset();
  else if (steps_)
    steps_->advance();
  return *this;
}

Markov markov(const Size &size, MarkovOptions options, std::source_location location) {
  detail::LocationScope scope(location);
  int64_t steps = size;
  if (steps < 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("markov has size {}, but that cannot be negative", steps));
  return {steps, MarkovChain(options, location)};
}

} // namespace ppl
