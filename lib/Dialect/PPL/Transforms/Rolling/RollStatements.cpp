#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rolling/Generalizer.h"
#include "Dialect/PPL/Transforms/Rolling/Rollers.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <list>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// The statements of all steps of a loop.
using Run = std::span<const Statement>;

/// The placeholder that an input or a free site defines. Undefined for any other statement.
Tensor placeholderOf(const Statement &statement) {
  if (const auto *input = statement.as<Input>())
    return input->placeholder;
  const auto *site = statement.as<Site>();
  return site && site->isFree() ? site->result : Tensor();
}

/// The names of one statement in all steps. Step names that it has already are of an outer loop.
template <class Named>
StepNames namesOf(Run run, size_t at, size_t period, std::string Named::*name) {
  auto names = std::make_shared<std::vector<std::string>>();
  const StepNames &outer = run[at].as<Named>()->stepNames;
  for (size_t row = 0; row < (outer ? outer->size() : 1); ++row)
    for (size_t i = at; i < run.size(); i += period) {
      const Named &own = *run[i].as<Named>();
      names->push_back(own.stepNames ? own.stepNames->at(row) : own.*name);
    }
  return names;
}

/// Rolls one list of statements: those of the model, or the body of a loop that has been rolled.
class Roller {
public:
  Roller(const StatementFilter &mayRoll, bool isNested) : mayRoll_(mayRoll), isNested_(isNested) {}

  /// `after` are tensors that are read once the statements have run.
  bool run(Statements &statements, std::span<Tensor *const> after) {
    RepeatFinder finder(signaturesOf(statements, mayRoll_));
    for (size_t next = 0; next < statements.size();) {
      std::optional<Repeat> repeat = finder.at(next);
      // The first steps of a loop often differ from the rest, so retry without them if it fails.
      for (int tries = 3; repeat; repeat->begin += repeat->period, --repeat->steps) {
        if (tries-- == 0 || !repeat->isWorthALoop()) {
          finder.ban(*repeat);
          repeat.reset();
          break;
        }
        while (next < repeat->begin)
          copy(statements[next++]);
        if (roll(statements, *repeat))
          break;
      }
      if (repeat)
        next = repeat->end();
      else
        copy(statements[next++]);
    }
    if (loops_.empty())
      return false;
    for (Tensor *tensor : after)
      *tensor = current(*tensor);
    for (Nest *nest : loops_)
      rollBody(*nest);
    statements.assign(std::make_move_iterator(done_.begin()), std::make_move_iterator(done_.end()));
    return true;
  }

private:
  /// A column of a rolled loop, which becomes an output when something after the loop reads it.
  struct Export {
    Scan *scan;
    Tensor inStep;
    Tensor result;
  };
  struct Rewritten {
    Tensor old;
    Tensor now;
    /// The number of placeholders, in order, that must exist before it can be computed.
    size_t needs = 0;
  };

  void rollBody(Nest &nest) const {
    std::vector<Tensor *> after;
    for (Carry &carry : nest.scan.loop.carries)
      after.push_back(&carry.next);
    for (Tensor &output : nest.scan.outputs)
      after.push_back(&output);
    Roller([](const Statement &) { return true; }, true).run(nest.body, after);
  }

  /// Rewrites a tensor to use the loops rolled so far, and sites' values in place of results.
  Tensor current(const Tensor &root) {
    auto isDone = [&](const Node &node) { return rewritten_.contains(&node); };
    for (const Tensor &tensor : topologicalOrder({&root, 1}, isDone)) {
      const Node &node = *rawNode(tensor);
      std::vector<Tensor> operands;
      size_t needs = 0;
      for (const Tensor &operand : node.operands) {
        const Rewritten &own = rewritten_.at(rawNode(operand));
        operands.push_back(afterLoops(own.now));
        needs = std::max(needs, own.needs);
      }
      bool isAlias = node.op == Op::Cast && node.operands[0].dtype() == node.dtype;
      Tensor now =
          isAlias ? Tensor(operands[0]) : patterns::withOperands(tensor, std::move(operands));
      remember(tensor, now, needs);
    }
    return afterLoops(rewritten_.at(rawNode(root)).now);
  }

  void remember(const Tensor &old, const Tensor &now, size_t needs) {
    rewritten_[rawNode(old)] = {old, now, needs};
    needs_[rawNode(now)] = needs;
    journal_.push_back(rawNode(old));
  }

  Tensor afterLoops(const Tensor &tensor) {
    auto found = rolled_.find(rawNode(tensor));
    if (found == rolled_.end())
      return tensor;
    auto [own, step] = found->second;
    if (!own->result.defined())
      own->result = own->scan->addOutput(own->inStep);
    Tensor element = select(own->result, 0, step);
    needs_[rawNode(element)] = 0;
    return element;
  }

  Statement read(Statement statement) {
    mapTensors(statement, [&](const Tensor &tensor) { return current(tensor); });
    if (Tensor placeholder = placeholderOf(statement); placeholder.defined())
      remember(placeholder, placeholder, ++placeholders_);
    return statement;
  }

  void copy(const Statement &statement) {
    done_.push_back(read(statement));
    ++copied_;
  }

  /// Whether the statements that were copied last may be one more step of a repeat. A first step
  /// has other signatures if the steps end by updating a state, which only the next one reads.
  bool hasStepBefore(const Statements &statements, const Repeat &repeat) const {
    if (copied_ < repeat.period)
      return false;
    for (size_t i = repeat.begin - repeat.period; i < repeat.begin; ++i)
      if (!mayRoll_(statements[i]) || !areAlike(statements[i], statements[i + repeat.period]))
        return false;
    return true;
  }

  bool roll(const Statements &statements, const Repeat &repeat) {
    journal_.clear();
    const size_t before = placeholders_, period = repeat.period;
    Statements run;
    if (hasStepBefore(statements, repeat))
      run.assign(std::prev(done_.end(), static_cast<ptrdiff_t>(period)), done_.end());
    const size_t early = run.size();
    const size_t earlyPlaceholders = std::ranges::count_if(
        run, [](const Statement &statement) { return placeholderOf(statement).defined(); });
    for (size_t i = repeat.begin; i < repeat.end(); ++i)
      run.push_back(read(statements[i]));
    if ((early > 0 && rollRun(run, period, before - earlyPlaceholders, early)) ||
        rollRun(std::span(run).subspan(early), period, before, 0))
      return true;
    // Forget this attempt's rewrites: a shorter run may still roll, and would change them.
    for (const Node *node : journal_)
      rewritten_.erase(node);
    return false;
  }

  /// There are `before` placeholders before the run, and its first `early` statements have been
  /// copied already.
  bool rollRun(Run run, size_t period, size_t before, size_t early) {
    auto isOutside = [&](const Tensor &tensor) {
      auto found = needs_.find(rawNode(tensor));
      return found == needs_.end() || found->second <= before;
    };
    // Where such a first step does not fit, a table would hide that and write all steps out.
    Generalizer generalize(run.size() / period, isOutside,
                           early > 0 ? Generalizer::Tables::Nothing : Generalizer::Tables::Latents);
    try {
      std::vector<std::vector<Column>> reads;
      std::vector<Column> roots;
      for (size_t at = 0; at < period; ++at)
        llvm::append_range(roots, reads.emplace_back(columnsOf(run, at, period)));
      if (!generalize.prepare(roots) && early > 0)
        return false;
      Statements loop = writeLoop(run, period, reads, generalize);
      done_.erase(std::prev(done_.end(), static_cast<ptrdiff_t>(early)), done_.end());
      std::ranges::move(loop, std::back_inserter(done_));
    } catch (const Generalizer::Mismatch &) {
      return false;
    }
    copied_ = 0;
    Nest &nest = *loops_.emplace_back(done_.back().as<Nest>());
    for (const Generalizer::Entry &entry : generalize.entries()) {
      if (entry.column.empty() || entry.isAwaited || !dependsOnLatent(entry.column.back()) ||
          !dependsOnStep(entry.inStep))
        continue;
      Export *own = &exports_.emplace_back(Export{&nest.scan, entry.inStep, {}});
      // For a tensor in several steps take the latest, as only the last states can leave a loop.
      for (size_t step = entry.isCarry; step < entry.column.size(); ++step)
        if (auto [place, isNew] = rolled_.try_emplace(rawNode(entry.column[step]), own, step);
            !isNew && place->second.second < step)
          place->second = {own, step};
      std::ranges::copy(entry.column, std::back_inserter(held_));
    }
    return true;
  }

  /// Returns the loop, after its input if it has one.
  Statements writeLoop(Run run, size_t period, const std::vector<std::vector<Column>> &reads,
                       Generalizer &generalize) const {
    size_t steps = run.size() / period;
    std::vector<size_t> declared(period);
    Size inputSize = 0;
    const Input *firstInput = nullptr;
    for (size_t at = 0; at < period; ++at) {
      Column column;
      for (size_t step = 0; step < steps; ++step)
        column.push_back(placeholderOf(run[step * period + at]));
      if (column[0].defined())
        declared[at] = generalize.declare(column);
      if (const auto *input = run[at].as<Input>()) {
        inputSize += input->placeholder.numel();
        firstInput = firstInput ? firstInput : input;
      }
    }

    // The inputs of all steps become one input, with a row for each step.
    Tensor inputs = makePlaceholder(DType::Real, {steps, inputSize});
    Size taken = 0;
    Nest nest;
    for (size_t at = 0; at < period; ++at) {
      if (const auto *input = run[at].as<Input>()) {
        const Shape &shape = input->placeholder.shape();
        Tensor own = slice(inputs, 1, taken, taken + shape.numel());
        generalize.define(declared[at], reshape(own, Shape{steps} + shape)[generalize.index()]);
        taken += shape.numel();
        continue;
      }
      nest.body.push_back(generalizeStatement(run, at, period, reads[at], generalize));
      if (Tensor placeholder = placeholderOf(nest.body.back()); placeholder.defined())
        generalize.define(declared[at], placeholder);
      if (const auto *site = run[at].as<Site>(); site && !nest.scan.location.known())
        nest.scan.location = site->location;
    }
    nest.scan.loop = generalize.finish();
    nest.scan.isNested = isNested_;
    Statements loop;
    if (firstInput)
      loop.emplace_back(Input{firstInput->name, inputs, firstInput->location});
    loop.emplace_back(std::move(nest));
    return loop;
  }

  /// What one statement reads in all steps.
  static std::vector<Column> columnsOf(Run run, size_t at, size_t period) {
    std::vector<Column> columns(tensorsOf(run[at]).size());
    for (size_t i = at; i < run.size(); i += period) {
      std::vector<Tensor> tensors = tensorsOf(run[i]);
      if (tensors.size() != columns.size() || run[i].index() != run[at].index())
        throw Generalizer::Mismatch();
      for (size_t k = 0; k < columns.size(); ++k)
        columns[k].push_back(tensors[k]);
    }
    return columns;
  }

  static Statement generalizeStatement(Run run, size_t at, size_t period,
                                       const std::vector<Column> &columns,
                                       Generalizer &generalize) {
    Statement statement = run[at];
    auto column = columns.begin();
    mapTensors(statement, [&](const Tensor &) { return generalize(*column++); });
    if (auto *check = statement.as<Check>(); check && !check->site.empty())
      check->stepNames = namesOf(run, at, period, &Check::site);
    if (auto *site = statement.as<Site>()) {
      site->stepNames = namesOf(run, at, period, &Site::name);
      std::erase_if(site->plates, [](const PlateFrame &plate) { return !plate.dim; });
      if (site->isFree())
        site->result = makeStepValue(site->result.dtype(), site->result.shape());
      else if (site->result.defined())
        site->result = makeResult(*site, site->result.dtype());
    }
    return statement;
  }

  StatementFilter mayRoll_;
  bool isNested_;
  std::list<Statement> done_;
  /// The number of statements at its end that follow the last loop.
  size_t copied_ = 0;
  std::vector<Nest *> loops_;
  size_t placeholders_ = 0;
  std::unordered_map<const Node *, Rewritten> rewritten_;
  /// Rewritten::needs, by the new tensor.
  std::unordered_map<const Node *, size_t> needs_;
  /// What has been rewritten for the run that is being tried.
  std::vector<const Node *> journal_;
  std::deque<Export> exports_;
  std::unordered_map<const Node *, std::pair<Export *, size_t>> rolled_;
  /// The keys of `rolled_`, so that their addresses are not reused.
  std::vector<Tensor> held_;
};

} // namespace

bool rollStatements(Statements &statements, const StatementFilter &mayRoll) {
  return Roller(mayRoll, false).run(statements, {});
}

} // namespace ppl::ir
