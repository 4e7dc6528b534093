#pragma once

// Rewriting a site in terms of auxiliary ones, which leaves the law of its value as it is.

#include "ppl/Effects/Handler.h"

namespace ppl {

/// What becomes of a site.
struct ReparamResult {
  /// If it is undefined, the site becomes deterministic, and only `value` counts.
  Distribution fn = {};
  bool isObserved = false;
  Tensor value = {};
};

/// A reparameteriser: any function of a site that samples auxiliary sites. Those go through the
/// whole stack. If the site has a value already, they should be given the values that lead to it.
using Reparam = std::function<ReparamResult(const Message &site)>;

/// Draws NAME_decentered from the site's family, with `centered * loc` and `scale ^ centered`. The
/// family is a built-in one on the real line; any other is an ErrorKind::Unsupported.
class LocScaleReparam {
public:
  /// Learns `centered`, as the param NAME_centered, from 0.5.
  LocScaleReparam() = default;
  /// From 0, for a standard auxiliary site, to 1, which leaves the site as it is.
  explicit LocScaleReparam(const Operand &centered);

  ReparamResult operator()(const Message &site) const;

private:
  Tensor centered_;
};

/// Draws NAME_base from the base of a TransformedDistribution or a LogNormal. Any other family is
/// an ErrorKind::Unsupported.
class TransformReparam {
public:
  ReparamResult operator()(const Message &site) const;
};

/// A strategy that gives each latent site one of the two above, if one fits.
class AutoReparam {
public:
  /// These are LocScaleReparam's.
  AutoReparam() = default;
  explicit AutoReparam(const Operand &centered) : locScale_(centered) {}

  Reparam operator()(const Message &site) const;

private:
  LocScaleReparam locScale_;
};

/// What reparam takes: a table by site name, or a strategy, which is a function from a site to its
/// Reparam or an empty one. These convert to it; there is no need to name it.
class ReparamConfig {
public:
  using Table = std::map<std::string, Reparam>;

  ReparamConfig(Table table);
  ReparamConfig(std::initializer_list<Table::value_type> entries) : ReparamConfig(Table(entries)) {}
  template <class F>
    requires std::is_invocable_r_v<Reparam, F &, const Message &>
  ReparamConfig(F strategy) : strategy_(std::move(strategy)) {}

  Reparam find(const Message &site) const { return strategy_(site); }
  /// The keys of the table.
  const std::vector<std::string> &names() const { return names_; }

private:
  std::vector<std::string> names_;
  std::function<Reparam(const Message &)> strategy_;
};

/// Reparameterises sample sites. On an observed one it adds no Jacobian, so the density changes.
class ReparamMessenger : public Messenger {
public:
  explicit ReparamMessenger(ReparamConfig config) : config_(std::move(config)) {}

  void enter() override;
  void processSample(Message &message) override;

private:
  ReparamConfig config_;
};

[[nodiscard]] inline Handler<ReparamMessenger> reparam(ReparamConfig config) {
  return Handler(ReparamMessenger(std::move(config)));
}
template <class F>
[[nodiscard]] Handled<ReparamMessenger, F> reparam(F model, ReparamConfig config) {
  return {ReparamMessenger(std::move(config)), std::move(model)};
}

} // namespace ppl
