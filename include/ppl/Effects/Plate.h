#pragma once

#include "ppl/Effects/Scope.h"

#include <iterator>

namespace ppl {

class PlateMessenger;

namespace detail {
struct PlateState;
} // namespace detail

struct PlateOptions {
  /// The batch axis, which is negative. By default it is the rightmost one that is free when the
  /// plate is first entered.
  std::optional<int64_t> dim = {};
  /// The indices to use, in place of all of them.
  Tensor subsample = {};
  /// The number of indices to draw, without replacement.
  std::optional<Size> subsampleSize = {};
};

/// A set of conditionally independent elements. `with(p)` vectorises the sites in its scope, and
/// `for (int64_t i : p)` visits the indices in turn. A plate can be used again, with the same
/// indices and axis, but only in one of the two ways. Copies are the same plate.
class Plate {
public:
  using ScopeMessenger = PlateMessenger;

  /// Keeps the plate installed for one iteration at a time, until it ends or is destroyed.
  class Iterator {
  public:
    using difference_type = std::ptrdiff_t;
    using value_type = int64_t;

    Iterator(Iterator &&) noexcept;
    Iterator &operator=(Iterator &&) noexcept;
    ~Iterator();

    int64_t operator*() const;
    Iterator &operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const;

  private:
    friend class Plate;
    struct Loop;
    explicit Iterator(const Plate &plate);

    std::unique_ptr<Loop> loop_;
  };

  const std::string &name() const;
  /// The full size, and the number of indices in use.
  const Size &size() const;
  const Size &subsampleSize() const;
  /// A vector of integers: the subsample, or arange(size()).
  const Tensor &indices() const;
  /// The axis, once it has been given or chosen.
  std::optional<int64_t> dim() const;

  /// Converts the indices to numbers, as Tensor::item() does.
  Iterator begin() const { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

private:
  friend class IndepMessenger;
  friend class SubsampleMessenger;
  friend Plate plate(std::string, const Size &, const PlateOptions &, std::source_location);
  explicit Plate(std::shared_ptr<detail::PlateState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::PlateState> state_;
};

/// Makes a plate of at least one element. Its indices are a sample site with its name, which is
/// visited now, and which replay can overwrite. Sites in a subsampled plate are scaled by
/// size / subsampleSize.
[[nodiscard]] Plate plate(std::string name, const Size &size, const PlateOptions &options = {},
                          std::source_location location = std::source_location::current());

/// Marks the sites in its scope as independent along one axis, by a frame in their
/// `condIndepStack`. It changes no shape and no scale; see broadcast().
class IndepMessenger : public Messenger {
public:
  /// For all of `size` elements, with no site for their indices. `dim` is as in PlateOptions.
  IndepMessenger(std::string name, const Size &size, std::optional<int64_t> dim = {},
                 std::source_location location = std::source_location::current());

  const Plate &plate() const { return plate_; }
  const Tensor &indices() const { return plate_.indices(); }
  /// The axis, once the messenger has been installed. An iteration of a loop has none.
  std::optional<int64_t> dim() const { return dim_; }
  /// What it adds to each message while it is installed.
  CondIndepStackFrame frame() const;

  /// Throws ErrorKind::PlateCollision if another active plate has its name or its axis.
  void enter() override;
  void exit() noexcept override;
  void process(Message &message) override;

protected:
  explicit IndepMessenger(Plate plate) : plate_(std::move(plate)) {}

private:
  friend class Plate::Iterator;

  Plate plate_;
  std::optional<int64_t> dim_;
  /// The iteration of a sequential use, or 0.
  int64_t counter_ = 0;
};

/// Also scales the sites by size / subsampleSize, and picks the plate's indices from what
/// subsample() and param() return.
class SubsampleMessenger : public IndepMessenger {
public:
  explicit SubsampleMessenger(Plate plate) : IndepMessenger(std::move(plate)) {}

  void process(Message &message) override;
  void postprocess(Message &message) override;
};

/// Also expands distributions along the plate's axis. This is what `with(plate)` installs.
class PlateMessenger : public SubsampleMessenger {
public:
  explicit PlateMessenger(Plate plate) : SubsampleMessenger(std::move(plate)) {}

  void process(Message &message) override;
};

} // namespace ppl
