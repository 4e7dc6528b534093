#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// What lift takes: a distribution or a function for all params, or a table of either by name.
/// These convert to it; there is no need to name it.
class Priors {
public:
  /// Gives the value of a param, usually by sample sites of its own, or an undefined tensor to
  /// leave the param as it is.
  using Function = std::function<Tensor(const Message &param)>;
  /// One of the two, or neither.
  struct Prior {
    Prior() = default;
    template <std::derived_from<Distribution> D>
    Prior(const D &distribution) : distribution(distribution) {}
    template <class F>
      requires std::is_invocable_r_v<Tensor, F &, const Message &>
    Prior(F function) : function(std::move(function)) {}

    Distribution distribution;
    Function function;
  };
  using Table = std::map<std::string, Distribution>;

  template <std::derived_from<Distribution> D>
  Priors(const D &prior) : all_(prior) {}
  template <class F>
    requires std::is_invocable_r_v<Tensor, F &, const Message &>
  Priors(F function) : all_(std::move(function)) {}
  template <std::convertible_to<Prior> P>
  Priors(const std::map<std::string, P> &table) : table_(table.begin(), table.end()) {}
  Priors(std::initializer_list<std::pair<const std::string, Prior>> entries) : table_(entries) {}

  /// That of the param of this name.
  const Prior &operator[](const std::string &name) const;
  /// The keys of the table.
  std::vector<std::string> names() const;

private:
  Prior all_;
  std::map<std::string, Prior> table_;
};

/// Turns params into latent sample sites of the same names. Later calls of such a param return the
/// same value, and are hidden from the handlers outside; so is a param that a function has lifted.
class LiftMessenger : public Messenger {
public:
  explicit LiftMessenger(Priors priors) : priors_(std::move(priors)) {}

  const Priors &priors() const { return priors_; }

  void enter() override;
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
