#pragma once

// The names of sites inside scans.

#include "ppl/Effects/Trace.h"

namespace ppl::detail {

/// For instance "z[3,1]".
std::string indexedName(const std::string &name, std::span<const int64_t> steps);
/// What comes before the last "[" of a name that ends in "]"; any other name as it is.
std::string_view plainName(std::string_view name);

/// The name of a trace's node without its steps, if it has any.
std::string plainName(const Message &node);

bool hasAbstractSteps(const Message &site);
/// The lengths of the scans that a message on its way through the stack has left so far.
Shape scanLengths(const Message &site);
/// The name under which a trace holds a message: indexed, if it has steps and they have values.
std::string tracedName(const Message &site);

/// The values for every indexed name below `lengths`, along new first axes. `valueOf` throws for a
/// name that it lacks.
Tensor stackSteps(const std::string &name, std::span<const int64_t> lengths,
                  const std::function<Tensor(const std::string &)> &valueOf);
/// A tensor for each node for which `valueOf` gives a defined one. Those of a scan's steps are
/// stacked under their plain name.
Data stackSites(const Trace &trace, const std::function<Tensor(const Message &)> &valueOf);
/// stack() of tensors that are first broadcast together, as those of enumerated steps must be.
Tensor broadcastAndStack(std::vector<Tensor> parts);

} // namespace ppl::detail
