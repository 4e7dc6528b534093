// A tensor from NumPy's .npy format: a magic string, a version, a Python dictionary, and the bytes.

#include "Data/InputFile.h"
#include "Data/Numbers.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Data/Table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ppl {

namespace {

using detail::Element;

uint64_t toUnsigned(std::string_view bytes, bool bigEndian) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8 | static_cast<unsigned char>(bytes[bigEndian ? i : bytes.size() - 1 - i]);
  return bits;
}

double fromHalf(uint64_t bits) {
  auto exponent = static_cast<int>(bits >> 10 & 31);
  auto fraction = static_cast<double>(bits & 1023);
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31)
    magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -magnitude : magnitude;
}

class NpyReader {
public:
  explicit NpyReader(const std::filesystem::path &path) : path_(path), file_(path) {}

  Tensor read() {
    readHeader();
    parseType();
    parseShape();
    const Shape shape(sizes_);
    // Check the file's size first, so that a damaged header cannot cause a huge allocation.
    double needed = static_cast<double>(itemSize_);
    for (int64_t size : sizes_)
      needed *= static_cast<double>(size);
    std::error_code notRegular;
    if (auto bytes = std::filesystem::file_size(path_, notRegular);
        !notRegular && static_cast<double>(bytes) < needed)
      throw cutShort();
    DType dtype = kind_ == 'f' ? DType::Real : kind_ == 'b' ? DType::Bool : DType::Int;
    try {
      return detail::makeConstant(dtype, shape,
                                  [&](Element *out) { readElements(out, shape.numel().peek()); });
    } catch (const Error &error) {
      throw error.kind() == ErrorKind::TooLarge ? fault(error.cause()) : error;
    }
  }

private:
  Error fault(std::string_view cause) const {
    return {ErrorKind::BadData, fmt::format("{}: {}", path_.string(), cause)};
  }
  Error cutShort() const { return fault("the file is cut short; save or copy it again"); }
  Error damaged() const { return fault("the header of the .npy file is damaged"); }

  std::string_view take(size_t count) {
    buffer_.resize(count);
    if (file_.read(buffer_).size() < count)
      throw cutShort();
    return buffer_;
  }

  void readHeader() {
    std::array<char, 6> start{};
    if (std::string_view magic = file_.read(start); magic != "\x93NUMPY")
      throw fault(magic.starts_with("PK")
                      ? "this is a .npz archive; save each array with numpy.save"
                      : "this is not a .npy file, such as numpy.save writes");
    const uint64_t major = toUnsigned(take(1), false), minor = toUnsigned(take(1), false);
    if (major < 1 || major > 3 || minor != 0)
      throw fault(fmt::format(
          "the .npy format has version {}.{}, but only 1.0, 2.0 and 3.0 are known", major, minor));
    uint64_t length = toUnsigned(take(major == 1 ? 2 : 4), false);
    if (length > size_t{1} << 24)
      throw damaged();
    header_ = take(length);
    std::erase_if(header_, [](char c) {
      return std::string_view(" \t\r\n").find(c) != std::string_view::npos;
    });
    std::ranges::replace(header_, '"', '\'');
  }

  /// The rest of the header, starting at the value of `key`.
  std::string_view field(std::string_view key) const {
    std::string start = fmt::format("'{}':", key);
    size_t at = header_.find(start);
    if (at == std::string::npos)
      throw damaged();
    return std::string_view(header_).substr(at + start.size());
  }

  std::string_view between(std::string_view text, char open, char close) const {
    size_t end = text.find(close, 1);
    if (!text.starts_with(open) || end == std::string_view::npos)
      throw damaged();
    return text.substr(1, end - 1);
  }

  void parseType() {
    if (field("descr").starts_with('['))
      throw fault("the array is structured; save each field on its own, as array['name']");
    std::string_view type = between(field("descr"), '\'', '\'');
    // Without < or >, the byte order is the machine's own.
    const std::string_view code = type.substr(type.find_first_of("<>|=") == 0);
    constexpr std::array known = {"b1", "i1", "i2", "i4", "i8", "u1",
                                  "u2", "u4", "u8", "f2", "f4", "f8"};
    if (code.starts_with('O'))
      throw fault("the array holds Python objects; save array.astype(float)");
    if (std::ranges::find(known, code) == known.end())
      throw fault(fmt::format("the array has the dtype '{}', but must hold booleans, integers or "
                              "reals of up to 64 bits",
                              type));
    bigEndian_ = type[0] == '>' || (type[0] != '<' && std::endian::native == std::endian::big);
    kind_ = code[0];
    itemSize_ = code[1] - '0';
  }

  void parseShape() {
    std::string_view order = field("fortran_order");
    fortran_ = order.starts_with("True");
    // Require exactly three keys, since an unknown one might change what the bytes mean.
    if ((!fortran_ && !order.starts_with("False")) || std::ranges::count(header_, ':') != 3)
      throw damaged();
    for (std::string_view rest = between(field("shape"), '(', ')'); !rest.empty();) {
      std::string_view item = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
      // Python 2 wrote 3L.
      item.remove_suffix(item.ends_with('L'));
      std::optional<int64_t> size = detail::parseInteger(item);
      if (!size || *size < 0)
        throw damaged();
      sizes_.push_back(*size);
    }
  }

  Element decode(uint64_t bits) const {
    if (kind_ == 'f')
      return {.real = itemSize_ == 8   ? std::bit_cast<double>(bits)
                      : itemSize_ == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                       : fromHalf(bits)};
    if (kind_ == 'b')
      return {.integer = bits != 0};
    if (kind_ == 'u' && bits > INT64_MAX)
      throw fault(fmt::format(
          "the element {} does not fit in a signed 64-bit integer; save array.astype(float)",
          bits));
    size_t spare = kind_ == 'i' ? 64 - 8 * itemSize_ : 0;
    return {.integer = static_cast<int64_t>(bits << spare) >> spare};
  }

  void readElements(Element *out, int64_t count) {
    // The axes in the file's order, fastest first, with their strides in the tensor.
    struct Axis {
      int64_t size, stride, index = 0;
    };
    std::vector<Axis> axes;
    int64_t stride = count;
    for (int64_t size : fortran_ &&count > 0 ? sizes_ : std::vector{std::max<int64_t>(count, 1)})
      axes.push_back({size, stride /= size});

    int64_t offset = 0;
    for (int64_t left = count; left > 0;) {
      int64_t batch = std::min<int64_t>(left, 8192);
      left -= batch;
      for (std::string_view bytes = take(batch * itemSize_); !bytes.empty();
           bytes.remove_prefix(itemSize_)) {
        out[offset] = decode(toUnsigned(bytes.substr(0, itemSize_), bigEndian_));
        for (Axis &axis : axes) {
          offset += axis.stride;
          if (++axis.index < axis.size)
            break;
          offset -= std::exchange(axis.index, 0) * axis.stride;
        }
      }
    }
    if (std::array<char, 1> more{}; !file_.read(more).empty())
      throw fault("the file goes on after its array; save each array to a file of its own");
  }

  std::filesystem::path path_;
  detail::InputFile file_;
  std::string buffer_;
  /// The header's dictionary, with white space removed and all quotes made single.
  std::string header_;
  bool bigEndian_ = false;
  bool fortran_ = false;
  char kind_ = 0;
  size_t itemSize_ = 0;
  std::vector<int64_t> sizes_;
};

} // namespace

Tensor loadArray(const std::filesystem::path &path) { return NpyReader(path).read(); }

} // namespace ppl
