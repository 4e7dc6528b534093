#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// What lift takes: one distribution for all params, a table of them by name, or a function. These
/// convert to it; there is no need to name it.
class Priors {
public:
  using Table = std::map<std::string, Distribution>;
  /// Gives the value of a param, usually by sample sites of its own, or an undefined tensor to
  /// leave the param as it is.
  using Function = std::function<Tensor(const Message &param)>;

  template <std::derived_from<Distribution> D>
  Priors(const D &prior) : all_(prior) {}
  Priors(Table table) : table_(std::move(table)) {}
  Priors(std::initializer_list<Table::value_type> entries) : table_(entries) {}
  template <class F>
    requires std::is_invocable_r_v<Tensor, F &, const Message &>
  Priors(F function) : function_(std::move(function)) {}

  /// Undefined if there is none for this name, as with a function.
  Distribution find(const std::string &name) const;
  const Function &function() const { return function_; }

private:
  Distribution all_;
  Table table_;
  Function function_;
};

/// Turns params into latent sample sites of the same names. Later calls of such a param return the
/// same value, and are hidden from the handlers outside; so is a param that a function has lifted.
class LiftMessenger : public Messenger {
public:
  explicit LiftMessenger(Priors priors) : priors_(std::move(priors)) {}

  const Priors &priors() const { return priors_; }

  void enter() override { values_.clear(); }
  void reset() override { values_.clear(); }
  void processParam(Message &message) override;
  void postprocessSample(Message &message) override;

private:
  Priors priors_;
  /// Undefined while the site is on its way.
  std::map<std::string, Tensor> values_;
};

[[nodiscard]] inline Handler<LiftMessenger> lift(Priors priors) {
  return Handler(LiftMessenger(std::move(priors)));
}
template <class F>
[[nodiscard]] Handled<LiftMessenger, F> lift(F model, Priors priors) {
  return {LiftMessenger(std::move(priors)), std::move(model)};
}

} // namespace ppl
