#include "Model/Image.h"

#include "Tensor/Regions/Recurrence.h"

#include <algorithm>
#include <utility>

namespace ppl::detail {

namespace {

/// A node, with all that is needed to make it again.
struct Record {
  /// See Op::number().
  int64_t op = 0;
  DType dtype = DType::Real;
  uint8_t dependence = OnNothing;
  Location location;
  std::vector<Tensor> operands;
  std::vector<int64_t> attributes;
  std::string key;
  std::optional<Body> body;
  /// Of a leaf: its numbers, with Size::unknown for each open one, and what gives those.
  std::vector<int64_t> sizes;
  std::vector<Tensor> openSizes;
  std::vector<Element> elements;
};

/// Passes over the fields of objects, to write them or to fill them. So each list of fields is
/// given once, and the structured bindings stop compiling if a list is short.
class Archive {
public:
  virtual ~Archive() = default;

  void operator()(auto &...objects) { (pass(objects), ...); }

protected:
  virtual void passBytes(void *bytes, size_t count) = 0;
  virtual void pass(Tensor &tensor) = 0;

private:
  template <class T>
  static constexpr bool isPlain =
      std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Element>;

  template <class T>
    requires isPlain<T>
  void pass(T &number) {
    passBytes(&number, sizeof(number));
  }
  template <class List>
    requires requires(List list) { list.resize(0); }
  void pass(List &list) {
    size_t count = list.size();
    pass(count);
    list.resize(count);
    if constexpr (isPlain<typename List::value_type>)
      passBytes(list.data(), count * sizeof(typename List::value_type));
    else
      for (auto &element : list)
        pass(element);
  }
  template <class T>
  void pass(std::optional<T> &optional) {
    bool isPresent = optional.has_value();
    pass(isPresent);
    if (isPresent)
      pass(optional ? *optional : optional.emplace());
  }
  template <class First, class Second>
  void pass(std::pair<First, Second> &pair) {
    (*this)(pair.first, pair.second);
  }

  void pass(Location &location) {
    std::string file = location.known() ? location.file : "";
    (*this)(file, location.line, location.column);
    if (!file.empty())
      location = makeLocation(file, location.line, location.column);
  }
  void pass(ir::StepNames &shared) {
    auto names = shared ? std::optional(*shared) : std::nullopt;
    pass(names);
    if (names && !shared)
      shared = std::make_shared<std::vector<std::string>>(std::move(*names));
  }

  void pass(Body &body) {
    auto &[parameters, results, roles, foreign] = body;
    (*this)(parameters, results, roles);
  }
  void pass(Record &record) {
    auto &[op, dtype, dependence, location, operands, attributes, key, body, sizes, openSizes,
           elements] = record;
    (*this)(op, dtype, dependence, location, operands, attributes, key, body, sizes, openSizes,
            elements);
  }
  void pass(ir::Check &check) {
    auto &[kind, statement, site, location, holds, value, eventRank, stepNames] = check;
    (*this)(kind, statement, site, location, holds, value, eventRank, stepNames);
  }
  void pass(ir::Assumption &assumption) {
    auto &[value, expected, location] = assumption;
    (*this)(value, expected, location);
  }
  void pass(ir::DataType &type) { (*this)(type.dtype, type.sizes); }
  void pass(DataProgram &program) {
    auto &[entries, assumptions, checks, outputs] = program;
    (*this)(entries, assumptions, checks, outputs);
  }
  void pass(PreparedArray &array) {
    auto &[key, offset, start, extents, strides] = array;
    (*this)(key, offset, start, extents, strides);
  }
  void pass(MemoryPlan &plan) {
    auto &[arrays, preparedSize, scratchSize, numbers] = plan;
    (*this)(arrays, preparedSize, scratchSize, numbers);
  }
  void pass(OpenNumber &number) {
    auto &[position, value] = number;
    (*this)(position, value);
  }
  void pass(Binder &binder) {
    // An exported model has no external functions.
    auto &[lengths, atBind, plan, open, fixings, externals] = binder;
    (*this)(lengths, atBind, plan, open, fixings);
  }
  void pass(SiteFormulas::Inverse &inverse) {
    auto &[coordinates, inSupport] = inverse;
    (*this)(coordinates, inSupport);
  }
  void pass(SiteFormulas &formulas) {
    auto &[bijections, inputs, values, latents, inverses, noise, generated] = formulas;
    (*this)(bijections, inputs, values, latents, inverses, noise, generated);
  }
  void pass(Image::Kernel &kernel) {
    auto &[code, binder] = kernel;
    (*this)(code, binder);
  }
  void pass(Image::Variant &variant) {
    auto &[kernels, sites] = variant;
    (*this)(kernels[0], kernels[1], sites);
  }
  void pass(Image &image) {
    auto &[name, version, cpu, features, variants, limits] = image;
    (*this)(name, version, cpu, features, variants, limits);
  }
};

// A tensor is written as the records of those of its nodes that are new, each after `newRecord`,
// and then as its own number. Records are numbered from 1 as they end, and 0 is no tensor.
constexpr int64_t newRecord = -1;

Record recordOf(const Node &node) {
  Record record{node.op.number(), node.dtype,      node.dependence, node.location,
                node.operands,    node.attributes, node.key};
  if (node.body)
    record.body = *node.body;
  if (node.op == Op::Constant)
    record.elements.assign(node.elements, node.elements + node.count);
  if (!node.operands.empty())
    return record;
  for (const Size &size : node.shape) {
    record.sizes.push_back(size.isSymbolic() ? Size::unknown : size.peek());
    if (size.isSymbolic() && node.op == Op::Placeholder)
      record.openSizes.emplace_back(size);
  }
  return record;
}

Tensor remake(Record record) {
  LocationScope scope(record.location);
  const Op op = allPrimitives()[record.op];
  if (op->kind != OpKind::Leaf)
    return apply(op, std::move(record.operands), std::move(record.attributes),
                 record.body ? std::make_shared<Body>(*record.body) : nullptr);
  if (op == Op::Constant)
    return makeConstant(record.dtype, Shape(record.sizes),
                        [&](Element *out) { std::ranges::copy(record.elements, out); });
  if (op == Op::Data)
    return makeDataLeaf(record.key, record.dtype, record.sizes);
  if (op == Op::DataSize)
    return makeDataLeaf(record.key, DType::Real,
                        std::vector<int64_t>(record.attributes[1], Size::unknown))
        .size(record.attributes[0]);
  Shape shape;
  for (auto open = record.openSizes.begin(); int64_t size : record.sizes)
    shape.append(size == Size::unknown ? Size(*open++) : Size(size));
  return makePlaceholder(record.dtype, shape, static_cast<Dependence>(record.dependence));
}

class Writer : public Archive {
public:
  std::string written;

private:
  void passBytes(void *bytes, size_t count) override {
    written.append(static_cast<const char *>(bytes), count);
  }

  // This recurses only into a body or a shape, since operands come before their users.
  void pass(Tensor &root) override {
    auto isWritten = [&](const Node &node) { return numbers_.contains(&node); };
    if (!numbers_.contains(rawNode(root)))
      for (const Tensor &tensor : topologicalOrder({&root, 1}, isWritten))
        if (!isWritten(*rawNode(tensor)))
          write(*rawNode(tensor));
    (*this)(numbers_.at(rawNode(root)));
  }

  void write(const Node &node) {
    int64_t mark = newRecord;
    Record record = recordOf(node);
    (*this)(mark, record);
    numbers_.emplace(&node, std::ssize(numbers_));
  }

  std::unordered_map<const Node *, int64_t> numbers_{{nullptr, 0}};
};

class Reader : public Archive {
public:
  explicit Reader(const char *bytes) : next_(bytes) {}

private:
  void passBytes(void *bytes, size_t count) override {
    std::copy_n(std::exchange(next_, next_ + count), count, static_cast<char *>(bytes));
  }

  void pass(Tensor &tensor) override {
    int64_t number = 0;
    for ((*this)(number); number == newRecord; (*this)(number)) {
      Record record;
      (*this)(record);
      tensors_.push_back(remake(std::move(record)));
    }
    tensor = tensors_[number];
  }

  const char *next_;
  std::vector<Tensor> tensors_{Tensor()};
  /// Nothing is computed for a variant that is not used.
  Deferral defer_;
};

} // namespace

std::string writeImage(Image image) {
  Writer writer;
  writer(image);
  return std::move(writer.written);
}

Image readImage(const char *bytes) {
  Image image;
  Reader reader(bytes);
  reader(image);
  return image;
}

} // namespace ppl::detail
