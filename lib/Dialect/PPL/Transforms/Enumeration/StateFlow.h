#pragma once

// Where the states of a model's enumerated sites go: into which tensors, and through which carries.

#include "Bridge/StatementTree.h"

#include <deque>
#include <unordered_set>

namespace ppl::ir {

/// A scan. A carry or a result is *tracked* if it depends on the states of sites in the scan.
struct ScanFacts {
  Scan *scan;
  const ScanFacts *outer;
  std::vector<const Site *> enumerated;
  /// The most steps over which a state is remembered.
  int64_t memory = 0;
};

/// What a placeholder of a scan or of a free site stands for.
struct Origin {
  enum class Kind : uint8_t { Index, Carry, Result, Site };

  Kind kind;
  /// The scan that has the placeholder in its body or, for a result, that makes it.
  const ScanFacts *owner;
  /// For a carry or a result, its position among the scan's carries or results.
  size_t position = 0;
  bool isTracked = false;
  const Site *site = nullptr;
};

class StateFlow {
public:
  /// The statements must stay where they are. Throws ErrorKind::Intractable if a carry remembers
  /// all earlier states.
  explicit StateFlow(Statements &statements);

  bool dependsOnState(const Tensor &tensor);
  /// The origin of a placeholder of a scan or of a free site, or null for any other tensor.
  const Origin *originOf(const Tensor &placeholder) const;
  const ScanFacts &factsOf(const Scan &scan) const { return *originOf(scan.loop.index)->owner; }

  /// A placeholder in a scan that is not tracked, as a function of the step and of what lies
  /// outside the scan. If it depends on no state, the scan gains an output for it.
  Tensor definitionOf(const Tensor &placeholder);

private:
  using Node = ppl::detail::Node;
  struct Sources {
    bool hasOwnState = false;
    std::vector<size_t> carries;
  };

  void index(Statements &statements, ScanFacts *owner);
  void markStates(const Statements &statements);
  void mark(const Tensor &placeholder);
  Sources sourcesOf(const Tensor &root, const ScanFacts &facts);
  void findTracks(ScanFacts &facts);
  void defineRecurrences(const ScanFacts &facts);

  std::deque<ScanFacts> scans_;
  std::unordered_map<const Node *, Origin> origins_;
  std::unordered_map<const Node *, Tensor> definitions_;
  // The tensors are held so that their addresses are not reused. What a step computes is found anew
  // whenever another carry turns out to depend on a state.
  std::unordered_map<const Node *, Tensor> dependent_;
  std::unordered_map<const Node *, Tensor> independent_;
  std::unordered_map<const Node *, Tensor> independentInStep_;
  size_t marks_ = 0;
};

} // namespace ppl::ir
