#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Failure.h"
#include "ppl/Tensor/Elementwise.h"

#include "llvm/ADT/StringSet.h"

namespace ppl::ir {

void requireUnlowered(ModelOp model) {
  if (!model.getOps<InputOp>().empty())
    throw Error(ErrorKind::BadProgram,
                "the model has inputs already; run the handlers before --ppl-unconstrain");
  if (!model.getOps<ObjectiveOp>().empty())
    throw Error(ErrorKind::BadProgram,
                "the model has an objective already; run the handlers before --ppl-sum-factors");
}

static llvm::StringRef nameOf(mlir::Operation *site) {
  return site->getAttrOfType<mlir::StringAttr>("name");
}

double parseReal(llvm::StringRef text) {
  double number = 0;
  return text.getAsDouble(number) ? std::numeric_limits<double>::quiet_NaN() : number;
}

void rewriteSites(ModelOp model, llvm::function_ref<Tensor(Emitter &, const Site &)> rewrite) {
  struct Rewriter : ModelVisitor {
    Tensor data(const std::string &key, const DataType &type) override {
      return emitter.data(key, type);
    }
    Tensor site(const Site &site) override {
      Tensor result = rewrite(emitter, site);
      if (!used.contains(site.name))
        return site.result;
      if (!core::compatible(result.shape(), site.result.shape()))
        throw Error(ErrorKind::ShapeMismatch,
                    "the model was lowered for a value of shape " + site.result.shape().str() +
                        ", and the pass gives one of shape " + result.shape().str() +
                        "; use the handler instead");
      return cast(result, site.result.dtype());
    }
    void check(const Check &check) override { emitter.check(check); }
    void assume(const Assumption &assumption) override { emitter.assume(assumption); }
    void namedOutput(const Output &output) override { emitter.namedOutput(output); }
    void enterScan(const Scan &scan) override { emitter.enterScan(scan); }
    std::vector<Tensor> exitScan(const Scan &scan) override { return emitter.exitScan(scan); }

    Rewriter(ModelOp model, llvm::function_ref<Tensor(Emitter &, const Site &)> rewrite)
        : emitter(model.getContext()), rewrite(rewrite) {}
    Emitter emitter;
    llvm::function_ref<Tensor(Emitter &, const Site &)> rewrite;
    llvm::StringSet<> used;
  } rewriter(model, rewrite);
  for (mlir::Operation *site : sitesOf(model))
    if (!site->use_empty())
      rewriter.used.insert(nameOf(site));
  rewriter.emitter.takeOpenRanks();
  interpret(model, rewriter);
  rewriter.emitter.moveInto(model);
}

void requireSites(ModelOp model, llvm::ArrayRef<std::string> names, llvm::StringRef what,
                  llvm::function_ref<bool(mlir::Operation *)> test) {
  std::vector<std::string> known;
  for (mlir::Operation *site : sitesOf(model))
    if (test(site))
      known.push_back(nameOf(site).str());
  for (const std::string &name : names)
    if (!llvm::is_contained(known, name))
      throw Error(ErrorKind::UnknownSite, "the model has no " + what.str() + " '" + name + "'" +
                                              core::suggestNearest(name, known));
}

mlir::Value declareData(ModelOp model, llvm::StringRef key, mlir::Type type) {
  auto builder = mlir::OpBuilder::atBlockBegin(model.getBody());
  for (mlir::Operation &op : *model.getBody()) {
    auto data = llvm::dyn_cast<DataOp>(op);
    if (!data)
      break;
    if (data.getName() == key && data.getType() == type)
      return data;
  }
  return DataOp::create(builder, model.getLoc(), type, key, mlir::ValueRange());
}

mlir::Value declareData(ModelOp model, llvm::StringRef key, DType dtype) {
  return declareData(model, key, mlir::UnrankedTensorType::get(toType(model.getContext(), dtype)));
}

mlir::Value declareConstant(ModelOp model, const Tensor &value) {
  auto builder = mlir::OpBuilder::atBlockBegin(model.getBody());
  return createConstant(builder, model.getLoc(), toAttribute(model.getContext(), value));
}

llvm::SmallVector<mlir::Operation *> sitesOf(ModelOp model) {
  llvm::SmallVector<mlir::Operation *> sites;
  model.walk([&](mlir::Operation *op) {
    if (llvm::isa<SampleOp, DeterministicOp, FactorOp, ParamOp>(op))
      sites.push_back(op);
  });
  return sites;
}

/// Selects element `step` along the first axis of `stacked`.
static mlir::Value atStep(mlir::ImplicitLocOpBuilder &builder, mlir::Value stacked,
                          mlir::Value step) {
  auto type = llvm::cast<mlir::RankedTensorType>(stacked.getType());
  llvm::SmallVector<mlir::Value> open;
  for (int64_t axis = 1; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      open.push_back(SizeOp::create(builder, stacked, axis));
  llvm::SmallVector<int64_t> sizes(type.getRank(), 1);
  mlir::Value index =
      ReshapeOp::create(builder, type.clone(sizes, builder.getI64Type()), step, mlir::ValueRange());
  llvm::copy(type.getShape().drop_front(), sizes.begin() + 1);
  mlir::Value layer = GatherOp::create(builder, type.clone(sizes), stacked, index, 0);
  return ReshapeOp::create(builder, type.clone(type.getShape().drop_front()), layer, open);
}

mlir::Value valueFor(mlir::Operation *site, mlir::RankedTensorType type, ValueSource values) {
  llvm::SmallVector<int64_t> sizes(type.getShape());
  llvm::SmallVector<mlir::Value> steps;
  for (auto scan = site->getParentOfType<ScanOp>(); scan; scan = scan->getParentOfType<ScanOp>()) {
    sizes.insert(sizes.begin(), scan.getStaticLength()[0]);
    steps.push_back(scan.getBody()->getArgument(0));
  }
  mlir::Value value = values(nameOf(site), type.clone(sizes));
  mlir::ImplicitLocOpBuilder builder(site->getLoc(), site);
  while (value && !steps.empty())
    value = atStep(builder, value, steps.pop_back_val());
  return value;
}

NamedEntries::NamedEntries(ModelOp model, llvm::ArrayRef<std::string> list) : model_(model) {
  for (mlir::Operation *site : sitesOf(model))
    sites_[nameOf(site)] = site;

  for (llvm::StringRef item : list) {
    // A name may itself hold a '=', so the longest that the model has is the one meant.
    llvm::StringRef name = item;
    while (name.contains('=') && !sites_.contains(name))
      name = name.rsplit('=').first;
    std::string key = (name == item ? name : item.substr(name.size() + 1)).str();
    if (key.empty() && name != item)
      throw Error(ErrorKind::BadUsage, "'" + item.str() + "' needs a key after the '='");
    auto [entry, isNew] = keys_.try_emplace(name, key);
    if (isNew)
      unused_.push_back(name.str());
    else if (entry->second != key)
      throw Error(ErrorKind::BadUsage, "'" + name.str() + "' is given two keys, '" + entry->second +
                                           "' and '" + key + "'");
  }
}

mlir::Value NamedEntries::operator()(llvm::StringRef site, mlir::RankedTensorType type) {
  auto key = keys_.find(site);
  if (key == keys_.end())
    return {};
  std::erase(unused_, site);
  return declareData(model_, key->second, type);
}

/// Why a handler has passed over a site that it was given.
static const char *explainUnused(mlir::Operation *site) {
  if (llvm::isa<FactorOp>(site))
    return "it is a factor, which has no value to set";
  if (llvm::isa<ParamOp>(site))
    return "it is a param; set it with params= of --ppl-replay";
  if (auto sample = llvm::dyn_cast<SampleOp>(site); sample && !sample.getObserved())
    return "it is not a param; set it with sites= of --ppl-replay";
  return "it is not latent, so replay leaves it alone; set it with --ppl-condition";
}

void NamedEntries::requireAllUsed() const {
  if (unused_.empty())
    return;
  const std::string &name = unused_.front();
  if (mlir::Operation *site = sites_.lookup(name))
    throw Error(ErrorKind::UnknownSite, explainUnused(site), fromLocation(site->getLoc()))
        .atSite(name);
  std::vector<std::string> known(sites_.keys().begin(), sites_.keys().end());
  llvm::sort(known);
  throw Error(ErrorKind::UnknownSite,
              "the model has no site '" + name + "'" + core::suggestNearest(name, known));
}

} // namespace ppl::ir
