#include "Data/Throws.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Data/Table.h"

#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

namespace ppl::test {
namespace {

std::string fixture(const std::string &name) {
  return PPL_SOURCE_DIR "/test/unit/Data/Inputs/" + name + ".npy";
}

std::string bytesOf(const std::string &name) {
  std::ostringstream bytes;
  bytes << std::ifstream(fixture(name), std::ios::binary).rdbuf();
  return bytes.str();
}

Tensor loadBytes(const std::string &bytes) {
  const std::string path = testing::TempDir() + "ppl-array.npy";
  std::ofstream(path, std::ios::binary) << bytes;
  return loadArray(path);
}

template <class T>
void expectLimits(const std::string &code) {
  for (const char *order : {"-little", "-big"}) {
    Tensor array = loadArray(fixture(code + order));
    ASSERT_EQ(array.dtype(), DType::Int) << code;
    const int64_t *values = detail::nodeOf(array).integers();
    EXPECT_EQ(values[0], std::numeric_limits<T>::min()) << code << order;
    EXPECT_EQ(values[1], 1) << code << order;
    EXPECT_EQ(values[2], std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX)) << code;
  }
}

TEST(Npy, ReadsEveryIntegerInBothByteOrders) {
  expectLimits<int8_t>("i1");
  expectLimits<int16_t>("i2");
  expectLimits<int32_t>("i4");
  expectLimits<int64_t>("i8");
  expectLimits<uint8_t>("u1");
  expectLimits<uint16_t>("u2");
  expectLimits<uint32_t>("u4");
  expectLimits<uint64_t>("u8");
}

TEST(Npy, ReadsEveryRealInBothByteOrders) {
  for (const char *name : {"f2-little", "f2-big", "f4-little", "f4-big", "f8-little", "f8-big"}) {
    Numbers values = loadArray(fixture(name)).toVector();
    EXPECT_TRUE(std::isnan(values.back())) << name;
    values.pop_back();
    EXPECT_EQ(values, (Numbers{-1.5, 0x1p-24, 65504, -INFINITY})) << name;
  }
}

TEST(Npy, ReadsEveryVersionAndOrder) {
  Numbers expected(24);
  std::iota(expected.begin(), expected.end(), 0);
  for (const char *name : {"version-1", "version-2", "version-3", "fortran"}) {
    Tensor cube = loadArray(fixture(name));
    EXPECT_EQ(cube.shape(), (Shape{2, 3, 4})) << name;
    EXPECT_EQ(cube.toVector(), expected) << name;
  }
}

TEST(Npy, LoadsUnderTheStem) {
  EXPECT_EQ(Data::load(fixture("bool")).toJson(), R"({"bool": [true, false]})");
  EXPECT_EQ(Data::load(fixture("scalar")).toJson(), R"({"scalar": 2.5})");
  EXPECT_EQ(Data::load(fixture("empty"))["empty"].shape(), (Shape{0, 3}));
}

TEST(Npy, NamesWhatItCannotHold) {
  EXPECT_ERROR(loadArray(fixture("overflow")), BadData, "overflow.npy", "9223372036854775808");
  EXPECT_ERROR(loadArray(fixture("object")), BadData, "Python objects");
  EXPECT_ERROR(loadArray(fixture("structured")), BadData, "is structured");
  EXPECT_ERROR(loadArray(fixture("complex")), BadData, "dtype '<c16'");
  EXPECT_ERROR(loadArray(fixture("text")), BadData, "dtype '<U1'");
  EXPECT_ERROR(loadArray(fixture("absent")), BadData, "cannot read");
}

TEST(Npy, ReadsTheHeadersThatNumPyReads) {
  auto load = [](const std::string &header, char minor = 0) {
    const std::string start = {1, minor, static_cast<char>(header.size()), 0};
    return loadBytes("\x93NUMPY" + start + header + std::string("\1\0\2\1", 4)).toVector();
  };
  const std::string rest = "', 'fortran_order': False, 'shape': (2,)";
  for (const std::string type : {"<i2", "=i2", "|i2", "i2"})
    EXPECT_EQ(load("{'descr': '" + type + rest + "}"), (Numbers{1, 258})) << type;
  EXPECT_EQ(load("{\"shape\":\t(2,),\n\"fortran_order\":\nTrue, \"descr\": \">i2\"}"),
            (Numbers{256, 513}));
  EXPECT_ERROR(load("{'descr': '<i2" + rest + "}", 1), BadData, "version 1.1");
  EXPECT_ERROR(load("{'descr': '<i2" + rest + ", 'strides': (4,)}"), BadData, "damaged");
  EXPECT_ERROR(load("{'descr': '" + rest + "}"), BadData, "dtype ''");
}

TEST(Npy, RefusesDamagedFiles) {
  const std::string whole = bytesOf("version-1");
  for (size_t size = 6; size < whole.size(); size += 7)
    EXPECT_ERROR(loadBytes(whole.substr(0, size)), BadData, "cut short");
  EXPECT_ERROR(loadBytes(whole + whole), BadData, "goes on after its array");
  EXPECT_ERROR(loadBytes("1,2\n"), BadData, "not a .npy file");
  EXPECT_ERROR(loadBytes("PK\3\4...."), BadData, ".npz archive");
  auto changed = [&](const std::string &from, const std::string &to) {
    return std::string(whole).replace(whole.find(from), to.size(), to);
  };
  EXPECT_ERROR(loadBytes(changed("\1", "\4")), BadData, "version 4");
  EXPECT_ERROR(loadBytes(changed("(2, 3", "(x, 3")), BadData, "damaged");
  EXPECT_ERROR(loadBytes(changed("(2, 3", "(99999999999, 99999999999)}")), BadData, "cut short");
}

} // namespace
} // namespace ppl::test
