#pragma once

#include "Tensor/Graph/Node.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace ppl::detail {

/// While alive, marks this thread as tracing a model for compilation. It notes every number that
/// C++ takes out of the data, and points tensors that were read from Data earlier at its own data.
class Recording {
public:
  /// A tensor derived from data, which C++ saw to have its present value.
  struct Assumption {
    Tensor tensor;
    Location location;
  };

  /// A condition that the library found the data to meet, and that other data must meet too. Its
  /// fields are the arguments of describeFailure() and of the Error that a failure makes.
  struct Check {
    ErrorKind kind;
    std::string statement;
    Tensor holds;
    Tensor value;
    int64_t eventRank = 0;
    Location location;
  };

  /// What becomes of a tensor that was read from some Data before the recording began.
  enum class Captured {
    /// It must equal the entry of the same key. If there is none, it becomes that entry.
    MustAgree,
    /// It is replaced by the entry of the same key, which must exist.
    Replaced,
    Constant,
  };

  /// Speaks for data that takes the place of that to which a model was fitted.
  class NewData {
  public:
    virtual ~NewData() = default;

    /// A value for a key that the data lacks, or an undefined tensor. The dtype and the sizes are
    /// what the model expects, if it has said, and a size may be Size::unknown.
    virtual Tensor standIn(const std::string &key, std::optional<DType> dtype,
                           const std::optional<std::vector<int64_t>> &sizes) = 0;
    /// The value that a captured tensor keeps, or an undefined tensor if it follows the data.
    virtual Tensor kept(const Tensor &captured) = 0;
    /// Whether a handler's table holds, under this key, what the fit's data did.
    virtual bool wasFitted(const std::string &key, const Tensor &tensor) = 0;
  };

  /// A model that is traced again may hold the data of its first tracing, `first`, as a table.
  Recording(const std::map<std::string, Tensor> &data, Captured captured,
            const std::map<std::string, Tensor> &first = {});
  Recording(const Recording &) = delete;
  Recording &operator=(const Recording &) = delete;
  ~Recording();

  /// The innermost recording of this thread, or null.
  static Recording *current() { return active_; }

  /// While alive, hides the recordings of this thread, or resumes one that another Pause hides.
  class Pause {
  public:
    explicit Pause(Recording *resumed = nullptr);
    Pause(const Pause &) = delete;
    Pause &operator=(const Pause &) = delete;
    ~Pause();

  private:
    Recording *paused_;
  };

  uint32_t id() const { return id_; }
  /// The leaf for each key, with those that captured tensors added.
  const std::map<std::string, Tensor> &entries() const { return entries_; }
  /// Whether `tensor` is the very tensor that was given for this key, now or at first.
  bool wasGiven(const std::string &key, const Tensor &tensor) const;
  const std::vector<Assumption> &assumptions() const { return assumptions_; }
  const std::vector<Check> &checks() const { return checks_; }

  /// Conditions that the library could not check, since they are abstract.
  std::vector<Tensor> undecided;

  /// Null but in a prediction.
  NewData *newData = nullptr;
  /// The leaf for NewData::standIn(), which joins entries(). Undefined if there is none.
  Tensor standIn(const std::string &key, std::optional<DType> dtype = {},
                 const std::optional<std::vector<int64_t>> &sizes = {});

  void assume(const Tensor &tensor, Location location);
  /// Notes a check that has passed, unless it could not fail on other data or was left undecided.
  void repeatAtBind(Check check);
  const Tensor &resolve(const Tensor &earlier);

private:
  /// Settles the parts of a captured graph that NewData::kept() has values for.
  void keepWhatStays(const Tensor &earlier, const std::function<bool(const Node &)> &isSettled);
  Tensor resolveLeaf(const Tensor &leaf);

  static inline constinit thread_local Recording *active_ = nullptr;

  Recording *outer_;
  uint32_t id_;
  Captured captured_;
  std::multimap<std::string, Tensor> given_;
  std::map<std::string, Tensor> entries_;
  std::vector<Assumption> assumptions_;
  std::vector<Check> checks_;
  std::unordered_set<const Node *> assumed_;
  /// Holds the earlier tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, Tensor>> resolved_;
};

} // namespace ppl::detail
