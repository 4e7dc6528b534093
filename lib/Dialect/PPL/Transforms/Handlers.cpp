#include "Dialect/PPL/Transforms/Handlers.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Failure.h"

namespace ppl::ir {

mlir::Value declareData(ModelOp model, llvm::StringRef key, mlir::Type type) {
  auto builder = mlir::OpBuilder::atBlockBegin(model.getBody());
  for (mlir::Operation &op : *model.getBody()) {
    auto data = llvm::dyn_cast<DataOp>(op);
    if (!data)
      break;
    if (data.getName() == key && data.getType() == type)
      return data;
  }
  return DataOp::create(builder, model.getLoc(), type, key);
}

mlir::Value declareData(ModelOp model, llvm::StringRef key, DType dtype) {
  return declareData(model, key, mlir::UnrankedTensorType::get(toType(model.getContext(), dtype)));
}

mlir::Value declareConstant(ModelOp model, const Tensor &value) {
  auto builder = mlir::OpBuilder::atBlockBegin(model.getBody());
  return createConstant(builder, model.getLoc(), toAttribute(model.getContext(), value));
}

NamedEntries::NamedEntries(ModelOp model, llvm::ArrayRef<std::string> list) : model_(model) {
  for (llvm::StringRef item : list) {
    auto [name, key] = item.split('=');
    names_.push_back(name.str());
    keys_[name] = (key.empty() ? name : key).str();
  }
}

mlir::Value NamedEntries::operator()(llvm::StringRef site, mlir::RankedTensorType type) const {
  auto key = keys_.find(site);
  return key == keys_.end() ? mlir::Value() : declareData(model_, key->second, type);
}

void NamedEntries::require(bool params) const {
  std::vector<std::string> known;
  for (mlir::Operation &op : *model_.getBody())
    if (params ? llvm::isa<ParamOp>(op) : llvm::isa<SampleOp, DeterministicOp, FactorOp>(op))
      known.push_back(op.getAttrOfType<mlir::StringAttr>("name").str());
  for (const std::string &name : names_)
    if (!llvm::is_contained(known, name))
      throw Error(ErrorKind::UnknownSite, "the model has no " +
                                              std::string(params ? "param" : "site") + " '" + name +
                                              "'" + core::suggestNearest(name, known));
}

} // namespace ppl::ir
